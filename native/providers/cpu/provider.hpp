// Our own host kernels, for what oneDNN lacks, gets wrong or does slowly.
#pragma once

#include "plan/provider.hpp"

namespace zdnn::cpu {

const Provider& provider();

// Each family of operations adds its takers.
void serve_attention(Provider& provider);
void serve_convolution(Provider& provider);
void serve_ctc(Provider& provider);
void serve_elementwise(Provider& provider);
void serve_grouped_matmul(Provider& provider);
void serve_heads(Provider& provider);
void serve_indexed_rows(Provider& provider);
void serve_matmul(Provider& provider);
void serve_normalization(Provider& provider);
void serve_pooling(Provider& provider);
void serve_ragged(Provider& provider);
void serve_random(Provider& provider);
void serve_reduction(Provider& provider);
void serve_rnn(Provider& provider);
void serve_sampling(Provider& provider);
void serve_softmax(Provider& provider);

}  // namespace zdnn::cpu
