#pragma once

#include "base/object.hpp"
#include "ops/activation.hpp"

namespace zdnn {

class ActivationDescriptor : public Tagged<ActivationDescriptor> {
 public:
  Activation activation() const;
  std::string summary() const;

  cudnnActivationMode_t mode = CUDNN_ACTIVATION_SIGMOID;
  cudnnNanPropagation_t nan_option = CUDNN_NOT_PROPAGATE_NAN;
  double coefficient = 0;
  double swish_beta = 1;
};

}  // namespace zdnn
