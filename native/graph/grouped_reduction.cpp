#include "graph/grouped_reduction.hpp"

#include "enum_names.hpp"
#include "graph/experts.hpp"
#include "graph/lowerer.hpp"
#include "ops/indexed_rows.hpp"

namespace zdnn::graph {
namespace {

class GroupedReductionNode : public Node {
 public:
  GroupedReductionNode(cudnnReduceTensorOp_t kind, const TensorRef& x, const TensorRef& offsets,
                       const TensorRef& y)
      : Node("grouped reduction", {x, offsets}, {y}), kind_(static_cast<Reduction::Kind>(kind)) {
    ZDNN_SUPPORTED(kind_ == Reduction::sum || Reduction{kind_}.selects(),
                   "a reduction with group offsets is a sum, a minimum or a maximum, not ", name_of(kind));
    const int64_t spare_offsets = length_of_list(*offsets) - y->dims()[0];
    const bool fits = x->rank() == 3 && y->rank() == 3 && x->dims()[0] == 1 && y->dims()[1] == 1 &&
                      (y->dims()[2] == 1 || y->dims()[2] == x->dims()[2]) &&
                      (spare_offsets == 0 || spare_offsets == 1);
    ZDNN_REQUIRE_SHAPE(fits, "the groups of rows that ", *offsets, " marks in ", *x, " cannot be reduced to ",
                       *y);
  }

  void lower(Lowerer& lowerer) const override {
    PlanBuilder& builder = lowerer.builder();
    const TensorRef &offsets = inputs()[1], &y = outputs()[0];
    const Tensor x = lowerer.read(inputs()[0]).transposed(0, 1);
    const int64_t rows = x.dims()[0], groups = y->dims()[0];
    const Tensor bounds = checked_bounds(builder, lowerer.read(offsets), groups, rows, to_text(*offsets));
    const DataType type = is_floating(x.type()) ? scalar_type(x.type()) : DataType::f64;
    // Each row is reduced by itself first. As in other reductions, a NaN loses to a number.
    const Tensor of_rows = builder.temporary(Layout::packed(type, y->dims().with(0, rows)));
    reduce(builder, {kind_, false}, x, of_rows);
    const Reduction across{kind_ == Reduction::max_magnitude ? Reduction::max : kind_, false};
    const Tensor result =
        scatter_rows(builder, of_rows, groups_of_rows(builder, bounds, rows), groups, across);
    builder.store(lowerer.output(y), result);
  }

 private:
  Reduction::Kind kind_;
};

}  // namespace

NodeRef grouped_reduction_node(cudnnReduceTensorOp_t kind, const TensorRef& x, const TensorRef& offsets,
                               const TensorRef& y) {
  return std::make_shared<GroupedReductionNode>(kind, x, offsets, y);
}

}  // namespace zdnn::graph
