// The heads of cuDNN's legacy attention layer, as attention whose mask is each query's window of keys.
#include <cstddef>

#include "ops/dropout.hpp"
#include "ops/matmul.hpp"
#include "ops/reduction.hpp"
#include "providers/gpu/attention/takers.hpp"

namespace zdnn::gpu {
namespace {

Tensor field(const Tensor& bytes, DataType type, size_t offset) {
  return bytes.reinterpreted(Layout::packed(type, {1, 1, 1, 1}), offset);
}

// Lowers one call. Each beam of queries becomes a batch of the scores.
class HeadsLowering {
 public:
  HeadsLowering(PlanBuilder& builder, const Heads& heads)
      : builder_(builder),
        heads_(heads),
        shape_(heads.shape),
        type_(heads.output.type()),
        dims_{shape_.batch * shape_.query_beams, shape_.heads, shape_.query_steps, shape_.key_steps},
        key_batches_(shape_.batch * shape_.key_beams),
        scale_(real({1, 1, 1, 1}, field(heads.settings, DataType::f64, offsetof(HeadsSettings, scale)))) {
    find_windows();
    queries_.data =
        real(of_queries(heads.queries).dims(), select(begins_ < ends_, of_queries(heads.queries), 0.0));
    read_keys_and_values();
    if (!heads.dropout) return;
    const Tensor probability = field(heads.dropout, DataType::f64, offsetof(DropoutDraw, probability));
    probability_ = real({1, 1, 1, 1}, probability);
    kept_factor_ = real({1, 1, 1, 1}, select(probability < 1.0, Expr(1.0) / (Expr(1.0) - probability), 0.0));
  }

  void forward() { attend_into(of_queries(heads_.output), values_); }

  void backward() {
    // The layer keeps no statistics, so the softmax runs again. One feature of the values is enough for that.
    const Tensor unused = builder_.temporary(Layout::packed(type_, dims_.with(3, 1)));
    const RowStatistics rows = attend_into(unused, {values_.data.sliced(3, 0, 1)});
    const Tensor maximum = guarded_statistics(builder_, rows.maximum);

    const Rows d_output{of_queries(heads_.output)};
    Scores scores(builder_, dims_, true);
    const Expr weights = rows.normalised(apply(Op::exp, masked_scores(scores) - maximum));
    const Expr kept = dropout_factors(scores);
    const Expr d_weights = scores.product(d_output, values_) * kept;
    // The mean equals the output times its gradient, but that would be rounded in another way, and leave a
    // remainder where one key has all the weight.
    using Kind = ScoreTotal::Reduction;
    const Tensor mean_slopes = builder_.temporary(maximum.layout);
    add_up(scores, {ScoreTotal::of_values(Kind::broadcast, d_weights * weights, mean_slopes)});
    const Expr slopes = (d_weights - mean_slopes) * weights * scale_;
    const Tensor d_keys = of_keys(heads_.gradients[1]), d_values = of_keys(heads_.gradients[2]);
    const Tensor d_keys_by_beam = by_beam(d_keys), d_values_by_beam = by_beam(d_values);
    add_up(scores, {{Kind::over_keys, slopes, keys_, of_queries(heads_.gradients[0])},
                    {Kind::over_queries, slopes, queries_, d_keys_by_beam},
                    {Kind::over_queries, weights * kept, d_output, d_values_by_beam}});
    if (key_batches_ == dims_[0]) return;
    reduce(builder_, {Reduction::sum}, d_keys_by_beam.split(0, key_batches_), d_keys.with_unit_axis(1));
    reduce(builder_, {Reduction::sum}, d_values_by_beam.split(0, key_batches_), d_values.with_unit_axis(1));
  }

 private:
  Tensor real(const Dims& dims, const Expr& value) const {
    return builder_.computed(Layout::packed(type_, dims), value);
  }

  // A packed tensor as [batch, head, token, feature].
  Tensor as_rows(const Tensor& packed, int64_t batches, int64_t tokens) const {
    const int64_t features = packed.layout.count() / (batches * tokens * shape_.heads);
    return packed.reshaped({batches, tokens, shape_.heads, features})->transposed(1, 2);
  }
  Tensor of_queries(const Tensor& packed) const { return as_rows(packed, dims_[0], dims_[2]); }
  Tensor of_keys(const Tensor& packed) const { return as_rows(packed, key_batches_, dims_[3]); }

