// Moving the rows of a tensor by indices that are known only when the plan runs. A row is all that has one
// index along axis 0. Lists of indices are packed s64 tensors [count, 1], in which -1 names no row.
#pragma once

#include <string>

#include "ops/reduction.hpp"

namespace zdnn {

inline Layout index_list(int64_t count) { return Layout::packed(DataType::s64, {count, 1}); }

// A list of the caller's integers. The run is refused unless each lies in [0, limit). A captured graph cannot
// be refused, so there a bad list, of this kind or the next, names no rows at all.
Tensor checked_indices(PlanBuilder& builder, const Tensor& indices, int64_t limit, const std::string& name);

// Where each of `groups` runs of rows begins, and where the last one ends. If the caller's offsets lack that
// end, it is `rows`. The run is refused unless they ascend within [0, rows].
Tensor checked_bounds(PlanBuilder& builder, const Tensor& offsets, int64_t groups, int64_t rows,
                      const std::string& name);

// The group of each row.
Tensor groups_of_rows(PlanBuilder& builder, const Tensor& bounds, int64_t rows);

// Row i of the result is row indices[i] of src, or zeros. The result is packed, and of src's type.
Tensor gather_rows(PlanBuilder& builder, const Tensor& src, const Tensor& indices);

// Row r of the result is the sum, minimum or maximum of the rows i of src with indices[i] = r, taken in their
// order; or zeros if there is none. The result is packed. It is f64 if src is, and else f32.
Tensor scatter_rows(PlanBuilder& builder, const Tensor& src, const Tensor& indices, int64_t rows,
                    const Reduction& reduction = {});

// The work that the functions above offer. All tensors are packed.
struct CheckIndices {
  static constexpr char kName[] = "check of indices";

  // Refuses the run unless `value` lies in [least, limit).
  void require_valid(int64_t position, int64_t value, int64_t least) const;

  Tensor indices;  // A temporary, which a taker may change.
  int64_t limit;
  bool must_ascend;
  std::string name;
};

struct ExpandBounds {
  static constexpr char kName[] = "expansion of group bounds";

  Tensor bounds, groups;
};

struct GatherRows {
  static constexpr char kName[] = "gathering of rows";

  Tensor src, indices, dst;
};

struct ScatterRows {
  static constexpr char kName[] = "scattering of rows";

  Reduction reduction;
  Tensor src, indices, dst;
};

}  // namespace zdnn
