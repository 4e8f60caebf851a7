#include "providers/onednn/library.hpp"

#include <dlfcn.h>

#include "base/status.hpp"

namespace zdnn {

const Onednn& load_onednn(const std::string& path) {
  // oneDNN's references to itself would bind to another copy that the program has made visible. RTLD_DEEPBIND
  // stops that, but sanitizers refuse it, so it is used only when needed.
  const bool another_copy = dlsym(RTLD_DEFAULT, "dnnl_engine_create") != nullptr;
  void* library =
      dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | (another_copy ? RTLD_DEEPBIND : 0));
  ZDNN_CHECK(library, CUDNN_STATUS_NOT_INITIALIZED, "cannot load oneDNN: ", dlerror(),
             "; reinstall zdnn, or name a libdnnl.so.3 in ZDNN_ONEDNN_LIBRARY");

  auto dnnl = std::make_unique<Onednn>();
  dnnl->path = path;
  dnnl->library = library;
#define ZDNN_ONEDNN_FUNCTION(name) \
  dnnl->name = reinterpret_cast<decltype(dnnl->name)>(dlsym(library, "dnnl_" #name));
#include "onednn_functions.inc"
#undef ZDNN_ONEDNN_FUNCTION
  ZDNN_CHECK(dnnl->version && dnnl->version()->major == DNNL_VERSION_MAJOR, CUDNN_STATUS_NOT_INITIALIZED,
             path, " is not oneDNN ", DNNL_VERSION_MAJOR, ".x");
  return *dnnl.release();
}

void check_onednn(dnnl_status_t status, const char* what) {
  if (status == dnnl_success) return;
  const cudnnStatus_t category = status == dnnl_out_of_memory
                                     ? CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED
                                 : status == dnnl_unimplemented ? CUDNN_STATUS_NOT_SUPPORTED
                                 : status == dnnl_runtime_error ? CUDNN_STATUS_EXECUTION_FAILED
                                                                : CUDNN_STATUS_INTERNAL_ERROR;
  fail(category, {"oneDNN could not ", what, " (dnnl_status_t ", static_cast<int>(status), ")"});
}

}  // namespace zdnn
