#include "providers/cpu/convolution/patch_product.hpp"

#include <cmath>

#include "base/cpu.hpp"
#include "providers/cpu/common/lookahead.hpp"
#include "providers/cpu/common/range_parts.hpp"
#include "providers/cpu/common/thread_scratch.hpp"

namespace zdnn {
namespace {

constexpr int64_t kPackedFloats = 48 * 1024;  // Of b, which stays in L2.
constexpr int64_t kMostDepth = 384, kMostWidth = 512;
constexpr int64_t kMostHeight = 1536;  // Rows of c that one packing of b serves.
constexpr int64_t kBandHeight = 48;    // Rows of a that are gathered at once.

// A piece of a PatchMatrix, indexed as the matrix is.
class Piece {
 public:
  Piece(const PatchMatrix& matrix, void* data, Range rows, Range columns)
      : matrix_(matrix),
        data_(data),
        pixels_(matrix.transposed ? columns : rows),
        features_(matrix.transposed ? rows : columns) {}

  std::optional<Matrix<float>> in_place() const {
    const std::optional<Matrix<float>> found = matrix_.patches.in_place(data_, pixels_, features_);
    return found ? oriented(*found) : found;
  }
  Matrix<float> arranged(float* scratch) const {
    return oriented(matrix_.patches.arrange(scratch, pixels_.size(), features_.size()));
  }
  Matrix<const float> read(float* scratch, bool may_stay_in_place) const {
    std::optional<Matrix<float>> values = may_stay_in_place ? in_place() : std::nullopt;
    if (!values) matrix_.patches.read(data_, pixels_, features_, oriented(values.emplace(arranged(scratch))));
    return {values->data, values->row_stride, values->column_stride};
  }
  std::optional<Lookahead> lookahead(int64_t shares) const {
    const std::optional<Block> run = matrix_.patches.first_run(data_, pixels_, features_);
    return run ? std::optional(Lookahead(*run, shares)) : std::nullopt;
  }
  void write(Matrix<float> values) const {
    matrix_.patches.write(oriented(values), data_, pixels_, features_);
  }

 private:
  Matrix<float> oriented(Matrix<float> values) const {
    return matrix_.transposed ? values.transposed() : values;
  }

  const PatchMatrix& matrix_;
  void* data_;
  Range pixels_, features_;
};

class PatchProduct {
 public:
  PatchProduct(const PatchMatrix& a, const PatchMatrix& b, const PatchMatrix& c, ProductSplit split)
      : a_(a),
        b_(b),
        c_(c),
        split_(split),
        panel_(panel_width<float>()),
        depth_(Cuts({0, ceil_div(a.columns(), split.k)}, kMostDepth, 8).longest()),
        width_(
            std::min({kPackedFloats / depth_ / panel_ * panel_, kMostWidth, round_up(c.columns(), panel_)})) {
  }

  void operator()(KernelArgs args) const {
    parallel_for(split_.m * split_.n * split_.k, 1, [&](int64_t begin, int64_t end, int) {
      const Scratch scratch(*this);
      for (int64_t part = begin; part < end; ++part) {
        const int64_t k_part = part / split_.m / split_.n;
        const Range depth = Cuts::into({0, a_.columns()}, split_.k, 1)[k_part];
        const Cuts heights(Cuts::into({0, c_.rows()}, split_.m, 1)[part % split_.m], kMostHeight, 6);
        const Cuts widths(Cuts::into({0, c_.columns()}, split_.n, panel_)[part / split_.m % split_.n], width_,
                          panel_);
        const Data data{args.get<void>(0), args.get<void>(1),
                        args.get<float>(2) + k_part * c_.rows() * c_.columns()};
        for (int64_t i = 0; i < heights.count(); ++i) {
          for (int64_t j = 0; j < widths.count(); ++j)
            multiply(data, heights[i], widths[j], widths[(j + 1) % widths.count()], depth, scratch);
        }
      }
    });
  }

 private:
  struct Data {
    void *a, *b, *c;
  };

