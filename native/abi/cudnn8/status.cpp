// cuDNN 8 has one flat list of statuses where cuDNN 9 has categories with details.
#include "abi/release.hpp"
#include "cudnn8_status.hpp"

namespace zdnn::abi {
namespace {

int old_number(cudnnStatus_t status) {
  if (const int same_name = cudnn8::status_of_same_name(status); same_name >= 0) return same_name;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
    return old_number(CUDNN_STATUS_ALLOC_FAILED);
  if (status == CUDNN_STATUS_SERIALIZATION_VERSION_MISMATCH) return old_number(CUDNN_STATUS_VERSION_MISMATCH);
  const int category = cudnn8::status_of_same_name(CUDNN_STATUS_CATEGORY(status));
  return category >= 0 ? category : old_number(CUDNN_STATUS_INTERNAL_ERROR);
}

}  // namespace

cudnnStatus_t caller_status(cudnnStatus_t status) { return static_cast<cudnnStatus_t>(old_number(status)); }

}  // namespace zdnn::abi
