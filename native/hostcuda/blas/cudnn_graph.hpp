#pragma once

#include "hostcuda/blas/product.hpp"

namespace zdnn::hostcuda::blas {

// Computes a product in one call of cudnnBackendExecute. An operand without data is left out of the sum.
// No operand may be empty or an array of pointers, and no stride negative.
void execute_on_cudnn(const Product& product);

}  // namespace zdnn::hostcuda::blas
