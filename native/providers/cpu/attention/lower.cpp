#include <algorithm>

#include "plan/elementwise_program.hpp"
#include "providers/cpu/attention/attention.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/cpu/random/lower.hpp"

namespace zdnn {
namespace {

// `products` are the stand-ins of the blocks that the kernel supplies.
ScoreProgram compile(Scores& scores, const std::vector<Expr>& results, const std::vector<Tensor>& products,
                     OperandList& operands) {
  const Tensor nowhere = scores.stand_in();
  std::vector<Output> outputs;
  for (const Expr& result : results) outputs.emplace_back(nowhere, result);
  const CompiledMap map = compile_map(outputs);

  const auto input_for = [&](const Tensor& tensor) -> ScoreInput {
    for (size_t i = 0; i < products.size(); ++i) {
      if (products[i].buffer == tensor.buffer) return {ScoreInput::Kind::product, {}, static_cast<int>(i)};
    }
    for (const auto& [stand_in, random] : scores.randoms()) {
      if (stand_in.buffer == tensor.buffer)
        return {ScoreInput::Kind::random, {}, 0, random_values_of(random, operands)};
    }
    return {ScoreInput::Kind::memory, operands.input(tensor)};
  };
  ScoreProgram program{scores.dims(), {}, map.program.code, {}};
  for (const Tensor& input : map.inputs) program.inputs.push_back(input_for(input));
  for (const auto& output : map.program.outputs) program.results.push_back(output.instruction);
  return program;
}

// Rows that serve several products are converted once.
int number_of(const Rows& rows, std::vector<Rows>& known) {
  const int number = std::find(known.begin(), known.end(), rows) - known.begin();
  if (number == static_cast<int>(known.size())) known.push_back(rows);
  return number;
}

void attend_on_host(Scores& scores, const Attention& attention, const Rows& dst,
                    const RowStatistics& statistics) {
  const Dims& dims = scores.dims();
  const Scores::Product& product = scores.products()[0];
  OperandList operands;
  AttentionForwardKernel kernel;
  kernel.queries = input_rows(product.queries, operands, dims);
  kernel.keys = input_rows(product.keys, operands, dims);
  kernel.values = input_rows(attention.values, operands, dims);
  kernel.scores = compile(scores, {attention.scores}, {product.stand_in}, operands);
  if (attention.weights->op != Op::result) {
    const Tensor powers = scores.stand_in();
    kernel.weights = compile(scores, {attention.weights.with_result(powers)}, {powers}, operands);
  }
  if (attention.sink) kernel.sink = operands.input(with_rank_of(attention.sink, dims).broadcast(dims));
  kernel.output = output_rows(dst, operands);
  kernel.maximum = operands.output(statistics.maximum);
  kernel.sum = operands.output(statistics.sum);
  scores.builder().kernel("attention", operands.uses(), kernel);
}

Dims dims_of_sums(const Dims& scores, const Dims& wanted) {
  return {wanted[0], AttentionBackwardKernel::heads_of_sums(scores, wanted[1]), wanted[2],
          padded_width(wanted[3])};
}

void add_up_on_host(Scores& scores, const std::vector<ScoreTotal>& totals) {
  OperandList operands;
  AttentionBackwardKernel kernel;
  std::vector<Rows> query_rows, key_rows;
  std::vector<Tensor> stand_ins;
  for (const auto& [stand_in, queries, keys] : scores.products()) {
    kernel.products.push_back({number_of(queries, query_rows), input_rows(keys, operands, scores.dims())});
    stand_ins.push_back(stand_in);
  }
  std::vector<Expr> results;
  for (const auto& [reduction, value, rows, dst] : totals) {
    const bool over_keys = reduction == ScoreTotal::Reduction::over_keys;
    const int number = rows.data ? number_of(rows, over_keys ? key_rows : query_rows) : -1;
    if (dst.ragged) {
      const Layout sums = Layout::packed(DataType::f32, dims_of_sums(scores.dims(), dst.tensor.dims()));
      kernel.totals.push_back({reduction, number, {-1, sums}, output_rows(dst.rows(), operands)});
    } else {
      kernel.totals.push_back({reduction, number, operands.output(dst.tensor)});
    }
    results.push_back(value);
  }
  for (const Rows& rows : query_rows) kernel.query_rows.push_back(input_rows(rows, operands, scores.dims()));
  for (const Rows& rows : key_rows) kernel.key_rows.push_back(input_rows(rows, operands, scores.dims()));
  kernel.program = compile(scores, results, stand_ins, operands);
  scores.builder().kernel("attention backward", operands.uses(), kernel);
}

std::optional<Declined> objection_to(const Scores& scores) {
  if (!scores.may_fuse()) return Declined{"ZDNN_FUSION is off"};
  if (scores.type() != DataType::f32) return Declined{"it needs doubles"};
  return std::nullopt;
}

Answer<> take_attention(PlanBuilder& builder, const Attend& work) {
  if (const auto objection = objection_to(work.scores)) return *objection;
  if (work.dst.ragged) {
    attend_on_host(work.scores, work.attention, work.dst.rows(), work.statistics);
    return Done{};
  }
  const Layout& given = work.dst.tensor.layout;
  const Layout written = work.dst.is_plain() ? given : Layout::packed(DataType::f32, given.dims);
  builder.produce(work.dst, written, [&](const Tensor& result) {
    attend_on_host(work.scores, work.attention, {result}, work.statistics);
  });
  return Done{};
}

Answer<> take_totals(PlanBuilder& builder, const AddUp& work) {
  if (const auto objection = objection_to(work.scores)) return *objection;
  add_up_packed(
      builder, work,
      [&](const RowsOutput& dst) {
        return dst.ragged ? std::nullopt : std::optional(dims_of_sums(work.scores.dims(), dst.tensor.dims()));
      },
      [&](const std::vector<ScoreTotal>& totals) { add_up_on_host(work.scores, totals); });
  return Done{};
}

Answer<> take_pages(PlanBuilder& builder, const GatherPages& work) {
  OperandList operands;
  const TokenRows source = input_rows(work.rows, operands, work.dst.dims());
  const KernelTensor destination = operands.output(work.dst);
  builder.kernel("paged cache load", operands.uses(), gather_rows_kernel(source, destination));
  return Done{};
}

}  // namespace

void cpu::serve_attention(Provider& provider) {
  provider.add(take_attention);
  provider.add(take_totals);
  provider.add(take_pages);
}

}  // namespace zdnn
