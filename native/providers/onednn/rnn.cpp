// Recurrent networks as oneDNN primitives, for GPUs.
#include "providers/onednn/builder.hpp"
#include "providers/onednn/takers.hpp"

namespace zdnn {
namespace {

using P = RnnProblem;

int64_t kept_input_bytes(const RnnNetwork& network, int64_t rows) {
  return round_up(rows * network.inputs * size_of(network.type), 64);
}

// One primitive for each layer, because oneDNN does not let a layer read both directions of the one below.
//
// oneDNN finds both gradients at once, from a workspace of its own size. So training keeps only x. The data
// gradient repeats the forward pass, and leaves the weights' gradient in the reserve space.
class DeviceRnn {
 public:
  DeviceRnn(OnednnBuilder& builder, const RnnProblem& problem, bool differentiates)
      : builder_(builder),
        problem_(problem),
        net_(problem.shape.network),
        batch_(problem.shape.batch),
        differentiates_(differentiates),
        type_(differentiates ? scalar_type(net_.type) : builder.compute_type(net_.type)) {}

  bool is_possible() const {
    const auto forward = [&](auto result, auto attributes) { return describe(0, result, attributes); };
    if (!builder_.onednn().computes(type_) || builder_.kernel_name(forward).empty()) return false;
    return !differentiates_ || !builder_
                                    .kernel_name([&](auto result, auto attributes) {
                                      return describe_backward(0, result, attributes);
                                    })
                                    .empty();
  }

  void forward() const {
    Tensor input = data(P::kSrc, net_.inputs);
    if (problem_.pass == P::training) builder_.map(kept_input(), input);
    for (int64_t layer = 0; layer < net_.layers; ++layer) {
      const bool is_last = layer + 1 == net_.layers;
      const Tensor output =
          is_last ? data(P::kDst, net_.width()) : builder_.temporary(data_layout(net_.width()));
      add_layer(layer, input, output);
      input = output;
    }
  }

  void backward_data() const {
    std::vector<std::vector<OnednnBuilder::Source>> known;
    Tensor input = kept_input();
    for (int64_t layer = 0; layer < net_.layers; ++layer) {
      const Tensor output = builder_.temporary(data_layout(net_.width()));
      known.push_back(add_layer(layer, input, output));
      input = output;
    }
    const Tensor diff_weights = builder_.temporary(kept_gradient().layout);
    Tensor gradient = data(P::kSrc, net_.width());
    for (int64_t layer = net_.layers - 1; layer >= 0; --layer) {
      const Tensor below =
          layer == 0 ? data(P::kDst, net_.inputs) : builder_.temporary(data_layout(net_.width()));
      add_backward_layer(layer, known[layer], gradient, below, diff_weights);
      gradient = below;
    }
    builder_.map(kept_gradient(), diff_weights);
  }

  void backward_weights() const {
    builder_.map(weight_space(),
                 problem_.overwrites ? Expr(kept_gradient()) : Expr(weight_space()) + kept_gradient());
  }

 private:
  bool is_lstm() const { return net_.cell == RnnCell::lstm; }
  // A GRU's new gate keeps its two biases apart.
  int64_t bias_gates() const { return net_.gates() + (net_.cell == RnnCell::gru); }
  // oneDNN has a GRU's update gate before its reset gate.
  int64_t place_of(int64_t gate) const { return net_.cell == RnnCell::gru && gate < 2 ? 1 - gate : gate; }

  Layout data_layout(int64_t width) const {
    return Layout::packed(type_, {batch_.steps, batch_.sequences, width});
  }
  Layout state_layout(DataType type) const {
    return Layout::packed(type, {1, net_.directions, batch_.sequences, net_.hidden});
  }
  Layout matrix_layout(int64_t inputs) const {
    return Layout::packed(type_, {1, net_.directions, inputs, net_.gates(), net_.hidden});
  }
  Layout bias_layout() const {
    return Layout::packed(DataType::f32, {1, net_.directions, bias_gates(), net_.hidden});
  }

  struct Descs {
    dnnl_rnn_direction_t direction;
    dnnl_alg_kind_t activation;
    OnednnBuilder::Desc x, y, h, c, w, r, b;
  };

