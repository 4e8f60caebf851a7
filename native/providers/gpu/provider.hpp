// Our own device kernels, for a KernelEngine.
#pragma once

#include "plan/provider.hpp"

namespace zdnn::gpu {

const Provider& provider();

// Each family of operations adds its takers.
void serve_questions(Provider& provider);
void serve_elementwise(Provider& provider);
void serve_sampling(Provider& provider);
void serve_ctc(Provider& provider);
void serve_rnn(Provider& provider);
void serve_bit_packing(Provider& provider);
void serve_random(Provider& provider);
void serve_reduction(Provider& provider);
void serve_softmax(Provider& provider);
void serve_pooling(Provider& provider);
void serve_normalization(Provider& provider);
void serve_matmul(Provider& provider);
void serve_convolution(Provider& provider);
void serve_attention(Provider& provider);
void serve_indexed_rows(Provider& provider);
void serve_grouped_matmul(Provider& provider);

}  // namespace zdnn::gpu
