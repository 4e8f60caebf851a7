#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {

const Provider& provider() {
  static const Provider& instance = *[] {
    auto* made = new Provider("gpu");
    serve_questions(*made);
    serve_elementwise(*made);
    return made;
  }();
  return instance;
}

}  // namespace zdnn::gpu
