// Pooling forward, and the gradient of an average.
#include "providers/cpu/pooling/pooling.hpp"

#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/lane_reduction.hpp"
#include "providers/cpu/common/prefetch.hpp"
#include "providers/cpu/common/thread_scratch.hpp"
#include "providers/cpu/pooling/pooling_rows.hpp"

namespace zdnn {
namespace {

using Cover = PoolingRows::Cover;

// out[i] = the combination of rows[k][i * step] over `count` rows, at least one; up to three in a pass.
template <class T, class Rows, class Step, class Combine>
void combine_rows(T* out, int64_t length, const Rows& rows, int64_t count, Step step, Combine combine) {
  const auto each = [=](auto element) {
#pragma GCC ivdep
    for (int64_t i = 0; i < length; ++i) out[i] = element(i, i * step);
  };
  const T *a = rows(0), *b = rows(count > 1);
  int64_t k = count == 1 ? 1 : 2 + count % 2;
  if (k == 1) {
    each([=](int64_t, int64_t j) { return a[j]; });
  } else if (k == 2) {
    each([=](int64_t, int64_t j) { return combine(a[j], b[j]); });
  } else {
    each([=, c = rows(2)](int64_t, int64_t j) { return combine(combine(a[j], b[j]), c[j]); });
  }
  for (; k < count; k += 2)
    each([=, c = rows(k), d = rows(k + 1)](int64_t i, int64_t j) {
      return combine(combine(out[i], c[j]), d[j]);
    });
}

constexpr std::integral_constant<int64_t, 1> kAdjacent;

// Asks for what lies a page beyond these elements. The hardware's prefetcher loses track between the passes.
template <class T>
void prefetch_beyond(const T* first, int64_t count) {
  prefetch<Cache::first>(first, 4096, count * sizeof(T));
}

// `finish(results, dst row, length, cover)` stores each row.
template <class T, class Combine, class Finish>
void pool(const PoolingRows& rows, int64_t images, KernelArgs args, T identity, Combine combine,
          Finish finish) {
  parallel_for(images * rows.dst_rows(), rows.grain(), [&](int64_t begin, int64_t end, int) {
    const ThreadScratch<T> merged(rows.merged_size()), results(rows.merged_size());
    const ThreadScratch<const T*> sources(
        std::min(rows.src_rows(), rows.window[0].taps * rows.window[1].taps));
    std::fill_n(merged.data(), rows.merged_size(), identity);
    const auto merge = [&](const Cover& cover, int64_t image, int64_t r) {
      const T** const list = sources.data();
      int64_t count = 0;
      rows.for_sources(cover,
                       [&](int64_t offset, int64_t) { list[count++] = args.get<T>(0) + image + offset; });
      T* const out = merged.data() + r * rows.pitch + rows.width.pad * rows.channels;
      if (count == 0) return static_cast<void>(std::fill_n(out, rows.src_length(), identity));
      constexpr int64_t kPiece = 256;
      for (int64_t at = 0; at < rows.src_length(); at += kPiece) {
        const int64_t length = std::min(kPiece, rows.src_length() - at);
        for (int64_t k = std::max<int64_t>(0, count - rows.window[1].stride); k < count; ++k)
          prefetch_beyond(list[k] + at, length);
        combine_rows(out + at, length, [=](int64_t k) { return list[k] + at; }, count, kAdjacent, combine);
      }
    };
    const auto slide = [&](int64_t from, int64_t to, int64_t length, auto step) {
      const auto tap = [&](int64_t k) { return merged.data() + from + k * rows.channels; };
      combine_rows(results.data() + to, length, tap, rows.width.taps, step, combine);
    };
    vectorized([&](auto) {
      const int64_t length = rows.dst_length(), pitch = rows.result_pitch();
      for (int64_t first = begin; first < end; first += rows.block) {
        const int64_t count = std::min(rows.block, end - first);
        rows.for_rows(first, count, merge);
        rows.for_runs(count, slide);
        rows.for_rows(first, count, [&](const Cover& cover, int64_t, int64_t r) {
          prefetch_beyond(args.get<T>(1) + (first + r) * length, std::min<int64_t>(length, 1024));
          finish(results.data() + r * pitch, args.get<T>(1) + (first + r) * length, length, cover);
        });
      }
    });
  });
}

template <class T>
HostKernel average(const PoolingShape& shape, bool counts_padding) {
  const PoolingRows rows(shape);
  return [=, columns = rows.counted_columns<T>(counts_padding)](KernelArgs args) {
    const auto divide = [&](const T* sums, T* __restrict dst, int64_t length, const Cover& cover) {
      const T count = rows.counted_rows(cover, counts_padding), *widths = columns.data();
      for (int64_t i = 0; i < length; ++i) dst[i] = sums[i] / (count * widths[i]);
    };
    pool<T>(rows, shape.images, args, 0, [](T a, T b) { return a + b; }, divide);
  };
}

template <class T>
HostKernel maximum(const PoolingShape& shape, bool propagate_nan) {
  return [=, rows = PoolingRows(shape)](KernelArgs args) {
    constexpr T kLowest = -math::kInfinity<T>;
    const auto keep = [=](const T* maxima, T* __restrict dst, int64_t length, const Cover&) {
      for (int64_t i = 0; i < length; ++i)
        dst[i] = ((maxima[i] == maxima[i]) | propagate_nan) ? maxima[i] : kLowest;
    };
    if (propagate_nan)
      return pool(rows, shape.images, args, kLowest, [](T a, T b) { return larger_or_nan(a, b); }, keep);
    const auto larger = [](T best, T next) { return next > best ? next : best; };
    pool(rows, shape.images, args, kLowest, [=](T a, T b) { return larger(larger(kLowest, a), b); }, keep);
  };
}

// Each src row gathers the dst rows over it, spreads them out to the stride and sums their windows.
template <class T>
class AverageBackward {
 public:
  AverageBackward(const PoolingShape& shape, bool counts_padding)
      : images_(shape.images),
        rows_(shape),
        columns_(rows_.counted_columns<T>(counts_padding)),
        terms_(rows_.src_rows()) {
    for (T& column : columns_) column = 1 / column;
    for (int64_t row = 0; row < rows_.dst_rows(); ++row) {
      const Term term{row * rows_.dst_length(), T(1) / rows_.counted_rows(rows_.covers[row], counts_padding)};
      rows_.for_sources(rows_.covers[row], [&](int64_t offset, int64_t) {
        terms_[offset / rows_.src_length()].push_back(term);
      });
    }
  }

