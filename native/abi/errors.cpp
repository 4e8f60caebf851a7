// Status names, the last error and the logging callback.
#include "abi/guard.hpp"
#include "abi/release.hpp"
#include "api.hpp"
#include "base/log.hpp"

namespace zdnn::api {

const char* GetErrorString(int status) {
  const char* name = abi::caller_status_name(status);
  return name ? name : "CUDNN_UNKNOWN_STATUS";
}

void GetLastErrorString(char* message, size_t max_size) { abi::take_last_error(message, max_size); }

void SetCallback(unsigned mask, void* udata, cudnnCallback_t fptr) { log::set_callback({mask, udata, fptr}); }

void GetCallback(unsigned& mask, void*& udata, cudnnCallback_t& fptr) {
  const log::Callback callback = log::callback();
  mask = callback.mask;
  udata = callback.user_data;
  fptr = callback.function;
}

}  // namespace zdnn::api
