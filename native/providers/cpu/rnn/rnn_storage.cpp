#include "providers/cpu/rnn/rnn_storage.hpp"

#include "base/cpu.hpp"
#include "base/simd/convert.hpp"

namespace zdnn {

void RnnRows::for_each_row(int64_t width, FunctionRef<void(int64_t, int64_t)> body) const {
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
void RnnRows::gather(const void* source, Matrix<T> matrix) const {
  const int64_t width = matrix.row_stride;
  for_each_row(width, [&](int64_t row, int64_t offset) {
    if (row >= 0)
      load_row(type_, static_cast<const char*>(source) + offset, 1, matrix.at(row, 0).data, width);
  });
}

template <class T>
void RnnRows::scatter(Matrix<T> matrix, void* destination, T padding) const {
  const int64_t width = matrix.row_stride;
  const std::vector<T> padded(rows() < batch_.rows ? width : 0, padding);
  for_each_row(width, [&](int64_t row, int64_t offset) {
    const T* const values = row < 0 ? padded.data() : matrix.at(row, 0).data;
    store_row(values, type_, static_cast<char*>(destination) + offset, 1, width);
  });
}

int64_t RnnRows::state_offset(int64_t units, int64_t pseudo_layer, int64_t b) const {
  return (pseudo_layer * sequences() + order_[b]) * units * size_of(type_);
}

template <class T>
void RnnRows::load_states(const void* source, int64_t pseudo_layer, Matrix<T> states) const {
  const int64_t units = states.row_stride, given = source && steps() > 0 ? first_rows_[1] : 0;
  std::fill(states.at(given, 0).data, states.at(sequences(), 0).data, T(0));
  for (int64_t b = 0; b < given; ++b) {
    load_row(type_, static_cast<const char*>(source) + state_offset(units, pseudo_layer, b), 1,
             states.at(b, 0).data, units);
  }
}

template <class T>
void RnnRows::store_state(const T* state, int64_t units, void* destination, int64_t pseudo_layer, int64_t b,
                          T padding) const {
  if (!destination) return;
  const std::vector<T> padded(last_row(0, b) < 0 ? units : 0, padding);
  store_row(padded.empty() ? state : padded.data(), type_,
            static_cast<char*>(destination) + state_offset(units, pseudo_layer, b), 1, units);
}

template <class T>
RnnReserve<T>::RnnReserve(const RnnNetwork& network, int64_t rows, void* buffer)
    : dropout(static_cast<DropoutDraw*>(buffer)) {
  if (!buffer) return;
  const auto in_buffer = [buffer](const RnnReserveLayout::Matrix& matrix) {
    return Matrix<T>{static_cast<T*>(buffer) + matrix.first, matrix.columns};
  };
  const RnnReserveLayout layout(network, rows);
  for (const RnnReserveLayout::Layer& layer : layout.layers) {
    outputs.push_back(in_buffer(layer.output));
    for (const RnnReserveLayout::Direction& at : layer.directions) {
      activations.push_back({in_buffer(at.gates), in_buffer(at.cells), in_buffer(at.unprojected)});
      gradients.push_back(
          {in_buffer(at.input_terms), in_buffer(at.recurrent_terms), in_buffer(at.projected)});
    }
  }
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
  template void RnnRows::gather(const void*, Matrix<T>) const;                                  \
  template void RnnRows::scatter(Matrix<T>, void*, T) const;                                    \
  template void RnnRows::load_states(const void*, int64_t, Matrix<T>) const;                    \
  template void RnnRows::store_state(const T*, int64_t, void*, int64_t, int64_t, T) const;      \
  template Matrix<T> after_dropout(const DropoutDraw*, int64_t, int64_t, Matrix<T>, Matrix<T>); \
  template struct RnnReserve<T>;
ZDNN_INSTANTIATE(float)
ZDNN_INSTANTIATE(double)

}  // namespace zdnn
