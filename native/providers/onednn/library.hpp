// oneDNN's C API, reached through a table so that each engine can bring its own copy of the library.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <memory>
#include <string>

namespace zdnn {

// `dnnl.engine_create` is dnnl_engine_create. An entry that the loaded version lacks is NULL.
struct Onednn {
#define ZDNN_ONEDNN_FUNCTION(name) decltype(&dnnl_##name) name = nullptr;
#include "onednn_functions.inc"
#undef ZDNN_ONEDNN_FUNCTION

  std::string path;
  void* library = nullptr;  // For dlsym of calls that are newer than our headers.
};

// Opens the library at `path` for the rest of the process's life.
const Onednn& load_onednn(const std::string& path);

// Throws unless `status` is success; `what` completes "oneDNN could not ...".
void check_onednn(dnnl_status_t status, const char* what);

// Owns a oneDNN object: Owned<dnnl_stream_t> stream(raw, dnnl.stream_destroy).
template <class Raw>
using Owned = std::unique_ptr<std::remove_pointer_t<Raw>, dnnl_status_t (*)(Raw)>;

}  // namespace zdnn
