#include "api.hpp"
#include "base/status.hpp"
#include "engines/run.hpp"
#include "enum_names.hpp"
#include "legacy/sequence_arguments.hpp"
#include "legacy/tensor.hpp"
#include "ops/copy.hpp"
#include "ops/tensor_arithmetic.hpp"

namespace zdnn {

class OpTensorDescriptor : public Tagged<OpTensorDescriptor> {
 public:
  std::string summary() const {
    return cat({name_of(op), ", ", name_of(compute_type), ", ", name_of(nan_option)});
  }

  cudnnOpTensorOp_t op = CUDNN_OP_TENSOR_ADD;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nan_option = CUDNN_NOT_PROPAGATE_NAN;
};

namespace {

const Layout& broadcast_layout(TensorArg operand, TensorArg result) {
  const Layout &from = layout_of(operand), &to = layout_of(result);
  ZDNN_REQUIRE(broadcasts_to(from.dims, to.dims), "each dimension of ", operand.name, " ", from.dims,
               " must be 1 or that of ", result.name, " ", to.dims);
  return from;
}

}  // namespace

namespace api {

void SetTensor(Handle& handle, TensorArg yDesc, Out y, In valuePtr) {
  run(handle, FillProblem{layout_of(yDesc)}, {y, valuePtr});
}

void ScaleTensor(Handle& handle, TensorArg yDesc, Out y, In alpha) {
  const Layout& layout = layout_of(yDesc);
  run(handle, CopyProblem{layout, layout, {Factor::of(alpha.pointer, layout.type)}}, {y, y, alpha});
}

void AddTensor(Handle& handle, In alpha, TensorArg aDesc, In A, In beta, TensorArg cDesc, Out C) {
  const Layout &a = broadcast_layout(aDesc, cDesc), &c = cDesc->layout;
  require_same_type(aDesc, cDesc);
  run(handle, CopyProblem{a, c, Blend::of(alpha.pointer, beta.pointer, c.type)}, {A, C, alpha, beta});
}

void CreateOpTensorDescriptor(OpTensorDescriptor*& opTensorDesc) { opTensorDesc = new OpTensorDescriptor; }

void DestroyOpTensorDescriptor(OpTensorDescriptor* opTensorDesc) { delete opTensorDesc; }

void SetOpTensorDescriptor(OpTensorDescriptor& opTensorDesc, cudnnOpTensorOp_t opTensorOp,
                           cudnnDataType_t opTensorCompType, cudnnNanPropagation_t opTensorNanOpt) {
  opTensorDesc.op = opTensorOp;
  opTensorDesc.compute_type = opTensorCompType;
  opTensorDesc.nan_option = opTensorNanOpt;
}

void GetOpTensorDescriptor(const OpTensorDescriptor& opTensorDesc, cudnnOpTensorOp_t* opTensorOp,
                           cudnnDataType_t* opTensorCompType, cudnnNanPropagation_t* opTensorNanOpt) {
  report(opTensorOp, opTensorDesc.op);
  report(opTensorCompType, opTensorDesc.compute_type);
  report(opTensorNanOpt, opTensorDesc.nan_option);
}

void OpTensor(Handle& handle, const OpTensorDescriptor& opTensorDesc, In alpha1, TensorArg aDesc, In A,
              Optional<const void> alpha2, Optional<const TensorDescriptor> bDesc, Optional<const void> B,
              In beta, TensorArg cDesc, Out C) {
  const Layout &a = broadcast_layout(aDesc, cDesc), &c = cDesc->layout;
  const bool in_double = opTensorDesc.compute_type == CUDNN_DATA_DOUBLE;
  ZDNN_REQUIRE((a.type == DataType::f64) == in_double && (c.type == DataType::f64) == in_double, "aDesc (",
               a.type, "), cDesc (", c.type, ") and the compute type of opTensorDesc, ",
               name_of(opTensorDesc.compute_type), ", must all be double if one is");
  ArithmeticProblem problem{static_cast<ArithmeticProblem::Kind>(opTensorDesc.op),
                            opTensorDesc.nan_option == CUDNN_PROPAGATE_NAN,
                            a,
                            {},
                            c,
                            Factor::of(alpha1.pointer, c.type),
                            {},
                            Factor::of(beta.pointer, c.type)};
  if (problem.kind < ArithmeticProblem::sqrt) {
    problem.b = broadcast_layout(required(bDesc), cDesc);
    require_same_type(aDesc, {bDesc});
    problem.beta = Factor::of(required(alpha2).pointer, c.type);
  }
  run(handle, problem, {A, B, C, alpha1, alpha2, beta});
}

}  // namespace api
}  // namespace zdnn
