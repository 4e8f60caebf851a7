#pragma once

#include "kernels/kernel.hpp"
#include "kernels/random.hpp"

namespace zdnn {

// The contents of a dropout descriptor's states buffer. Programs may keep it in files.
struct DropoutStates {
  char magic[8] = {'z', 'd', 'n', 'n', 'd', 'r', 'o', 'p'};
  uint64_t format = 1;
  RandomStream next = {};
};

// One call's mask, as a recipe that a backward pass can keep.
struct DropoutDraw {
  RandomStream stream;
  double probability;

  // result = source times the mask's values from index `first` on, on the calling thread. They may be one
  // array.
  template <class T>
  void apply(int64_t first, int64_t count, const T* source, T* result) const;
  // The same on all threads.
  template <class T>
  void apply_in_parallel(int64_t first, int64_t count, const T* source, T* result) const;
};

// Operands: the states, which it advances; the probability, a double; a DropoutDraw.
HostKernel dropout_draw_kernel();

// Operands: a DropoutDraw, and a packed tensor of `type` (f32 or f64), which it multiplies by the mask.
HostKernel dropout_in_place_kernel(int64_t count, DataType type);

// The mask has a bit for each element, set if it is kept, in whole 32-bit words.
inline int64_t dropout_mask_bytes(int64_t count) { return (count + 31) / 32 * 4; }

// Operands: a DropoutDraw, src, dst, the mask. Tensors are packed, of `type` (f32 or f64), and may be one.
HostKernel dropout_forward_kernel(int64_t count, DataType type);
// Operands: the probability, a double; diff_dst, diff_src, the mask.
HostKernel dropout_backward_kernel(int64_t count, DataType type);

}  // namespace zdnn
