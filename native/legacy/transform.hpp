#pragma once

#include "base/object.hpp"
#include "ops/transform.hpp"

namespace zdnn {

class TensorTransformDescriptor : public Tagged<TensorTransformDescriptor> {
 public:
  // For a source of this shape, which `name` describes. Axes that were never set are left as they are.
  Transform transform(const Dims& src, const char* name) const;
  std::string summary() const;

  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  Transform settings;  // As the getter reports them: a fold of 0 stands for 1.
};

}  // namespace zdnn
