// The OpenMP runtime that the host's oneDNN uses: GNU's on Linux, and Microsoft's on Windows. A second
// runtime would fight it for the cores. Each system also defines thread_count(), of base/cpu.hpp.
#pragma once

#include "base/function_ref.hpp"

// Both runtimes have these. Only one comes with a header.
extern "C" {
int omp_get_thread_num() noexcept;
int omp_get_num_threads() noexcept;
int omp_get_dynamic() noexcept;
}

namespace zdnn::platform {

// The size of the calling thread's next teams, whether oneDNN starts them or we do. Other threads keep
// theirs.
int own_team_size();
void set_own_team_size(int threads);

// Whether the runtime may give the calling thread fewer threads than it asks for.
void allow_smaller_teams(bool is_allowed);

// Call it once for a library that starts parallel regions, so that own_team_size() holds there too.
void share_team_with(void* library);

// A parallel region, with each thread in the floating-point mode that it has.
void run_team(FunctionRef<void()> work);

}  // namespace zdnn::platform
