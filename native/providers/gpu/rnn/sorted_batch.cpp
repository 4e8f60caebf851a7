#include "providers/gpu/rnn/sorted_batch.hpp"

#include <algorithm>
#include <numeric>

#include "providers/gpu/random/dropout.hpp"
#include "providers/gpu/reduction/operands.hpp"

namespace zdnn::gpu {
namespace {

using P = RnnProblem;

int64_t rows_in_use(const RnnBatch& batch, const int32_t* lengths) {
  return std::accumulate(lengths, lengths + batch.sequences, int64_t{0});
}

// The planned steps of a packed batch are only an average: one sequence may have nearly all the rows.
Layout schedule_layout(const RnnBatch& batch) {
  const int64_t most_steps = batch.order == RnnBatch::packed ? batch.rows : batch.steps;
  return Layout::packed(DataType::s32, {batch.sequences + most_steps + 1});
}

}  // namespace

SortedBatch::SortedBatch(PlanBuilder& builder, const RnnProblem& problem)
    : builder_(builder),
      problem_(problem),
      shape_(problem.shape),
      real_type_(scalar_type(shape_.network.type)),
      settings_(builder.by_value(P::kSettings, bytes_layout(sizeof(RnnSettings)))),
      lengths_(builder.by_value(P::kLengths, Layout::packed(DataType::s32, {shape_.batch.sequences}))),
      schedule_(builder.temporary(schedule_layout(shape_.batch))) {
  const auto send = [sequences = shape_.batch.sequences](KernelArgs args) {
    const RnnSchedule schedule(sequences, args.get<const int32_t>(0));
    std::vector<int32_t> words = schedule.order();
    words.insert(words.end(), schedule.first_rows().begin(), schedule.first_rows().end());
    args.queue->send(args.pointers[1], words.data(), words.size() * sizeof words[0]);
  };
  builder.add({"rnn schedule queue", Step::Place::queue, send}, {reads(lengths_), writes(schedule_)});
}

Tensor SortedBatch::new_matrix(int64_t width) const {
  return builder_.temporary(Layout::packed(real_type_, {shape_.batch.rows, width}));
}

Tensor SortedBatch::new_states(int64_t units) const {
  return builder_.temporary(Layout::packed(real_type_, shape_.states(units).dims));
}

Tensor SortedBatch::gathered(P::Slot slot, int64_t width) const {
  const Tensor vectors = callers_vectors(slot, width);
  return move(kGatherRows, vectors, new_matrix(width));
}

Tensor SortedBatch::used_rows(const Tensor& matrix) const {
  return problem_.is_uniform ? matrix : move(kCopyUsedRows, matrix, new_matrix(matrix.dims()[1]));
}

Tensor SortedBatch::previous_rows(const Tensor& output, int64_t pseudo_layer) const {
  const RnnNetwork& network = shape_.network;
  const Tensor hx = callers_states(P::kHx, network.outputs);
  return move(kPreviousRows, output, new_matrix(network.outputs), hx ? hx.sliced(0, pseudo_layer, 1) : hx,
              pseudo_layer % network.directions);
}

void SortedBatch::scatter(const Tensor& matrix, P::Slot slot) const {
  move(kScatterRows, matrix, callers_vectors(slot, matrix.dims()[1]));
}

Tensor SortedBatch::gathered_states(P::Slot slot, int64_t units) const {
  const Tensor states = callers_states(slot, units);
  return move(kGatherStates, states, new_states(units));
}

Tensor SortedBatch::given_states(P::Slot slot, int64_t units) const {
  return problem_.has(slot) ? gathered_states(slot, units) : Tensor();
}

void SortedBatch::scatter_states(const Tensor& states, P::Slot slot) const {
  if (problem_.has(slot)) move(kScatterStates, states, callers_states(slot, states.dims().back()));
}

void SortedBatch::drop(const Tensor& draw, int64_t layer, const Tensor& src, const Tensor& dst) const {
  const Kernel& kernel = kernel_for("dropout", real_type_);
  const auto work = [&kernel, layer, batch = shape_.batch, width = src.dims()[1],
                     type = stored_type(real_type_)](KernelArgs args) {
    const int64_t count = rows_in_use(batch, args.get<const int32_t>(0)) * width;
    enqueue_dropout(*args.queue, kernel, args.pointers[1], args.pointers[2], args.pointers[3],
                    {layer * count, count, type});
  };
  add_launches(builder_, "rnn dropout", kernel,
               {reads(lengths_), aligned(reads(draw), 8), reads(src), writes(dst)}, work);
}

Tensor SortedBatch::callers_vectors(P::Slot slot, int64_t width) const {
  return builder_.external(slot, Layout::packed(shape_.network.type, {shape_.batch.rows, width}));
}

Tensor SortedBatch::callers_states(P::Slot slot, int64_t units) const {
  return problem_.has(slot) ? builder_.external(slot, shape_.states(units)) : Tensor();
}

Tensor SortedBatch::move(RowMoveKind kind, const Tensor& from, const Tensor& to, const Tensor& initial,
                         int direction) const {
  const RnnBatch& batch = shape_.batch;
  RowMove planned = {};
  planned.kind = kind;
  planned.from_type = stored_type(from.type());
  planned.to_type = stored_type(to.type());
  planned.initial_type = stored_type(shape_.network.type);
  planned.width = to.dims().back();
  planned.from_stride = from.rank() == 2 ? from.layout.strides[0] : planned.width;
  planned.rows = to.layout.count() / planned.width;
  planned.order = batch.order;
  planned.sequences = batch.sequences;
  planned.padded_steps = batch.steps;
  planned.direction = direction;

  const Kernel& kernel = kernel_for("rnn_rows", real_type_);
  const auto work = [&kernel, planned, batch](KernelArgs args) {
    const int32_t* const lengths = args.get<const int32_t>(0);
    RowMove move = planned;
    move.steps = *std::max_element(lengths, lengths + batch.sequences);
    if (move.kind == kScatterRows || move.kind == kScatterStates)
      move.padding = args.get<const RnnSettings>(1)->padding;
    if (move.kind == kScatterRows && batch.order == RnnBatch::packed) move.rows = rows_in_use(batch, lengths);
    enqueue(*args.queue, spread(kernel, int64_t{move.rows} * kWarpThreads), args.pointers[2],
            args.pointers[3], args.pointers[4], args.pointers[5], move);
  };
  add_launches(builder_, "rnn rows", kernel,
               {reads(lengths_), reads(settings_), reads(schedule_), reads(from), reads(initial), writes(to)},
               work);
  return to;
}

}  // namespace zdnn::gpu