  struct Scratch {
    explicit Scratch(const PatchProduct& p)
        : panels(p.depth_ * p.width_),
          gathered(Patches::scratch_size(p.depth_, std::max(p.width_, kBandHeight))),
          sums(Patches::scratch_size(std::min(p.c_.rows(), kMostHeight), p.width_)) {}

    ThreadScratch<float> panels, gathered, sums;
  };

  void multiply(const Data& data, Range rows, Range columns, Range next_columns, Range depth,
                const Scratch& scratch) const {
    const Piece c(c_, data.c, rows, columns);
    // Sums that end in a part of a vector are quicker to add up in scratch, where it can be whole.
    const Cuts depths(depth, depth_, 8), bands(rows, kBandHeight, 6);
    const bool ragged = columns.size() % (panel_ / 2) != 0 && depths.count() > 1;
    const std::optional<Matrix<float>> in_place = ragged ? std::nullopt : c.in_place();
    const Matrix<float> sums = in_place ? *in_place : c.arranged(scratch.sums.data());
    const int64_t n = in_place ? columns.size() : round_up(columns.size(), panel_ / 2);

    for (int64_t p = 0; p < depths.count(); ++p) {
      const Range k = depths[p];
      pack_panels(k.size(), columns.size(), Piece(b_, data.b, k, columns).read(scratch.gathered.data(), true),
                  scratch.panels.data());
      const bool is_last = p + 1 == depths.count();
      std::optional<Lookahead> next_b;
      if (waits_for_b_) {
        next_b = Piece(b_, data.b, depths[is_last ? 0 : p + 1], is_last ? next_columns : columns)
                     .lookahead(lookahead_shares(rows.size(), n, k.size()));
      }
      for (int64_t i = 0; i < bands.count(); ++i) {
        const Range band = bands[i];
        const Matrix<const float> a =
            Piece(a_, data.a, band, k).read(scratch.gathered.data(), a_.has_contiguous_rows());
        // Finished bands are written at once, so with a single depth they can all use the same rows.
        const Matrix<float> band_sums =
            sums.at(in_place || depths.count() > 1 ? band.begin - rows.begin : 0, 0);
        multiply_panels(band.size(), n, k.size(), a, scratch.panels.data(), band_sums, p > 0,
                        next_b ? &*next_b : nullptr);
        if (!in_place && is_last) Piece(c_, data.c, band, columns).write(band_sums);
      }
    }
  }

  PatchMatrix a_, b_, c_;
  ProductSplit split_;
  int64_t panel_, depth_, width_;
  // Packing waits for memory if b outgrows the caches, and few rows share each packing.
  bool waits_for_b_ = b_.rows() * b_.columns() > 1 << 20 && c_.rows() <= 256 * split_.m;
};

}  // namespace

ProductSplit split_product(int64_t m, int64_t n, int64_t k, bool may_split_k) {
  constexpr double kCyclesToWakeThreads = 4000;
  const int64_t panel = panel_width<float>(), threads = thread_count();
  const auto cycles = [&](const ProductSplit& split) {
    const double rows = ceil_div(m, split.m), columns = round_up(ceil_div(n, split.n), panel),
                 depth = ceil_div(k, split.k);
    const double packing = 0.6 * columns * depth * std::ceil(rows / kMostHeight),
                 reading = 0.3 * rows * depth;
    const double summing = split.k > 1 ? 2 * rows * columns : 0;
    return rows * columns * depth / panel + packing + reading + summing +
           (split.m * split.n * split.k > 1) * kCyclesToWakeThreads;
  };
  ProductSplit best;
  for (int64_t in_k = 1; in_k <= (may_split_k ? std::min(threads, k) : 1); ++in_k) {
    for (int64_t in_n = 1; in_n <= std::min(threads / in_k, ceil_div(n, panel)); ++in_n) {
      const ProductSplit split{std::min(threads / in_k / in_n, m), in_n, in_k};
      if (cycles(split) < cycles(best)) best = split;
    }
  }
  return best;
}

HostKernel patch_product_kernel(const PatchMatrix& a, const PatchMatrix& b, const PatchMatrix& c,
                                ProductSplit split) {
  return PatchProduct(a, b, c, split);
}

}  // namespace zdnn
