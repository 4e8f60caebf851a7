#pragma once

#include <cfloat>

#include "base/function_ref.hpp"
#include "graph/node.hpp"
#include "plan/expr.hpp"

namespace zdnn::graph {

struct PointwiseSettings {
  cudnnPointwiseMode_t mode;
  DataType compute = DataType::f32;
  bool propagate_nan = false;
  double lower_clip = 0, upper_clip = DBL_MAX, lower_slope = 0;
  double elu_alpha = 1, softplus_beta = 1, swish_beta = 1;
  int64_t axis = -1;
  double alphas[2] = {1, 1};  // Of the first two inputs. An input whose factor is 0 is not read.
};

bool is_backward(cudnnPointwiseMode_t mode);
int input_count(cudnnPointwiseMode_t mode);

// The inputs are x, b and t; in a backward mode, x and dy. They broadcast to the output.
class PointwiseNode : public Node {
 public:
  PointwiseNode(const PointwiseSettings& settings, const std::vector<TensorRef>& inputs, const TensorRef& y);

  void lower(Lowerer& lowerer) const override;
  bool takes_ragged_tensors() const override { return true; }

  const PointwiseSettings& settings() const { return settings_; }
  const TensorRef& y() const { return outputs()[0]; }

  // The result, rounded to y's type. `operand` is asked for the inputs that matter.
  Expr evaluate(FunctionRef<Expr(const TensorRef&)> operand, bool in_tail = false) const;

 private:
  PointwiseSettings settings_;
};

// `value` without a last rounding that storing it as `type` would repeat.
Expr before_storing(const Expr& value, DataType type);

}  // namespace zdnn::graph