  void operator()(KernelArgs args) const {
    parallel_for(images_ * rows_.src_rows(), rows_.grain(), [&](int64_t begin, int64_t end, int) {
      const int64_t channels = rows_.channels, lead = (rows_.width.taps - 1) * channels;
      const ThreadScratch<T> shares(rows_.dst_length()), spread(lead + rows_.merged_size());
      std::fill_n(spread.data(), lead + rows_.merged_size(), T(0));
      vectorized([&](auto) {
        int64_t image = begin / rows_.src_rows(), row = begin % rows_.src_rows();
        for (int64_t first = begin; first < end; first += rows_.block) {
          const int64_t count = std::min(rows_.block, end - first);
          for (int64_t r = 0; r < count; ++r) {
            gather(args.get<T>(0) + image * rows_.dst_rows() * rows_.dst_length(), terms_[row],
                   shares.data());
            spread_out(shares.data(), spread.data() + lead + r * rows_.pitch);
            if (++row == rows_.src_rows()) row = 0, ++image;
          }
          for (int64_t r = 0; r < count; ++r) {
            const T* const padded = spread.data() + r * rows_.pitch + rows_.width.pad * channels;
            combine_rows(
                args.get<T>(1) + (first + r) * rows_.src_length(), rows_.src_length(),
                [=](int64_t k) { return padded + k * channels; }, rows_.width.taps, kAdjacent,
                [](T a, T b) { return a + b; });
          }
        }
      });
    });
  }

 private:
  struct Term {
    int64_t offset;  // Of a dst row in its image.
    T factor;
  };

  void gather(const T* image, const std::vector<Term>& terms, T* __restrict shares) const {
    const int64_t length = rows_.dst_length();
    if (terms.empty()) std::fill_n(shares, length, T(0));
    for (const Term& term : terms) {
      const T *row = image + term.offset, *columns = columns_.data(), factor = term.factor;
      if (&term == terms.data()) {
        for (int64_t i = 0; i < length; ++i) shares[i] = row[i] * factor * columns[i];
      } else {
        for (int64_t i = 0; i < length; ++i) shares[i] += row[i] * factor * columns[i];
      }
    }
  }

  void spread_out(const T* shares, T* __restrict out) const {
    const int64_t channels = rows_.channels, count = rows_.width.dst, stride = rows_.width.stride;
    if (stride == 1) {
      std::copy_n(shares, count * channels, out);
    } else if (channels == 1) {
      for (int64_t w = 0; w < count; ++w) out[w * stride] = shares[w];
    } else {
      for (int64_t w = 0; w < count; ++w)
        std::copy_n(shares + w * channels, channels, out + w * stride * channels);
    }
  }

  int64_t images_;
  PoolingRows rows_;
  std::vector<T> columns_;
  std::vector<std::vector<Term>> terms_;  // For each src row of an image.
};

}  // namespace

HostKernel pooling_forward_kernel(const PoolingShape& shape, PoolingMode mode, bool propagate_nan,
                                  DataType type) {
  return with_real_type(type, [&](auto zero) {
    using T = decltype(zero);
    return mode == PoolingMode::max ? maximum<T>(shape, propagate_nan)
                                    : average<T>(shape, mode == PoolingMode::average_with_padding);
  });
}

HostKernel average_backward_kernel(const PoolingShape& shape, bool counts_padding, DataType type) {
  return with_real_type(
      type, [&](auto zero) -> HostKernel { return AverageBackward<decltype(zero)>(shape, counts_padding); });
}

}  // namespace zdnn
