#include "graph/band_mask.hpp"

#include "enum_names.hpp"
#include "graph/lowerer.hpp"
#include "ops/row_softmax.hpp"

namespace zdnn::graph {
namespace {

Op comparison_of(cudnnPointwiseMode_t mode) {
  switch (mode) {
    case CUDNN_POINTWISE_CMP_EQ: return Op::eq;
    case CUDNN_POINTWISE_CMP_NEQ: return Op::ne;
    case CUDNN_POINTWISE_CMP_GT: return Op::gt;
    case CUDNN_POINTWISE_CMP_GE: return Op::ge;
    case CUDNN_POINTWISE_CMP_LT: return Op::lt;
    case CUDNN_POINTWISE_CMP_LE: return Op::le;
    default: fail(CUDNN_STATUS_BAD_PARAM, {"a band mask needs a comparison, not ", name_of(mode)});
  }
}

}  // namespace

BandMaskNode::BandMaskNode(const BandMask& mask)
    : Node("band mask", {mask.x, mask.fill, mask.left, mask.right, mask.queries.tensor(), mask.keys.tensor()},
           {mask.y}),
      mask_(mask) {
  comparison_of(mask.comparison);
  ZDNN_REQUIRE_SHAPE(mask.x->rank() == 4 && mask.x->dims() == mask.y->dims(), "in a band mask, ", *mask.x,
                     " and ", *mask.y, " must have the same four dimensions");
  ZDNN_REQUIRE(!mask.left || !mask.right, "a band mask has one bound, but ", *mask.left, " and ", *mask.right,
               " were both given");
  for (const TensorRef& scalar : {mask.fill, mask.left, mask.right}) {
    ZDNN_REQUIRE_SHAPE(!scalar || scalar->layout.count() == 1, "in a band mask, ", *scalar,
                       " must be a single element");
  }
  mask.queries.check(mask.x->dims()[0]);
  mask.keys.check(mask.x->dims()[0]);
}

Expr BandMaskNode::evaluate(Lowerer& lowerer, const Expr& x) const {
  const auto scalar = [&](const TensorRef& tensor) { return lowerer.value(tensor, mask_.y->dims()); };
  const Op compare = comparison_of(mask_.comparison);
  const Expr column = Expr::index(3);
  Expr diagonal = Expr::index(2);
  if (mask_.keys) diagonal = diagonal + mask_.keys.read(lowerer);
  if (mask_.queries) diagonal = diagonal - mask_.queries.read(lowerer);
  if (mask_.right) diagonal = diagonal + scalar(mask_.right);
  const Expr kept =
      mask_.left ? apply(compare, column + scalar(mask_.left), diagonal) : apply(compare, diagonal, column);
  const Expr y = select(kept, x, mask_.fill ? scalar(mask_.fill) : kMaskedScore);
  const DataType type = mask_.y->type();
  return type == scalar_type(type) ? y : y.cast(type);
}

void BandMaskNode::lower(Lowerer& lowerer) const {
  lowerer.define(mask_.y, evaluate(lowerer, lowerer.value(mask_.x, mask_.y->dims())));
}

}  // namespace zdnn::graph