  Descs descs(int64_t layer) const {
    return {net_.directions == 2 ? dnnl_bidirectional_concat : dnnl_unidirectional_left2right,
            net_.cell == RnnCell::relu ? dnnl_eltwise_relu : dnnl_eltwise_tanh,
            builder_.desc(data_layout(net_.inputs_of(layer))),
            builder_.desc(data_layout(net_.width())),
            builder_.desc(state_layout(type_)),
            builder_.desc(state_layout(DataType::f32)),
            builder_.desc(matrix_layout(net_.inputs_of(layer))),
            builder_.desc(matrix_layout(net_.hidden)),
            builder_.desc(bias_layout())};
  }

  dnnl_status_t describe(int64_t layer, dnnl_primitive_desc_t* result,
                         const_dnnl_primitive_attr_t attributes) const {
    const OnednnEngine& engine = builder_.onednn();
    const auto [direction, activation, x, y, h, c, w, r, b] = descs(layer);
    const dnnl_prop_kind_t kind = differentiates_ ? dnnl_forward_training : dnnl_forward_inference;
    switch (net_.cell) {
      case RnnCell::lstm:
        return engine.dnnl.lstm_forward_primitive_desc_create(result, engine.raw, kind, direction, x, h, c, w,
                                                              r, nullptr, nullptr, b, y, h, c, 0, attributes);
      case RnnCell::gru:
        return engine.dnnl.lbr_gru_forward_primitive_desc_create(result, engine.raw, kind, direction, x, h, w,
                                                                 r, b, y, h, 0, attributes);
      default:
        return engine.dnnl.vanilla_rnn_forward_primitive_desc_create(
            result, engine.raw, kind, activation, direction, x, h, w, r, b, y, h, 0, 0, 0, attributes);
    }
  }

  const_dnnl_primitive_desc_t hint(int64_t layer) const {
    return builder_.hint([&](auto result, auto attributes) { return describe(layer, result, attributes); });
  }

  // It reads the weights in a layout of its own choice.
  dnnl_status_t describe_backward(int64_t layer, dnnl_primitive_desc_t* result,
                                  const_dnnl_primitive_attr_t attributes) const {
    const OnednnEngine& engine = builder_.onednn();
    const auto [direction, activation, x, y, h, c, dw, dr, b] = descs(layer);
    const OnednnBuilder::Desc w = builder_.any_desc(type_, matrix_layout(net_.inputs_of(layer)).dims),
                              r = builder_.any_desc(type_, matrix_layout(net_.hidden).dims);
    switch (net_.cell) {
      case RnnCell::lstm:
        return engine.dnnl.lstm_backward_primitive_desc_create(
            result, engine.raw, dnnl_backward, direction, x, h, c, w, r, nullptr, nullptr, b, y, h, c, x, h,
            c, dw, dr, nullptr, nullptr, b, y, h, c, 0, hint(layer), attributes);
      case RnnCell::gru:
        return engine.dnnl.lbr_gru_backward_primitive_desc_create(result, engine.raw, dnnl_backward,
                                                                  direction, x, h, w, r, b, y, h, x, h, dw,
                                                                  dr, b, y, h, 0, hint(layer), attributes);
      default:
        return engine.dnnl.vanilla_rnn_backward_primitive_desc_create(
            result, engine.raw, dnnl_backward, activation, direction, x, h, w, r, b, y, h, x, h, dw, dr, b, y,
            h, 0, 0, 0, hint(layer), attributes);
    }
  }

  Tensor weight_space() const {
    return builder_.external(P::kWeights, Layout::packed(net_.type, {net_.weight_count()}));
  }
  Tensor kept_input() const {
    return builder_.external(P::kReserve, Layout::packed(net_.type, data_layout(net_.inputs).dims));
  }
  Tensor kept_gradient() const {
    return kept_input().reinterpreted(Layout::packed(DataType::f32, {net_.weight_count()}),
                                      kept_input_bytes(net_, batch_.rows));
  }

  // Time-major. With equal lengths, packed sequences are that already.
  Tensor data(P::Slot slot, int64_t width) const {
    const Dims order = batch_.order == RnnBatch::batch_major ? Dims{1, 0, 2} : Dims{0, 1, 2};
    return builder_.external(slot, Layout::packed(net_.type, data_layout(width).dims, order));
  }

