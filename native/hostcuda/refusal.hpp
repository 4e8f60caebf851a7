#pragma once

// Each library defines this: it explains the refusal of `function` and returns the library's own error.
extern "C" int refuse_call(const char* function);

namespace zdnn::hostcuda {

// Counts a refusal for the summary, and prints "zdnn: the program ACTION SUBJECT, but --host-cuda LIMIT."
// unless it has printed that sentence before.
void explain_refusal(const char* action, const char* subject, const char* limit);

}  // namespace zdnn::hostcuda
