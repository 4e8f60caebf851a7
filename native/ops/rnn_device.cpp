#include "ops/rnn_device.hpp"

#include "plan/builder.hpp"

namespace zdnn {
namespace {

using P = RnnProblem;

// One primitive for each layer, because oneDNN does not let a layer read both directions of the one below.
class DeviceRnn {
 public:
  DeviceRnn(PlanBuilder& builder, const RnnProblem& problem)
      : builder_(builder),
        problem_(problem),
        net_(problem.shape.network),
        batch_(problem.shape.batch),
        type_(builder.compute_type(net_.type)) {}

  bool is_possible() const {
    const auto first_layer = [&](auto result, auto attributes) { return describe(0, result, attributes); };
    return builder_.engine().computes(type_) && !builder_.kernel_name(first_layer).empty();
  }

  void add() const {
    Tensor input = data(P::kSrc, net_.inputs);
    for (int64_t layer = 0; layer < net_.layers; ++layer) {
      const bool is_last = layer + 1 == net_.layers;
      const Tensor output =
          is_last ? data(P::kDst, net_.width()) : builder_.temporary(data_layout(net_.width()));
      add_layer(layer, input, output);
      input = output;
    }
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

  dnnl_status_t describe(int64_t layer, dnnl_primitive_desc_t* result,
                         const_dnnl_primitive_attr_t attributes) const {
    const Engine& engine = builder_.engine();
    const auto direction = net_.directions == 2 ? dnnl_bidirectional_concat : dnnl_unidirectional_left2right;
    const PlanBuilder::Desc x = builder_.desc(data_layout(net_.inputs_of(layer))),
                            y = builder_.desc(data_layout(net_.width()));
    const PlanBuilder::Desc h = builder_.desc(state_layout(type_)),
                            c = builder_.desc(state_layout(DataType::f32));
    const PlanBuilder::Desc w = builder_.desc(matrix_layout(net_.inputs_of(layer))),
                            r = builder_.desc(matrix_layout(net_.hidden));
    const PlanBuilder::Desc b = builder_.desc(bias_layout());
    constexpr dnnl_prop_kind_t kInference = dnnl_forward_inference;
    switch (net_.cell) {
      case RnnCell::lstm:
        return engine.dnnl.lstm_forward_primitive_desc_create(result, engine.raw, kInference, direction, x, h,
                                                              c, w, r, nullptr, nullptr, b, y, h, c, 0,
                                                              attributes);
      case RnnCell::gru:
        return engine.dnnl.lbr_gru_forward_primitive_desc_create(result, engine.raw, kInference, direction, x,
                                                                 h, w, r, b, y, h, 0, attributes);
      default:
        const dnnl_alg_kind_t activation = net_.cell == RnnCell::relu ? dnnl_eltwise_relu : dnnl_eltwise_tanh;
        return engine.dnnl.vanilla_rnn_forward_primitive_desc_create(
            result, engine.raw, kInference, activation, direction, x, h, w, r, b, y, h, 0, 0, 0, attributes);
    }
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

  // Copies one part of both directions' weights into [1, direction, gate, unit * `columns`], in oneDNN's
  // order of gates. `last_gate` is where the last one goes.
  void gather(const Tensor& to, int64_t layer, int64_t RnnWeights::* part, int64_t last_gate) const {
    const Tensor space = builder_.external(P::kWeights, Layout::packed(net_.type, {net_.weight_count()}));
    const int64_t size = to.dims().back(), together = net_.cell == RnnCell::gru ? 1 : net_.gates();
    for (int64_t direction = 0; direction < net_.directions; ++direction) {
      const int64_t start = net_.weights(layer * net_.directions + direction).*part;
      for (int64_t gate = 0; gate < net_.gates(); gate += together) {
        const int64_t place = together == 1 && gate + 1 == net_.gates() ? last_gate : place_of(gate);
        const Tensor target = to.sliced(1, direction, 1).sliced(2, place, together);
        builder_.map(target, *space.sliced(0, start + gate * size, together * size).reshaped(target.dims()));
      }
    }
  }

  Tensor matrices(int64_t layer, int64_t RnnWeights::* part, int64_t inputs) const {
    const Tensor rows = builder_.temporary(
        Layout::packed(net_.type, {1, net_.directions, net_.gates(), net_.hidden * inputs}));
    gather(rows, layer, part, net_.gates() - 1);
    return rows.split(3, net_.hidden).permuted({0, 1, 4, 2, 3});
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

  void add_layer(int64_t layer, const Tensor& input, const Tensor& output) const {
    std::vector<PlanBuilder::Source> sources{
        {DNNL_ARG_SRC_LAYER, input},
        {DNNL_ARG_SRC_ITER, initial(P::kHx, layer, type_)},
        {DNNL_ARG_WEIGHTS_LAYER, matrices(layer, &RnnWeights::input, net_.inputs_of(layer))},
        {DNNL_ARG_WEIGHTS_ITER, matrices(layer, &RnnWeights::recurrent, net_.hidden)},
        {DNNL_ARG_BIAS, biases(layer)}};
    std::vector<PlanBuilder::Destination> destinations{{DNNL_ARG_DST_LAYER, output},
                                                       {DNNL_ARG_DST_ITER, final(P::kHy, layer, type_)}};
    if (is_lstm()) {
      sources.push_back({DNNL_ARG_SRC_ITER_C, initial(P::kCx, layer, DataType::f32)});
      destinations.push_back({DNNL_ARG_DST_ITER_C, final(P::kCy, layer, DataType::f32)});
    }
    builder_.primitive(
        "rnn", [&](auto result, auto attributes) { return describe(layer, result, attributes); }, sources,
        destinations);
  }

  PlanBuilder& builder_;
  const RnnProblem& problem_;
  const RnnNetwork& net_;
  const RnnBatch& batch_;
  const DataType type_;
};

}  // namespace

bool rnn_inference_on_device(PlanBuilder& builder, const RnnProblem& problem) {
  const RnnNetwork& network = problem.shape.network;
  // oneDNN's CPU cells turn NaN into numbers.
  if (!builder.engine().is_gpu || !problem.is_uniform || network.is_projected() || network.skips_input)
    return false;
  const DeviceRnn rnn(builder, problem);
  if (!rnn.is_possible()) return false;
  rnn.add();
  return true;
}

}  // namespace zdnn
