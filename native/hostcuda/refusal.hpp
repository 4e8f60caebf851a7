#pragma once

// Each library defines this: it explains the refusal of `function` and returns the library's own error.
extern "C" int refuse_call(const char* function);

namespace zdnn::hostcuda {

// Prints "zdnn: the program ACTION SUBJECT, but --host-cuda LIMIT.", once for each subject.
void explain_refusal(const char* action, const char* subject, const char* limit);

// The limit behind a refused call of the driver or the runtime.
inline constexpr char kNoGpu[] =
    "has no GPU: it offers memory, copies, streams and events, and only cuDNN calls compute";

inline constexpr char kNoCublas[] = "has no cuBLAS: only cuDNN calls compute";

}  // namespace zdnn::hostcuda
