#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {

const Provider& provider() {
  static const Provider& instance = *[] {
    auto* made = new Provider("gpu");
    serve_questions(*made);
    serve_elementwise(*made);
    serve_sampling(*made);
    serve_ctc(*made);
    serve_rnn(*made);
    serve_bit_packing(*made);
    serve_random(*made);
    serve_reduction(*made);
    serve_softmax(*made);
    serve_pooling(*made);
    serve_normalization(*made);
    serve_matmul(*made);
    serve_convolution(*made);
    serve_attention(*made);
    serve_indexed_rows(*made);
    serve_grouped_matmul(*made);
    return made;
  }();
  return instance;
}

}  // namespace zdnn::gpu
