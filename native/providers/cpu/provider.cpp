#include "providers/cpu/provider.hpp"

namespace zdnn::cpu {

const Provider& provider() {
  static const Provider& instance = *[] {
    auto* made = new Provider("cpu");
    serve_attention(*made);
    serve_convolution(*made);
    serve_ctc(*made);
    serve_elementwise(*made);
    serve_grouped_matmul(*made);
    serve_heads(*made);
    serve_indexed_rows(*made);
    serve_matmul(*made);
    serve_normalization(*made);
    serve_pooling(*made);
    serve_ragged(*made);
    serve_random(*made);
    serve_reduction(*made);
    serve_rnn(*made);
    serve_sampling(*made);
    serve_softmax(*made);
    return made;
  }();
  return instance;
}

}  // namespace zdnn::cpu
