// Discrete Fourier transforms along axis 0, as elementwise passes, for convolutions with long filters.
#pragma once

#include "plan/expr.hpp"

namespace zdnn {

class PlanBuilder;

// Complex numbers. A spectrum lists its frequencies in bit-reversed order, which products do not mind.
struct Spectrum {
  Tensor real, imaginary;
};

class Fourier {
 public:
  // `length` is a power of two, from 2 on. The arithmetic is in `type`.
  Fourier(PlanBuilder& builder, DataType type, int64_t length);

  // Of a signal of rank 3, padded with zeros to the length.
  Spectrum forward(const Tensor& signal) const;
  // Writes the first samples of a real signal, as many as dst has.
  void inverse(Spectrum spectrum, const Tensor& dst) const;

  // Of the signals' convolution and of their correlation. `b` broadcasts to `a`.
  Spectrum product(const Spectrum& a, const Spectrum& b) const { return multiplied(a, b, 1); }
  Spectrum conjugate_product(const Spectrum& a, const Spectrum& b) const { return multiplied(a, b, -1); }

 private:
  Spectrum temporary(const Dims& dims) const;
  Spectrum multiplied(const Spectrum& a, const Spectrum& b, double sign) const;
  Spectrum butterflies(const Spectrum& from, int64_t distance, bool is_inverse) const;

  PlanBuilder& builder_;
  DataType type_;
  int64_t length_;
  Spectrum roots_;  // The first length / 2 powers of the root of unity.
};

}  // namespace zdnn
