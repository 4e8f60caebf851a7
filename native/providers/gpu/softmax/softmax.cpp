// Takes softmax and its gradient.
#include "ops/softmax.hpp"

#include "providers/gpu/provider.hpp"
#include "providers/gpu/reduction/pass.hpp"

namespace zdnn::gpu {
namespace {

// Both kernels take their inputs, their output, and `sums` tensors with a value for each piece.
Answer<> add_softmax(PlanBuilder& builder, const std::string& name, const std::string& family, int sums,
                     const Softmax& softmax, const std::vector<Tensor>& inputs, const Output& output) {
  const DataType type = swept_type(swept_type(inputs.front().type(), inputs.back().type()), output);
  if (type == DataType::f64) return Declined{"the softmax kernels do not compute in f64"};
  const auto [arranged, shape] = arrange(softmax, inputs[0].layout);
  const Layout layout = arranged.compact(type);
  const Layout rows = Layout::packed(type, {shape.outer, shape.length, shape.inner});
  const Pass pass(profile_of(builder), Runs::of(rows, rows.dims.with(1, 1)), type,
                  Pass::Aim::reduce_then_store);
  if (!pass.fits()) return too_large(inputs[0].layout);

  std::vector<Argument> sources;
  for (const Tensor& input : inputs)
    sources.push_back(pass.in_packs(reads(packed_as(builder, input, layout))));
  std::vector<Tensor> partials(sums);
  const auto add_launch = [&](const Tensor& result) {
    std::vector<Argument> arguments = sources;
    arguments.push_back(pass.in_packs(writes(result)));
    for (const Tensor& partial : partials) arguments.push_back(result ? reads(partial) : writes(partial));
    arguments.insert(arguments.end(),
                     {fixed(pass.sweep()), fixed<u32>(pass.ragged_length()), fixed<int>(softmax.logarithm)});
    launch(builder, name, pass.launch(family), arguments, true);
  };
  if (!pass.is_last()) {
    for (Tensor& partial : partials) partial = pass.partial_results(builder, DataType::f32);
    add_launch({});
  }
  produce_packed(builder, output, layout, add_launch);
  return Done{};
}

Answer<> take_forward(PlanBuilder& builder, const SoftmaxForward& work) {
  return add_softmax(builder, "softmax", "softmax", 2, work.softmax, {work.src}, work.dst);
}

Answer<> take_backward(PlanBuilder& builder, const SoftmaxBackward& work) {
  return add_softmax(builder, "softmax backward", "softmax_gradient", 1, work.softmax,
                     {work.dst, work.diff_dst}, work.diff_src);
}

}  // namespace

void serve_softmax(Provider& provider) {
  provider.add(take_forward);
  provider.add(take_backward);
}

}  // namespace zdnn::gpu
