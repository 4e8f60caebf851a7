#include "engines/handle.hpp"

#include "abi/release.hpp"
#include "api.hpp"
#include "base/settings.hpp"

namespace zdnn::api {

void Create(Handle*& handle) {
  [[maybe_unused]] const Tuning checked;
  abi::check_release_setting();
  handle = new Handle;
}

void Destroy(Handle* handle) { delete handle; }

void SetStream(Handle& handle, cudaStream_t streamId) { handle.cuda_stream = streamId; }

void GetStream(Handle& handle, cudaStream_t& streamId) {
  streamId = static_cast<cudaStream_t>(handle.cuda_stream);
}

}  // namespace zdnn::api
