#include "abi/release.hpp"

namespace zdnn::abi {

cudnnStatus_t caller_status(cudnnStatus_t status) { return status; }

}  // namespace zdnn::abi
