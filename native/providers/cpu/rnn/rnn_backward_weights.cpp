#include "base/simd/vectorize.hpp"
#include "providers/cpu/rnn/rnn_storage.hpp"

namespace zdnn {
namespace {

enum { kX = kRnnOwnOperands, kHx };

template <class T>
struct Scratch {
  Scratch(const RnnShape& shape, void* buffer) {
    const RnnNetwork& net = shape.network;
    Carver carver(buffer);
    const int64_t widest = net.most_inputs();
    input = carver.take<T>(shape.batch.rows * widest);
    panels = carver.take<T>(PackedMatrix<T>::capacity(shape.batch.rows, std::max(widest, net.hidden)));
    h = carver.take<T>(shape.batch.sequences, net.outputs);
    previous = carver.take<T>(shape.batch.rows, net.outputs);
    bytes = carver.bytes();
  }

  T *input, *panels;
  Matrix<T> h, previous;  // The initial state, and the state that each row started from.
  int64_t bytes;
};

template <class T>
void gather_previous(const RnnRows& schedule, int64_t direction, Matrix<T> output,
                     const Scratch<T>& scratch) {
  const int64_t width = scratch.h.row_stride;
  parallel_for(schedule.steps(), grain_for(schedule.sequences() * width),
               [&](int64_t begin, int64_t end, int) {
                 for (int64_t count = begin; count < end; ++count) {
                   const RnnStep step = schedule.step(direction, count);
                   for (int64_t b = 0; b < step.sequences; ++b) {
                     std::copy_n(step.previous(b, output, scratch.h), width,
                                 scratch.previous.at(step.row + b, 0).data);
                   }
                 }
               });
}

template <class T>
void add_column_sums(int64_t rows, Matrix<T> terms, T* totals) {
  constexpr int64_t kWidth = 256;
  const int64_t columns = terms.row_stride;
  parallel_for(ceil_div(columns, kWidth), grain_for(rows * kWidth / 4), [&](int64_t begin, int64_t end, int) {
    vectorized([&](auto) {
      for (int64_t first = begin * kWidth; first < end * kWidth; first += kWidth) {
        const int64_t width = std::min(kWidth, columns - first);
        double sums[kWidth] = {};
        for (int64_t row = 0; row < rows; ++row) {
          for (int64_t j = 0; j < width; ++j) sums[j] += terms.at(row, first).data[j];
        }
        for (int64_t j = 0; j < width; ++j) totals[first + j] += sums[j];
      }
    });
  });
}

template <class T>
void run_backward(const RnnShape& shape, KernelArgs args) {
  const RnnNetwork& net = shape.network;
  const RnnRows schedule(shape, args.get<const int32_t>(kRnnLengths));
  const Scratch<T> scratch(shape, args.get<void>(kRnnScratch));
  const RnnReserve<T> reserve(net, shape.batch.rows, args.get<void>(kRnnReserve));
  const int64_t rows = schedule.rows();
  T* const space = args.get<T>(kRnnWeights);
  const auto add_products = [&](int64_t offset, Matrix<T> terms, Matrix<T> factors) {
    if (offset < 0) return;
    const PackedMatrix<T> packed(read_only(factors), rows, factors.row_stride, scratch.panels);
    packed.multiply_all(terms.row_stride, read_only(terms).transposed(), {space + offset, factors.row_stride},
                        true);
  };

  Matrix<T> input{scratch.input, net.inputs};
  schedule.gather(args.get<const void>(kX), input);
  for (int64_t pseudo_layer = 0; pseudo_layer < net.pseudo_layers(); ++pseudo_layer) {
    const int64_t layer = pseudo_layer / net.directions, direction = pseudo_layer % net.directions;
    if (layer > 0 && direction == 0) {
      input = after_dropout(reserve.dropout, layer - 1, rows, reserve.outputs[layer - 1],
                            {scratch.input, net.width()});
    }
    schedule.load_states(args.get<const void>(kHx), pseudo_layer, scratch.h);
    gather_previous(schedule, direction, reserve.outputs[layer].at(0, direction * net.outputs), scratch);
    const RnnWeights at = net.weights(pseudo_layer);
    const RnnGradients<T>& gradients = reserve.gradients[pseudo_layer];
    add_products(at.input, gradients.input_terms, input);
    add_products(at.recurrent, gradients.recurrent_terms, scratch.previous);
    add_products(at.projection, gradients.projected, reserve.activations[pseudo_layer].unprojected);
    if (at.input_bias >= 0) add_column_sums(rows, gradients.input_terms, space + at.input_bias);
    if (at.recurrent_bias >= 0) add_column_sums(rows, gradients.recurrent_terms, space + at.recurrent_bias);
  }
}

}  // namespace

RnnKernel rnn_backward_weights_kernel(const RnnShape& shape) {
  return with_real_type(shape.network.type, [&](auto zero) {
    using T = decltype(zero);
    return RnnKernel{[=](KernelArgs args) { run_backward<T>(shape, args); },
                     Scratch<T>(shape, nullptr).bytes};
  });
}

}  // namespace zdnn
