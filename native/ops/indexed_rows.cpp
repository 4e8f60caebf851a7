#include "ops/indexed_rows.hpp"

#include "base/status.hpp"
#include "plan/builder.hpp"

namespace zdnn {
namespace {

Tensor as_column(PlanBuilder& builder, const Tensor& tensor) {
  return builder.reshaped(tensor, {tensor.layout.count(), 1});
}

Tensor as_packed(PlanBuilder& builder, const Tensor& tensor, DataType type) {
  return builder.as(tensor, Layout::packed(type, tensor.dims()));
}

}  // namespace

void CheckIndices::require_valid(int64_t position, int64_t value, int64_t least) const {
  ZDNN_REQUIRE(value >= least && value < limit, "element ", position, " of ", name, " is ", value,
               ", but must be from ", least, " to ", limit - 1);
}

Tensor checked_indices(PlanBuilder& builder, const Tensor& indices, int64_t limit, const std::string& name) {
  const Tensor list = builder.computed(index_list(indices.layout.count()), as_column(builder, indices));
  builder.offer(CheckIndices{list, limit, false, name});
  return list;
}

Tensor checked_bounds(PlanBuilder& builder, const Tensor& offsets, int64_t groups, int64_t rows,
                      const std::string& name) {
  const int64_t given = offsets.layout.count();
  const Tensor bounds = builder.temporary(index_list(groups + 1));
  builder.map(bounds.sliced(0, 0, given), as_column(builder, offsets));
  if (given == groups)
    builder.map(bounds.sliced(0, groups, 1), Expr(static_cast<double>(rows)).cast(DataType::f64));
  builder.offer(CheckIndices{bounds, rows + 1, true, name});
  return bounds;
}

Tensor groups_of_rows(PlanBuilder& builder, const Tensor& bounds, int64_t rows) {
  const Tensor groups = builder.temporary(index_list(rows));
  builder.offer(ExpandBounds{bounds, groups});
  return groups;
}

Tensor gather_rows(PlanBuilder& builder, const Tensor& src, const Tensor& indices) {
  const Tensor dst = builder.temporary(Layout::packed(src.type(), src.dims().with(0, indices.dims()[0])));
  builder.offer(GatherRows{as_packed(builder, src, src.type()), indices, dst});
  return dst;
}

Tensor scatter_rows(PlanBuilder& builder, const Tensor& src, const Tensor& indices, int64_t rows,
                    const Reduction& reduction) {
  const DataType type = scalar_type(src.type());
  const Tensor dst = builder.temporary(Layout::packed(type, src.dims().with(0, rows)));
  builder.offer(ScatterRows{reduction, as_packed(builder, src, type), indices, dst});
  return dst;
}

}  // namespace zdnn
