// The sliding window of a convolution or a pooling, always over three spatial axes.
#pragma once

#include <algorithm>
#include <array>

#include "base/layout.hpp"

namespace zdnn {

struct Range {
  int64_t begin, end;

  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
  // An empty result still lies within the limits.
  Range within(Range limits) const {
    const int64_t first = std::clamp(begin, limits.begin, limits.end);
    return {first, std::clamp(end, first, limits.end)};
  }
};

struct WindowAxis {
  int64_t src = 1, dst = 1, taps = 1, stride = 1, dilation = 1, pad = 0;
  int64_t pad_after = 0;  // Only `taps_inside_padding` needs it.

  // May lie in the padding.
  int64_t source(int64_t position, int64_t tap) const { return position * stride - pad + tap * dilation; }
  // The taps of a dst position, and the dst positions of a tap, that fall inside src.
  Range taps_inside(int64_t position) const { return inside(source(position, 0), dilation, taps); }
  Range positions_inside(int64_t tap) const { return inside(source(0, tap), stride, dst); }
  // The dst positions whose windows span any of these src positions.
  Range positions_over(Range part) const {
    return {ceil_div(std::max<int64_t>(part.begin + pad - (taps - 1) * dilation, 0), stride),
            std::min(dst, ceil_div(part.end + pad, stride))};
  }
  // The taps of a dst position that fall inside src or its padding.
  int64_t taps_inside_padding(int64_t position) const {
    return std::clamp<int64_t>(ceil_div(src + pad_after - source(position, 0), dilation), 0, taps);
  }

 private:
  Range inside(int64_t first, int64_t step, int64_t count) const {
    return {ceil_div(std::max<int64_t>(-first, 0), step),
            std::min(count, ceil_div(std::max<int64_t>(src - first, 0), step))};
  }
};

// Depth, height, width. A window with fewer axes has the leading ones of size 1.
struct Window : std::array<WindowAxis, 3> {
  // Every argument holds the spatial axes only.
  Window(const Dims& src, const Dims& dst, const Dims& taps, const Dims& strides, const Dims& dilations,
         const Dims& pads) {
    for (int i = 0; i < src.size(); ++i) {
      (*this)[3 - src.size() + i] = {src[i], dst[i], taps[i], strides[i], dilations[i], pads[i]};
    }
  }

  // product(&WindowAxis::taps) is the window's size.
  int64_t product(int64_t WindowAxis::* size) const { return at(0).*size * at(1).*size * at(2).*size; }
};

}  // namespace zdnn