  Tensor states(P::Slot slot, int64_t layer) const {
    const Dims all{net_.layers, net_.directions, batch_.sequences, net_.hidden};
    return builder_.external(slot, Layout::packed(net_.type, all)).sliced(0, layer, 1);
  }
  Tensor initial(P::Slot slot, int64_t layer, DataType type) const {
    return problem_.has(slot) ? states(slot, layer) : builder_.computed(state_layout(type), 0.0);
  }
  Tensor final(P::Slot slot, int64_t layer, DataType type) const {
    return problem_.has(slot) ? states(slot, layer) : builder_.temporary(state_layout(type));
  }

  // Calls `move(piece of ours, piece of space)` for one part of both directions' weights. `ours` is [1,
  // direction, gate, unit * columns], in oneDNN's order of gates, and `last_gate` is where it has the last
  // one.
  template <class Move>
  void pair_up(const Tensor& ours, const Tensor& space, int64_t layer, int64_t RnnWeights::* part,
               int64_t last_gate, const Move& move) const {
    const int64_t size = ours.dims().back(), together = net_.cell == RnnCell::gru ? 1 : net_.gates();
    for (int64_t direction = 0; direction < net_.directions; ++direction) {
      const int64_t start = net_.weights(layer * net_.directions + direction).*part;
      for (int64_t gate = 0; gate < net_.gates(); gate += together) {
        const int64_t place = together == 1 && gate + 1 == net_.gates() ? last_gate : place_of(gate);
        const Tensor piece = ours.sliced(1, direction, 1).sliced(2, place, together);
        move(piece, *space.sliced(0, start + gate * size, together * size).reshaped(piece.dims()));
      }
    }
  }

  void gather(const Tensor& to, int64_t layer, int64_t RnnWeights::* part, int64_t last_gate) const {
    pair_up(to, weight_space(), layer, part, last_gate,
            [&](const Tensor& ours, const Tensor& theirs) { builder_.map(ours, theirs); });
  }

  Tensor matrix_rows(DataType type, int64_t inputs) const {
    return builder_.temporary(Layout::packed(type, {1, net_.directions, net_.gates(), net_.hidden * inputs}));
  }
  Tensor as_matrices(const Tensor& rows) const {
    return rows.split(3, net_.hidden).permuted({0, 1, 4, 2, 3});
  }

  Tensor matrices(int64_t layer, int64_t RnnWeights::* part, int64_t inputs) const {
    const Tensor rows = matrix_rows(net_.type, inputs);
    gather(rows, layer, part, net_.gates() - 1);
    return as_matrices(rows);
  }

  Tensor biases(int64_t layer) const {
    const auto term = [&](bool is_present, int64_t RnnWeights::* part, int64_t last_gate) -> Expr {
      if (!is_present) return 0.0;
      const Tensor values = builder_.computed(bias_layout().compact(net_.type), 0.0);
      gather(values, layer, part, last_gate);
      return values;
    };
    return builder_.computed(
        bias_layout(), term(net_.has_input_bias, &RnnWeights::input_bias, net_.gates() - 1) +
                           term(net_.has_recurrent_bias, &RnnWeights::recurrent_bias, bias_gates() - 1));
  }

  // Returns all of the primitive's operands, which its gradient takes too.
  std::vector<OnednnBuilder::Source> add_layer(int64_t layer, const Tensor& input,
                                               const Tensor& output) const {
    std::vector<OnednnBuilder::Source> sources{
        {DNNL_ARG_SRC_LAYER, input},
        {DNNL_ARG_SRC_ITER, initial(P::kHx, layer, type_)},
        {DNNL_ARG_WEIGHTS_LAYER, matrices(layer, &RnnWeights::input, net_.inputs_of(layer))},
        {DNNL_ARG_WEIGHTS_ITER, matrices(layer, &RnnWeights::recurrent, net_.hidden)},
        {DNNL_ARG_BIAS, biases(layer)}};
    const auto last = [&](P::Slot slot, DataType type) {
      return differentiates_ ? builder_.temporary(state_layout(type)) : final(slot, layer, type);
    };
    std::vector<OnednnBuilder::Destination> destinations{{DNNL_ARG_DST_LAYER, output},
                                                         {DNNL_ARG_DST_ITER, last(P::kHy, type_)}};
    if (is_lstm()) {
      sources.push_back({DNNL_ARG_SRC_ITER_C, initial(P::kCx, layer, DataType::f32)});
      destinations.push_back({DNNL_ARG_DST_ITER_C, last(P::kCy, DataType::f32)});
    }
    if (differentiates_) {
      const Onednn& dnnl = builder_.onednn().dnnl;
      const int64_t bytes =
          dnnl.memory_desc_get_size(dnnl.primitive_desc_query_md(hint(layer), dnnl_query_workspace_md, 0));
      destinations.push_back({DNNL_ARG_WORKSPACE, builder_.temporary(Layout::packed(DataType::u8, {bytes}))});
    }
    builder_.primitive(
        "rnn", [&](auto result, auto attributes) { return describe(layer, result, attributes); }, sources,
        destinations);
    for (const auto& [argument, written] : destinations) sources.push_back({argument, written.tensor});
    return sources;
  }

