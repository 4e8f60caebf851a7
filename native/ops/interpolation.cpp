#include "ops/interpolation.hpp"

#include <algorithm>

#include "plan/builder.hpp"

namespace zdnn {
namespace {

std::vector<AxisMap::Term> terms_at(Interpolation kind, const SampledAxis& axis, int64_t position,
                                    int64_t sources) {
  const int64_t start = position * axis.stride - axis.pad, last = sources - 1;
  std::vector<AxisMap::Term> terms;
  if (kind == Interpolation::average) {
    for (int64_t tap = start; tap < start + axis.window; ++tap)
      terms.push_back({std::clamp<int64_t>(tap, 0, last), 1.0 / axis.window});
    return terms;
  }
  const int64_t unit = 2 * axis.denominator;
  const int64_t centre = std::clamp<int64_t>(2 * start + axis.window - axis.denominator, 0, last * unit);
  const int64_t below = centre / unit, rest = centre % unit;
  if (kind == Interpolation::nearest || rest == 0) return {{below + (2 * rest > unit), 1}};
  const double share = static_cast<double>(rest) / unit;
  return {{below, 1 - share}, {below + 1, share}};
}

AxisMap forward_map(Interpolation kind, const SampledAxis& axis, int64_t sources, int64_t positions) {
  AxisMap map{sources, {}};
  for (int64_t position = 0; position < positions; ++position)
    map.terms.push_back(terms_at(kind, axis, position, sources));
  return map;
}

AxisMap transposed(const AxisMap& map) {
  AxisMap result{static_cast<int64_t>(map.terms.size()), decltype(map.terms)(map.sources)};
  for (int64_t position = 0; position < result.sources; ++position) {
    for (const AxisMap::Term& term : map.terms[position])
      result.terms[term.source].push_back({position, term.weight});
  }
  return result;
}

}  // namespace

void interpolate(PlanBuilder& builder, Interpolation kind, const std::vector<SampledAxis>& axes,
                 const Tensor& src, const Output& dst) {
  std::vector<AxisMap> maps;
  for (size_t i = 0; i < axes.size(); ++i)
    maps.push_back(forward_map(kind, axes[i], src.dims()[i + 2], dst.tensor.dims()[i + 2]));
  builder.offer(MapAxes{maps, src, dst});
}

void interpolate_backward(PlanBuilder& builder, Interpolation kind, const std::vector<SampledAxis>& axes,
                          const Tensor& diff_dst, const Output& diff_src) {
  std::vector<AxisMap> maps;
  for (size_t i = 0; i < axes.size(); ++i)
    maps.push_back(
        transposed(forward_map(kind, axes[i], diff_src.tensor.dims()[i + 2], diff_dst.dims()[i + 2])));
  builder.offer(MapAxes{maps, diff_dst, diff_src});
}

}  // namespace zdnn
