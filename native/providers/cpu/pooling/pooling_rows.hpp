// What the pooling kernels share. A window is separable: the src rows under a dst row are merged into one,
// and then the taps along that. Merged rows are padded and lie end to end, so that one loop serves many.
#pragma once

#include <vector>

#include "providers/cpu/pooling/pooling.hpp"

namespace zdnn {

class PoolingRows {
 public:
  // The part of src under one dst row of an image.
  struct Cover {
    int64_t origin;      // Of the window's first row, which may lie in the padding; in rows.
    Range planes, rows;  // The taps that fall inside src.
    int64_t padded;      // How many rows fall inside src or its padding.
  };

  explicit PoolingRows(const PoolingShape& shape)
      : window(shape.window), channels(shape.channels), width(window[2]) {
    for (int64_t d = 0; d < window[0].dst; ++d) {
      for (int64_t h = 0; h < window[1].dst; ++h) {
        covers.push_back({window[0].source(d, 0) * window[1].src + window[1].source(h, 0),
                          window[0].taps_inside(d), window[1].taps_inside(h),
                          window[0].taps_inside_padding(d) * window[1].taps_inside_padding(h)});
      }
    }
    if (width.dst == 1) width.stride = 1;
    const int64_t reach = std::max((width.dst - 1) * width.stride + width.taps, width.pad + width.src);
    pitch = round_up(reach, width.stride) * channels;
    block = 1 + 2048 / pitch;
  }

  int64_t src_length() const { return width.src * channels; }
  int64_t dst_length() const { return width.dst * channels; }
  int64_t src_rows() const { return window[0].src * window[1].src; }
  int64_t dst_rows() const { return covers.size(); }
  // Of a block of merged rows, with what the last one's surplus windows read.
  int64_t merged_size() const { return block * pitch + (width.taps + 1) * channels; }
  int64_t grain() const { return 1 + 16384 / (1 + dst_length() * window.product(&WindowAxis::taps) / 4); }

  // Calls `body(cover, offset of its image in src, r)` for the dst rows `first + r`, counted over all images.
  template <class Body>
  void for_rows(int64_t first, int64_t count, const Body& body) const {
    int64_t image = first / dst_rows(), row = first % dst_rows();
    for (int64_t r = 0; r < count; ++r) {
      body(covers[row], image * src_rows() * src_length(), r);
      if (++row == dst_rows()) row = 0, ++image;
    }
  }

  // Calls `body(offset in the image, first tap)` for each src row under a dst row, in order.
  template <class Body>
  void for_sources(const Cover& cover, const Body& body) const {
    for (int64_t kd = cover.planes.begin; kd < cover.planes.end; ++kd) {
      for (int64_t kh = cover.rows.begin; kh < cover.rows.end; ++kh)
        body((cover.origin + kd * window[1].src + kh) * src_length(),
             (kd * window[1].taps + kh) * width.taps);
    }
  }

  // Covers the windows of `count` merged rows with calls of `body(merged offset, result offset, windows,
  // step)`. Results lie `result_pitch()` apart; a constant step comes as a type, so that loops vectorise.
  template <class Body>
  void for_runs(int64_t count, const Body& body) const {
    constexpr std::integral_constant<int64_t, 1> one;
    if (channels == 1 && width.stride == 2)
      return body(0, 0, count * pitch / 2, std::integral_constant<int64_t, 2>());
    if (channels == 1 && width.stride > 2) return body(0, 0, count * result_pitch(), width.stride);
    const bool flat = width.stride == 1;
    const int64_t runs = flat ? 1 : count * result_pitch() / channels;
    for (int64_t run = 0; run < runs; ++run)
      body(run * width.stride * channels, run * channels, flat ? count * pitch : channels, one);
  }
  int64_t result_pitch() const { return pitch / width.stride; }

  // An average's divisor is the product of these two.
  int64_t counted_rows(const Cover& cover, bool counts_padding) const {
    return std::max<int64_t>(counts_padding ? cover.padded : cover.planes.size() * cover.rows.size(), 1);
  }
  template <class T>
  std::vector<T> counted_columns(bool counts_padding) const {
    std::vector<T> counts;  // For each element of a dst row.
    for (int64_t w = 0; w < width.dst; ++w) {
      const int64_t count = counts_padding ? width.taps_inside_padding(w) : width.taps_inside(w).size();
      counts.insert(counts.end(), channels, std::max<int64_t>(count, 1));
    }
    return counts;
  }

  Window window;
  int64_t channels;
  WindowAxis width;
  std::vector<Cover> covers;
  int64_t pitch;  // Of merged rows, in elements.
  int64_t block;  // How many of them are worked on together.
};

}  // namespace zdnn
