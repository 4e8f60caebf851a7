// Recurrent networks of any cell, on sequences of any lengths.
#pragma once

#include "ops/rnn.hpp"
#include "plan/kernel.hpp"

namespace zdnn {

// Kernels compute in scalar_type(network.type), which is also the type of the weights that they take. Their
// operands start with these; the lengths are 32-bit integers. States and their gradients may be NULL.
enum RnnOperand { kRnnSettings, kRnnLengths, kRnnScratch, kRnnReserve, kRnnWeights, kRnnOwnOperands };

struct RnnKernel {
  HostKernel run;
  int64_t scratch_bytes;
};

// Own operands: x, hx, cx, y, hy, cy, and a DropoutDraw or NULL. Inference has no reserve space.
RnnKernel rnn_forward_kernel(const RnnShape& shape, bool training);
// Own operands: dy, hx, cx, dhy, dcy, dx, dhx, dcx.
RnnKernel rnn_backward_data_kernel(const RnnShape& shape);
// Own operands: x, hx. It adds to the weights operand.
RnnKernel rnn_backward_weights_kernel(const RnnShape& shape);

}  // namespace zdnn
