#include "providers/cpu/rnn/rnn_storage.hpp"

#include <numeric>

#include "base/cpu.hpp"
#include "base/simd/convert.hpp"

namespace zdnn {

RnnSchedule::RnnSchedule(const RnnShape& shape, const int32_t* lengths)
    : batch_(shape.batch),
      type_(shape.network.type),
      lengths_(lengths),
      order_(batch_.sequences),
      first_rows_{0} {
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(),
            [=](int32_t a, int32_t b) { return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b; });
  for (int64_t running = batch_.sequences; running > 0; --running) {
    while (steps() < lengths[order_[running - 1]]) first_rows_.push_back(rows() + running);
  }
}

RnnStep RnnSchedule::step(int64_t direction, int64_t count) const {
  const auto running = [this](int64_t t) { return first_rows_[t + 1] - first_rows_[t]; };
  const int64_t t = direction ? steps() - 1 - count : count, before = direction ? t + 1 : t - 1;
  if (count == 0) return {first_rows_[t], running(t), 0, 0};
  return {first_rows_[t], running(t), first_rows_[before], std::min(running(t), running(before))};
}

int64_t RnnSchedule::last_row(int64_t direction, int64_t b) const {
  const int64_t length = lengths_[order_[b]];
  return length == 0 ? -1 : first_rows_[direction ? 0 : length - 1] + b;
}

void RnnSchedule::for_each_row(int64_t width, FunctionRef<void(int64_t, int64_t)> body) const {
  const int64_t row_bytes = width * size_of(type_), count = batch_.sequences;
  const int64_t given_rows = batch_.order == RnnBatch::packed ? rows() : batch_.rows;
  parallel_for(given_rows, grain_for(width / 4 + 8), [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end; ++i) {
      if (batch_.order == RnnBatch::packed) {
        body(i, i * row_bytes);
        continue;
      }
      const int64_t t = i / count, b = i % count, given = order_[b];
      const int64_t place =
          batch_.order == RnnBatch::time_major ? t * count + given : given * batch_.steps + t;
      body(t < lengths_[given] ? first_rows_[t] + b : -1, place * row_bytes);
    }
  });
}

template <class T>
void RnnSchedule::gather(const void* source, Matrix<T> matrix) const {
  const int64_t width = matrix.row_stride;
  for_each_row(width, [&](int64_t row, int64_t offset) {
    if (row >= 0)
      load_row(type_, static_cast<const char*>(source) + offset, 1, matrix.at(row, 0).data, width);
  });
}

template <class T>
void RnnSchedule::scatter(Matrix<T> matrix, void* destination, T padding) const {
  const int64_t width = matrix.row_stride;
  const std::vector<T> padded(rows() < batch_.rows ? width : 0, padding);
  for_each_row(width, [&](int64_t row, int64_t offset) {
    const T* const values = row < 0 ? padded.data() : matrix.at(row, 0).data;
    store_row(values, type_, static_cast<char*>(destination) + offset, 1, width);
  });
}

int64_t RnnSchedule::state_offset(int64_t units, int64_t pseudo_layer, int64_t b) const {
  return (pseudo_layer * sequences() + order_[b]) * units * size_of(type_);
}

template <class T>
void RnnSchedule::load_states(const void* source, int64_t pseudo_layer, Matrix<T> states) const {
  const int64_t units = states.row_stride, given = source && steps() > 0 ? first_rows_[1] : 0;
  std::fill(states.at(given, 0).data, states.at(sequences(), 0).data, T(0));
  for (int64_t b = 0; b < given; ++b) {
    load_row(type_, static_cast<const char*>(source) + state_offset(units, pseudo_layer, b), 1,
             states.at(b, 0).data, units);
  }
}

template <class T>
void RnnSchedule::store_state(const T* state, int64_t units, void* destination, int64_t pseudo_layer,
                              int64_t b, T padding) const {
  if (!destination) return;
  const std::vector<T> padded(last_row(0, b) < 0 ? units : 0, padding);
  store_row(padded.empty() ? state : padded.data(), type_,
            static_cast<char*>(destination) + state_offset(units, pseudo_layer, b), 1, units);
}

template <class T>
RnnActivations<T>::RnnActivations(const RnnNetwork& network, int64_t rows, Carver& carver)
    : gates(carver.take<T>(rows, network.gate_units())),
      cells(carver.take<T>(rows, network.gates() > 1 ? network.hidden : 0)),
      unprojected(carver.take<T>(rows, network.is_projected() ? network.hidden : 0)) {}

template <class T>
RnnGradients<T>::RnnGradients(const RnnNetwork& network, int64_t rows, Carver& carver)
    : input_terms(carver.take<T>(rows, network.gate_units())),
      recurrent_terms(network.cell == RnnCell::gru ? carver.take<T>(rows, network.gate_units())
                                                   : input_terms),
      projected(carver.take<T>(rows, network.is_projected() ? network.outputs : 0)) {}

template <class T>
RnnReserve<T>::RnnReserve(const RnnNetwork& network, int64_t rows, void* buffer) {
  Carver carver(buffer);
  dropout = carver.take<DropoutDraw>(1);
  for (int64_t i = 0; i < network.layers; ++i) outputs.push_back(carver.take<T>(rows, network.width()));
  for (int64_t i = 0; i < network.pseudo_layers(); ++i) activations.emplace_back(network, rows, carver);
  size.forward_bytes = carver.bytes();
  for (int64_t i = 0; i < network.pseudo_layers(); ++i) gradients.emplace_back(network, rows, carver);
  size.bytes = carver.bytes();
}

RnnReserveSize rnn_reserve_size(const RnnNetwork& network, int64_t rows) {
  return with_real_type(network.type,
                        [&](auto zero) { return RnnReserve<decltype(zero)>(network, rows, nullptr).size; });
}

template <class T>
Matrix<T> after_dropout(const DropoutDraw* draw, int64_t layer, int64_t rows, Matrix<T> source,
                        Matrix<T> result) {
  if (!draw || draw->probability == 0) return source;
  const int64_t count = rows * source.row_stride;
  apply_dropout_in_parallel(*draw, layer * count, count, source.data, result.data);
  return result;
}

void for_each_direction(const RnnShape& shape, FunctionRef<void(int64_t)> body) {
  const RnnNetwork& network = shape.network;
  const int64_t step_cost = (shape.batch.sequences + 2) * network.gate_units() * network.outputs / 16;
  const bool steps_are_split = thread_count() > 2 && step_cost > 4 * grain_for(1);
  const int64_t grain = steps_are_split ? 2 : grain_for(step_cost * shape.batch.steps);
  parallel_for(network.directions, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t direction = begin; direction < end; ++direction) body(direction);
  });
}

#define ZDNN_INSTANTIATE(T)                                                                     \
  template void RnnSchedule::gather(const void*, Matrix<T>) const;                              \
  template void RnnSchedule::scatter(Matrix<T>, void*, T) const;                                \
  template void RnnSchedule::load_states(const void*, int64_t, Matrix<T>) const;                \
  template void RnnSchedule::store_state(const T*, int64_t, void*, int64_t, int64_t, T) const;  \
  template Matrix<T> after_dropout(const DropoutDraw*, int64_t, int64_t, Matrix<T>, Matrix<T>); \
  template struct RnnActivations<T>;                                                            \
  template struct RnnReserve<T>;
ZDNN_INSTANTIATE(float)
ZDNN_INSTANTIATE(double)

}  // namespace zdnn
