#include "ops/rotary_embedding.hpp"

#include "plan/builder.hpp"

namespace zdnn {

void rotate(PlanBuilder& builder, const Rotation& rotation, const Tensor& src, const Tensor& angles,
            const Tensor& dst) {
  const int64_t half = rotation.width / 2, unturned = src.dims()[3] - rotation.width;
  const Tensor used = angles.sliced(0, 0, src.dims()[2]).sliced(3, 0, half).transposed(0, 2);
  const Layout table = Layout::packed(scalar_type(src.type()), used.dims());
  const Tensor cosine = builder.temporary(table), sine = builder.temporary(table);
  const Expr angle = table.type == DataType::f64 ? Expr(used).cast(DataType::f64) : Expr(used);
  builder.map_all(
      {{cosine, apply(Op::cos, angle) * rotation.scale},
       {sine, apply(Op::sin, angle) * (rotation.is_reversed ? -rotation.scale : rotation.scale)}});

  const auto first_half = [&](const Tensor& tensor) { return tensor.sliced(3, unturned, half); };
  const auto second_half = [&](const Tensor& tensor) { return tensor.sliced(3, unturned + half, half); };
  const Expr low = first_half(src), high = second_half(src);
  builder.map_all(
      {{first_half(dst), low * cosine - high * sine}, {second_half(dst), high * cosine + low * sine}});
  if (unturned > 0) builder.map(dst.sliced(3, 0, unturned), src.sliced(3, 0, unturned) * rotation.scale);
}

}  // namespace zdnn
