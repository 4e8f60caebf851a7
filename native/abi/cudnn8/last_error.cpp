#include "abi/guard.hpp"

// cudnnGetLastErrorString under zdnn's own name, since cuDNN 8 has no such call.
ZDNN_EXPORT void zdnnGetLastErrorString(char* message, size_t max_size) {
  zdnn::abi::take_last_error(message, max_size);
}
