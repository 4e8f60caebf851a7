// What differs between libcudnn.so.8 and libcudnn.so.9. Each links its own definitions, from its generated
// edge and from abi/cudnn8 or abi/cudnn9; everything else speaks cuDNN 9.
#pragma once

#include <cudnn.h>

namespace zdnn::abi {

struct Release {
  int major, minor, patch;
};

// The release whose interface this library has.
extern const Release kRelease;
extern const int kMaxDeviceVersion;

// A status in this library's numbering.
cudnnStatus_t caller_status(cudnnStatus_t status);

// The enumerator of a status in this library's numbering, or NULL.
const char* caller_status_name(int status);

}  // namespace zdnn::abi
