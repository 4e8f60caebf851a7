#include <algorithm>

#include "ops/attention_routes.hpp"
#include "plan/program.hpp"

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
        return {ScoreInput::Kind::random, {}, 0, random.for_kernel(operands)};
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

}  // namespace

void attend_on_host(Scores& scores, const Attention& attention, const Tensor& dst,
                    const RowStatistics& statistics) {
  const Dims& dims = scores.dims();
  const Scores::Product& product = scores.products()[0];
  OperandList operands;
  AttentionForwardKernel kernel;
  kernel.queries = product.queries.for_kernel(operands, dims);
  kernel.keys = product.keys.for_kernel(operands, dims);
  kernel.values = attention.values.for_kernel(operands, dims);
  kernel.scores = compile(scores, {attention.scores}, {product.stand_in}, operands);
  if (attention.weights->op != Op::result) {
    const Tensor powers = scores.stand_in();
    kernel.weights = compile(scores, {attention.weights.with_result(powers)}, {powers}, operands);
  }
  if (attention.sink) kernel.sink = operands.input(with_rank_of(attention.sink, dims).broadcast(dims));
  kernel.output = operands.output(dst);
  kernel.maximum = operands.output(statistics.maximum);
  kernel.sum = operands.output(statistics.sum);
  scores.builder().kernel("attention", operands.uses(), kernel);
}

void add_up_on_host(Scores& scores, const std::vector<ScoreTotal>& totals) {
  OperandList operands;
  AttentionBackwardKernel kernel;
  std::vector<Rows> query_rows, key_rows;
  std::vector<Tensor> stand_ins;
  for (const auto& [stand_in, queries, keys] : scores.products()) {
    kernel.products.push_back({number_of(queries, query_rows), keys.for_kernel(operands, scores.dims())});
    stand_ins.push_back(stand_in);
  }
  std::vector<Expr> results;
  for (const auto& [reduction, value, rows, dst] : totals) {
    const bool over_keys = reduction == ScoreTotal::Reduction::over_keys;
    const int number = rows.data ? number_of(rows, over_keys ? key_rows : query_rows) : -1;
    kernel.totals.push_back({reduction, number, operands.output(dst.tensor)});
    results.push_back(value);
  }
  for (const Rows& rows : query_rows) kernel.query_rows.push_back(rows.for_kernel(operands, scores.dims()));
  for (const Rows& rows : key_rows) kernel.key_rows.push_back(rows.for_kernel(operands, scores.dims()));
  kernel.program = compile(scores, results, stand_ins, operands);
  scores.builder().kernel("attention backward", operands.uses(), kernel);
}

}  // namespace zdnn
