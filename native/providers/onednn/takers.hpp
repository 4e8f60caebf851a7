// The work that oneDNN's primitives take. Each has a file of its own. Its LRN is not among them,
// because that leaves out a channel of an even window.
#pragma once

#include "ops/convolution.hpp"
#include "ops/matmul.hpp"
#include "ops/pooling.hpp"
#include "ops/reduction.hpp"
#include "ops/rnn.hpp"
#include "ops/softmax.hpp"
#include "providers/onednn/builder.hpp"

namespace zdnn::onednn {

Answer<> convolution(OnednnBuilder& builder, const Conv& conv);
Answer<> matmul(OnednnBuilder& builder, const Matmul& product);

// For devices only.
Answer<> map(OnednnBuilder& builder, const Map& work);
Answer<> reduction(OnednnBuilder& builder, const Reduce& work);
Answer<Moments> moments(OnednnBuilder& builder, const SumMoments& work);
Answer<> softmax(OnednnBuilder& builder, const SoftmaxForward& work);
Answer<> pooling_forward(OnednnBuilder& builder, const PoolingForward& work);
Answer<> pooling_backward(OnednnBuilder& builder, const PoolingBackward& work);

// For GPUs only: oneDNN's CPU cells turn NaN into numbers.
Answer<> rnn(OnednnBuilder& builder, const RnnProblem& problem);
Answer<int64_t> rnn_reserve_bytes(OnednnBuilder& builder, const RnnReserveBytes& question);

}  // namespace zdnn::onednn
