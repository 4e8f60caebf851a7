#include "ops/dropout.hpp"
#include "ops/rnn_reserve.hpp"
#include "providers/cpu/common/optional_operands.hpp"
#include "providers/cpu/provider.hpp"
#include "providers/cpu/rnn/rnn.hpp"

namespace zdnn {
namespace {

using P = RnnProblem;

class RnnLowering {
 public:
  RnnLowering(const RnnProblem& problem, PlanBuilder& builder)
      : problem_(problem),
        shape_(problem.shape),
        net_(shape_.network),
        builder_(builder),
        reserve_size_(net_, shape_.batch.rows),
        weights_(builder.external(P::kWeights, Layout::packed(net_.type, {net_.weight_count()}))),
        computed_weights_(weights_.layout.compact(scalar_type(net_.type))) {}

  void forward(bool training) {
    const Tensor draw =
        problem_.has(P::kDropoutStates) ? dropout_draw(builder_, P::kDropoutStates) : Tensor();
    add("rnn", rnn_forward_kernel(shape_, training),
        writes(training ? reserve(0, reserve_size_.forward_bytes) : Tensor()),
        reads(builder_.as(weights_, computed_weights_)),
        {reads(data(P::kSrc, net_.inputs)), reads(h(P::kHx)), reads(c(P::kCx)),
         writes(data(P::kDst, net_.width())), writes(h(P::kHy)), writes(c(P::kCy)), reads(draw)});
  }

  void backward_data() {
    add("rnn backward data", rnn_backward_data_kernel(shape_), reads(reserve(0, reserve_size_.forward_bytes)),
        reads(builder_.as(weights_, computed_weights_)),
        {reads(data(P::kSrc, net_.width())), reads(h(P::kHx)), reads(c(P::kCx)), reads(h(P::kDhy)),
         reads(c(P::kDcy)), writes(data(P::kDst, net_.inputs)), writes(h(P::kHy)), writes(c(P::kCy)),
         writes(reserve(reserve_size_.forward_bytes, reserve_size_.bytes))});
  }

  void backward_weights() {
    if (problem_.overwrites) builder_.map(weights_, 0.0);
    const Tensor totals = builder_.as(weights_, computed_weights_);
    add("rnn backward weights", rnn_backward_weights_kernel(shape_), reads(reserve(0, reserve_size_.bytes)),
        updates(totals), {reads(data(P::kSrc, net_.inputs)), reads(h(P::kHx))});
    if (!totals.same_view(weights_)) builder_.map(weights_, totals);
  }

 private:
  Tensor optional(P::Slot slot, const Layout& layout) {
    return problem_.has(slot) ? builder_.external(slot, layout) : Tensor();
  }
  Tensor h(P::Slot slot) { return optional(slot, shape_.states(net_.outputs)); }
  Tensor c(P::Slot slot) { return optional(slot, shape_.states(net_.hidden)); }
  Tensor data(P::Slot slot, int64_t width) {
    return builder_.external(slot, Layout::packed(net_.type, {shape_.batch.rows, width}));
  }
  Tensor reserve(int64_t begin, int64_t end) {
    return builder_.external(P::kReserve, bytes_layout(end)).sliced(0, begin, end - begin);
  }

  void add(const char* name, const RnnKernel& kernel, const Use& reserve, const Use& weights,
           std::vector<Use> operands) {
    const Tensor settings = builder_.by_value(P::kSettings, bytes_layout(sizeof(RnnSettings)));
    const Tensor lengths =
        builder_.by_value(P::kLengths, Layout::packed(DataType::s32, {shape_.batch.sequences}));
    const Tensor scratch = builder_.temporary(bytes_layout(kernel.scratch_bytes));
    operands.insert(operands.begin(), {reads(settings), reads(lengths), writes(scratch), reserve, weights});
    kernel_with_optional_operands(builder_, name, operands, kernel.run);
  }

  const RnnProblem& problem_;
  const RnnShape& shape_;
  const RnnNetwork& net_;
  PlanBuilder& builder_;
  const RnnReserveLayout reserve_size_;
  const Tensor weights_;
  const Layout computed_weights_;
};

Answer<> take_network(PlanBuilder& builder, const RnnProblem& problem) {
  RnnLowering lowering(problem, builder);
  switch (problem.pass) {
    case P::backward_data: lowering.backward_data(); break;
    case P::backward_weights: lowering.backward_weights(); break;
    default: lowering.forward(problem.pass == P::training);
  }
  return Done{};
}

Answer<int64_t> reserve_bytes(PlanBuilder&, const RnnReserveBytes& question) {
  return RnnReserveLayout(question.network, question.rows).bytes;
}

}  // namespace

void cpu::serve_rnn(Provider& provider) {
  provider.add(take_network);
  provider.add(reserve_bytes);
}

}  // namespace zdnn