  Tensor by_beam(const Tensor& gradient) const {
    return key_batches_ == dims_[0]
               ? gradient
               : builder_.temporary(Layout::packed(type_, gradient.dims().with(0, dims_[0])));
  }

  // An empty window begins at the keys' end and ends at 0, so it adds nothing to a union of windows.
  void find_windows() {
    const Tensor key_lengths =
        repeated(builder_, *heads_.key_lengths.reshaped({key_batches_, 1, 1, 1}), 0, dims_[0]);
    const Expr step =
        Expr::index(2) + field(heads_.settings, DataType::s32, offsetof(HeadsSettings, first_step));
    const Expr begin = *heads_.window_begins.reshaped({1, 1, dims_[2], 1});
    const Expr end = min(*heads_.window_ends.reshaped({1, 1, dims_[2], 1}), key_lengths);
    const Expr sees =
        apply(Op::logical_and, step < *heads_.query_lengths.reshaped({dims_[0], 1, 1, 1}), begin < end);
    const Layout layout = Layout::packed(type_, {dims_[0], 1, dims_[2], 1});
    begins_ = builder_.temporary(layout), ends_ = builder_.temporary(layout);
    builder_.map_all({{begins_, select(sees, begin, double(dims_[3]))}, {ends_, select(sees, end, 0.0)}});
  }

  // Keys before the first window and after the last may hold NaN, as those that a decoder has not reached do.
  void read_keys_and_values() {
    const auto extreme = [&](Reduction::Kind kind, const Tensor& windows) {
      const Tensor result = builder_.temporary(Layout::packed(type_, {key_batches_, 1, 1, 1}));
      reduce(builder_, {kind}, *windows.reshaped({key_batches_, 1, 1, windows.layout.count() / key_batches_}),
             result);
      return result;
    };
    const Tensor begin = extreme(Reduction::min, begins_), end = extreme(Reduction::max, ends_);
    const Expr is_seen = apply(Op::logical_and, Expr::index(2) >= begin, Expr::index(2) < end);
    keys_.data = real(of_keys(heads_.keys).dims(), select(is_seen, of_keys(heads_.keys), 0.0));
    values_.data = real(of_keys(heads_.values).dims(), select(is_seen, of_keys(heads_.values), 0.0));
  }

  Expr masked_scores(Scores& scores) const {
    const Expr is_seen = apply(Op::logical_and, Expr::index(3) >= begins_, Expr::index(3) < ends_);
    return select(is_seen, scores.product(queries_, keys_) * scale_, kMaskedScore);
  }

  // The draw's stream gives the CPU's random values, of which a uniform tensor keeps the high 24 bits.
  Expr dropout_factors(Scores& scores) const {
    if (!heads_.dropout) return 1.0;
    const RandomTensor uniform{{Distribution::uniform, 0, 1},
                               0,
                               field(heads_.dropout, DataType::s64, offsetof(DropoutDraw, stream.seed)),
                               field(heads_.dropout, DataType::s64, offsetof(DropoutDraw, stream.number))};
    return select(scores.random(uniform) >= probability_, kept_factor_, 0.0);
  }

  RowStatistics attend_into(const Tensor& output, const Rows& values) const {
    Scores scores(builder_, dims_, true);
    const Expr masked = masked_scores(scores);
    const Expr weights = heads_.dropout ? Expr::result() * dropout_factors(scores) : Expr::result();
    return attend(scores, {masked, weights, {}, values}, output);
  }

  PlanBuilder& builder_;
  const Heads& heads_;
  const HeadsShape shape_;
  const DataType type_;
  const Dims dims_;
  const int64_t key_batches_;
  const Tensor scale_;
  Tensor begins_, ends_;  // The first key and the end of each query's window.
  Tensor probability_, kept_factor_;
  Rows queries_, keys_, values_;
};

}  // namespace

Answer<> take_heads(PlanBuilder& builder, const Heads& heads) {
  if (heads.shape.key_steps > 1 << 24) return Declined{"a float cannot count its keys"};
  HeadsLowering lowering(builder, heads);
  heads.gradients.empty() ? lowering.forward() : lowering.backward();
  return Done{};
}

}  // namespace zdnn::gpu
