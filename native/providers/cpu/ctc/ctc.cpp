// The forward and backward variables are logarithms held in double, since they grow with the sequence. Only
// their differences go through exp and log in the scores' type.
#include "providers/cpu/ctc/ctc.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/simd/math.hpp"
#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/row_reduction.hpp"

namespace zdnn {
namespace {

constexpr double kNever = -math::kInfinity<double>;
// A larger trellis is kept only at checkpoints, and computed again between them.
constexpr int64_t kTrellisBudget = 1 << 18;

template <class T>
double log_sum(double a, double b, double c) {
  const double high = math::max_or_nan(a, b), low = math::min_or_nan(a, b), top = math::max_or_nan(high, c);
  const double base = top == kNever ? 0 : top;
  return top + math::log1p(math::exp(T(low - base)) + math::exp(T(math::min_or_nan(high, c) - base)));
}

bool is_feasible(const int* labels, int count, int steps) {
  int64_t needed = count;
  for (int i = 1; i < count; ++i) needed += labels[i] == labels[i - 1];  // A blank must part equal labels.
  return needed <= steps;
}

// One sequence. Its states are the labels with a blank around each. A row of the trellis has two unreachable
// states on either side.
template <class T>
class Trellis {
 public:
  Trellis(const CtcKernel& ctc, const T* scores, int steps, const int* labels, int count, bool keep)
      : ctc_(ctc),
        scores_(scores),
        steps_(steps),
        states_(2 * int64_t{count} + 1),
        pitch_(states_ + 4),
        block_(keep ? std::min<int64_t>(steps, std::max<int64_t>(kTrellisBudget / pitch_, std::sqrt(steps)))
                    : 1),
        symbols_(states_),
        skips_(states_ + 2, kNever),
        normalizers_(steps),
        rows_((block_ + 1) * pitch_, kNever),
        emitted_(block_ * states_),
        checkpoints_(keep ? ceil_div(steps, block_) * pitch_ : 0) {
    for (int i = 0; i < count; ++i) {
      symbols_[2 * i + 1] = labels[i];
      if (i > 0 && labels[i] != labels[i - 1]) skips_[2 * i + 1] = 0;
    }
  }

  // log P(labels)
  double forward() {
    if (ctc_.softmax) vectorized([&](auto) { find_normalizers(); });
    row(0)[0] = 0;
    int64_t count = 0;
    for (int64_t first = 0; first < steps_; first += block_) {
      if (first > 0) std::copy_n(row(count), states_, row(0));
      if (!checkpoints_.empty()) std::copy_n(row(0), states_, &checkpoints_[first / block_ * pitch_]);
      count = advance(first);
    }
    return log_sum<double>(row(count)[states_ - 1], row(count)[states_ - 2], kNever);
  }

  void backward(double likelihood, T* gradients) {
    // `later` is the backward variable of the next step, with that step's emission.
    std::vector<double> later(states_ + 2, kNever), current = later;
    std::vector<T> shares(states_);
    later[states_ - 1] = 0;
    const double total = likelihood == kNever ? 0 : likelihood;
    for (int64_t t = steps_ - 1; t >= 0; --t) {
      const int64_t place = t % block_;
      if (place == block_ - 1 && t < steps_ - 1) {
        std::copy_n(&checkpoints_[t / block_ * pitch_], states_, row(0));
        advance(t - place);
      }
      vectorized([&](auto) {
        const double *next = later.data(), *skips = skips_.data(), *forward = row(place + 1);
        const double* emitted = &emitted_[place * states_];
#pragma omp simd
        for (int64_t s = 0; s < states_; ++s) {
          const double rest = log_sum<T>(next[s], next[s + 1], next[s + 2] + skips[s + 2]);
          shares[s] = math::exp(T(forward[s] + rest - total));
          current[s] = rest + emitted[s];
        }
        write_gradient(t, shares.data(), gradients + t * ctc_.gradients.strides[0]);
      });
      later.swap(current);
    }
  }

 private:
  double* row(int64_t place) { return &rows_[place * pitch_ + 2]; }
  const T* scores(int64_t t) const { return scores_ + t * ctc_.scores.strides[0]; }

  void find_normalizers() {
    const int64_t count = ctc_.scores.dims[2];
    for (int64_t t = 0; t < steps_; ++t) {
      const T* x = scores(t);
      const auto score = [&](int64_t k) { return std::array{x[k]}; };
      const T top =
          fold_row<T, 1>(count, -math::kInfinity<T>, score, [](T a, T b) { return a > b ? a : b; })[0];
      const double sum =
          sum_row<T, 1>(count, [&](int64_t k) { return std::array{math::exp(x[k] - top)}; })[0];
      normalizers_[t] = {top, math::log(T(sum))};
    }
  }

