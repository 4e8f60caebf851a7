#include "ops/graph_edges.hpp"

#include "plan/builder.hpp"

namespace zdnn {

Edges::Edges(PlanBuilder& builder, const GraphShape& shape) : builder_(builder), shape_(shape) {
  const auto list = [&](int slot, int64_t count) {
    return builder.external(slot, Layout::packed(shape.index_type, {count}));
  };
  const Tensor bounds = checked_bounds(builder, list(GraphShape::kOffsets, shape.targets + 1), shape.targets,
                                       shape.edges, "cscOffsets");
  targets_ = checked_indices(builder, groups_of_rows(builder, bounds, shape.edges), shape.targets,
                             "the edges' destinations, which cscOffsets gives,");
  sources_ = checked_indices(builder, list(GraphShape::kSources, shape.edges), shape.sources, "cscIndices");
  if (shape.has_edge_rows)
    callers_rows_ =
        checked_indices(builder, list(GraphShape::kEdgeRows, shape.edges), shape.edges, "mapCscToCoo");
}

Tensor Edges::callers_rows() const {
  return callers_rows_ ? callers_rows_
                       : builder_.computed(index_list(shape_.edges), Expr::index(0).cast(DataType::f64));
}

Tensor Edges::load(const Tensor& callers) const {
  return callers_rows_ ? gather_rows(builder_, callers, callers_rows_) : callers;
}

void Edges::store(const Tensor& callers, const Tensor& edges) const {
  builder_.map(callers, callers_rows_ ? scatter_rows(builder_, edges, callers_rows_, shape_.edges) : edges);
}

Tensor as_floats(PlanBuilder& builder, const Dims& dims, const Expr& value) {
  return builder.computed(Layout::packed(DataType::f32, dims), value);
}

Tensor summed(PlanBuilder& builder, const Dims& dims, const Expr& value, int axis) {
  const Tensor terms =
      value->op == Op::load && value->tensor.dims() == dims ? value->tensor : as_floats(builder, dims, value);
  const Tensor sums = builder.temporary(Layout::packed(DataType::f32, dims.with(axis, 1)));
  reduce(builder, {}, terms, sums);
  return sums;
}

}  // namespace zdnn