  void add_backward_layer(int64_t layer, std::vector<OnednnBuilder::Source> sources,
                          const Tensor& diff_output, const Tensor& diff_input,
                          const Tensor& diff_weights) const {
    // oneDNN adds to these three.
    const Tensor dw = builder_.computed(matrix_layout(net_.inputs_of(layer)), 0.0),
                 dr = builder_.computed(matrix_layout(net_.hidden), 0.0),
                 db = builder_.computed(bias_layout(), 0.0);
    sources.push_back({DNNL_ARG_DIFF_DST_LAYER, diff_output});
    sources.push_back({DNNL_ARG_DIFF_DST_ITER, initial(P::kDhy, layer, type_)});
    std::vector<OnednnBuilder::Destination> destinations{
        {DNNL_ARG_DIFF_SRC_LAYER, diff_input},
        {DNNL_ARG_DIFF_SRC_ITER, final(P::kHy, layer, type_)},
        {DNNL_ARG_DIFF_WEIGHTS_LAYER, dw},
        {DNNL_ARG_DIFF_WEIGHTS_ITER, dr},
        {DNNL_ARG_DIFF_BIAS, db}};
    if (is_lstm()) {
      sources.push_back({DNNL_ARG_DIFF_DST_ITER_C, initial(P::kDcy, layer, type_)});
      destinations.push_back({DNNL_ARG_DIFF_SRC_ITER_C, final(P::kCy, layer, type_)});
    }
    builder_.primitive(
        "rnn backward",
        [&](auto result, auto attributes) { return describe_backward(layer, result, attributes); }, sources,
        destinations);

    const auto scatter = [&](const Tensor& from, int64_t RnnWeights::* part, int64_t last_gate) {
      pair_up(from, diff_weights, layer, part, last_gate,
              [&](const Tensor& ours, const Tensor& theirs) { builder_.map(theirs, ours); });
    };
    for (const auto& [gradient, part] :
         {std::pair(dw, &RnnWeights::input), std::pair(dr, &RnnWeights::recurrent)}) {
      const Tensor rows = matrix_rows(type_, gradient.dims()[2]);
      builder_.map(as_matrices(rows), gradient);
      scatter(rows, part, net_.gates() - 1);
    }
    if (net_.has_input_bias) scatter(db, &RnnWeights::input_bias, net_.gates() - 1);
    if (net_.has_recurrent_bias) scatter(db, &RnnWeights::recurrent_bias, bias_gates() - 1);
  }

  OnednnBuilder& builder_;
  const RnnProblem& problem_;
  const RnnNetwork& net_;
  const RnnBatch& batch_;
  const bool differentiates_;
  const DataType type_;
};

}  // namespace

Answer<int64_t> onednn::rnn_reserve_bytes(OnednnBuilder& builder, const RnnReserveBytes& question) {
  const auto& [network, rows] = question;
  const int64_t own = kept_input_bytes(network, rows) + network.weight_count() * size_of(DataType::f32);
  return std::max(own, builder.pass_on(question));
}

Answer<> onednn::rnn(OnednnBuilder& builder, const RnnProblem& problem) {
  const RnnNetwork& network = problem.shape.network;
  if (!problem.is_uniform) return Declined{"it has no uneven lengths, clipping or dropout"};
  if (network.is_projected() || network.skips_input) return Declined{"it has no projection or skipped input"};
  const DeviceRnn forward(builder, problem, false), backward(builder, problem, true);
  // The three passes of training must agree, since the reserve space is not the host kernels'.
  if (!forward.is_possible() || (problem.pass != P::inference && !backward.is_possible()))
    return Declined{"it has no primitive for this network"};
  switch (problem.pass) {
    case P::backward_data: backward.backward_data(); break;
    case P::backward_weights: backward.backward_weights(); break;
    default: forward.forward();
  }
  return Done{};
}

}  // namespace zdnn
