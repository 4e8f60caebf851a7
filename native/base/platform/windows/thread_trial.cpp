#include "base/thread_trial.hpp"

#include <vector>

#include "base/platform/windows/win32.hpp"
#include "base/status.hpp"

namespace zdnn {

void require_threads_can_start(int count) {
  std::vector<HANDLE> threads;
  threads.reserve(count);
  DWORD failure = 0;
  while (static_cast<int>(threads.size()) < count && !failure) {
    const HANDLE thread =
        CreateThread(nullptr, 0, [](void*) -> DWORD { return 0; }, nullptr, CREATE_SUSPENDED, nullptr);
    thread ? threads.push_back(thread) : void(failure = GetLastError());
  }
  for (const HANDLE thread : threads) {
    ResumeThread(thread);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
  }
  ZDNN_CHECK(!failure, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
             "out of host memory or threads: zdnn cannot start its threads (Windows error ", failure,
             "); lower OMP_NUM_THREADS");
}

}  // namespace zdnn
