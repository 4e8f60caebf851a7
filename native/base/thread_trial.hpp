#pragma once

namespace zdnn {

// OpenMP ends the process when it cannot start a thread. This fails as an allocation does instead, unless so
// many threads can run at once, with the stacks that OpenMP would give them.
void require_threads_can_start(int count);

}  // namespace zdnn