  // From row 0, which precedes step `first`, through one block. Gives the number of steps taken.
  int64_t advance(int64_t first) {
    const int64_t count = std::min(block_, steps_ - first);
    vectorized([&](auto) {
      for (int64_t i = 0; i < count; ++i) {
        double *emitted = &emitted_[i * states_], *to = row(i + 1);
        const double *from = row(i), *skips = skips_.data();
        emit(first + i, emitted);
#pragma omp simd
        for (int64_t s = 0; s < states_; ++s)
          to[s] = log_sum<T>(from[s], from[s - 1], from[s - 2] + skips[s]) + emitted[s];
      }
    });
    return count;
  }

  // The log-probability of each state's symbol.
  void emit(int64_t t, double* emitted) const {
    const T* x = scores(t);
    const double normalizer = double{normalizers_[t].top} + normalizers_[t].log_sum;
    for (int64_t s = 0; s < states_; ++s) emitted[s] = x[symbols_[s]] - normalizer;
    if (ctc_.softmax) return;
    for (int64_t s = 0; s < states_; ++s) emitted[s] = math::log(T(emitted[s]));
  }

  // `shares` are the probabilities that the path is in each state at step t.
  void write_gradient(int64_t t, T* shares, T* gradient) const {
    const T* x = scores(t);
    const int64_t count = ctc_.scores.dims[2];
    if (ctc_.softmax) {
      const auto [top, log_sum] = normalizers_[t];
      for (int64_t k = 0; k < count; ++k) gradient[k] = math::exp(x[k] - top - log_sum);
    } else {
      std::fill_n(gradient, count, T(0));
      for (int64_t s = 0; s < states_; ++s) shares[s] = shares[s] == 0 ? 0 : shares[s] / x[symbols_[s]];
    }
    gradient[0] -= sum_row<T, 1>(states_ / 2 + 1, [&](int64_t i) { return std::array{shares[2 * i]}; })[0];
    for (int64_t s = 1; s < states_; s += 2) gradient[symbols_[s]] -= shares[s];
  }

  struct Normalizer {
    T top, log_sum;
  };

  const CtcKernel& ctc_;
  const T* scores_;
  const int64_t steps_, states_, pitch_, block_;
  std::vector<int> symbols_;
  std::vector<double> skips_;  // 0 if a path may come from two states before, or else kNever.
  std::vector<Normalizer> normalizers_;
  std::vector<double> rows_, emitted_, checkpoints_;
};

struct Sequence {
  const int* labels;
  int count, steps;
  bool feasible;
};

std::vector<Sequence> sequences_of(int64_t batch, const int* labels, const int* label_lengths,
                                   const int* input_lengths) {
  std::vector<Sequence> sequences;
  for (int64_t n = 0; n < batch; labels += label_lengths[n++]) {
    const int count = label_lengths[n], steps = input_lengths[n];
    sequences.push_back({labels, count, steps, steps > 0 && is_feasible(labels, count, steps)});
  }
  return sequences;
}

template <class T>
T sequence_cost(const CtcKernel& ctc, const Sequence& sequence, const T* scores, T* gradients,
                bool zero_rest) {
  for (int64_t t = sequence.feasible ? sequence.steps : 0; gradients && zero_rest && t < ctc.scores.dims[0];
       ++t) {
    std::fill_n(gradients + t * ctc.gradients.strides[0], ctc.scores.dims[2], T(0));
  }
  if (!sequence.feasible) return 0;
  Trellis<T> trellis(ctc, scores, sequence.steps, sequence.labels, sequence.count, gradients);
  const double likelihood = trellis.forward();
  if (gradients) trellis.backward(likelihood, gradients);
  return -likelihood;
}

}  // namespace

HostKernel ctc_kernel(const CtcKernel& ctc) {
  return real_kernel(ctc.scores.type, [ctc](auto zero, KernelArgs args) {
    using T = decltype(zero);
    const int64_t batch = ctc.scores.dims[1];
    const auto sequences = sequences_of(batch, args.get<int>(1), args.get<int>(2), args.get<int>(3));
    const auto is_infeasible = [](const Sequence& sequence) { return !sequence.feasible; };
    const bool zero_rest =
        ctc.zero_infeasible && std::any_of(sequences.begin(), sequences.end(), is_infeasible);
    // Sequences differ in length, so each thread takes the next one that is free.
    std::atomic<int64_t> next = 0;
    parallel_for(
        batch, grain_for(ctc.scores.dims[0] * (64 + ctc.scores.dims[2])), [&](int64_t, int64_t, int) {
          for (int64_t n = next++; n < batch; n = next++) {
            const T* scores = args.get<T>(0) + n * ctc.scores.strides[1];
            T* gradients = ctc.gradients.rank() ? args.get<T>(5) + n * ctc.gradients.strides[1] : nullptr;
            args.get<T>(4)[n] = sequence_cost(ctc, sequences[n], scores, gradients, zero_rest);
          }
        });
  });
}

}  // namespace zdnn
