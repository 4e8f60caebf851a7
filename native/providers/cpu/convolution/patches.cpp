#include "providers/cpu/convolution/patches.hpp"

#include <utility>

namespace zdnn {

Patches::Patches(const Layout& images)
    : Patches(images, {images.dims[2], images.dims[2]}, {images.dims[3], images.dims[3]}) {}

Patches::Patches(const Layout& images, const WindowAxis& height, const WindowAxis& width)
    : type_(images.type),
      batch_(images.dims[0]),
      channels_(images.dims[1]),
      height_(height),
      width_(width),
      image_stride_(images.strides[0]),
      channel_stride_(images.strides[1]),
      y_stride_(images.strides[2]),
      x_stride_(images.strides[3]),
      channels_last_(channels_ > 1 && channel_stride_ == 1) {
  if (!is_pointwise()) return;
  // Rows that continue each other become one long row.
  y_stride_ *= std::exchange(height_.stride, 1);
  x_stride_ *= std::exchange(width_.stride, 1);
  const auto join = [this](int64_t& count, int64_t stride) {
    if (width_.dst == 1) x_stride_ = stride;
    if (count > 1 && stride != width_.dst * x_stride_) return false;
    width_.dst *= std::exchange(count, 1);
    return true;
  };
  if (join(height_.dst, y_stride_)) join(batch_, image_stride_);
  height_.src = height_.dst;
  width_.src = width_.dst;
}

bool Patches::is_pointwise() const {
  return taps() == 1 && height_.pad == 0 && width_.pad == 0 &&
         height_.positions_inside(0).end == height_.dst && width_.positions_inside(0).end == width_.dst;
}

Patches::Run Patches::run_at(int64_t pixel, int64_t end) const {
  const int64_t row = pixel / width_.dst, x = pixel % width_.dst;
  return {row / height_.dst, row % height_.dst, {x, std::min(width_.dst, x + end - pixel)}};
}

Block Patches::block(const void* data, int64_t image, int64_t channel, int64_t y, int64_t x, int64_t pixels,
                     int64_t channels) const {
  const int64_t offset = image * image_stride_ + channel * channel_stride_ + y * y_stride_ + x * x_stride_;
  void* first = static_cast<char*>(const_cast<void*>(data)) + offset * size_of(type_);
  const int64_t pixel_stride = x_stride_ * width_.stride;
  if (channels_last_) return {type_, first, pixels, channels, pixel_stride, 1};
  return {type_, first, channels, pixels, channel_stride_, pixel_stride};
}

std::optional<Matrix<float>> Patches::in_place(void* data, Range pixels, Range features) const {
  if (type_ != DataType::f32 || !is_pointwise() || (!channels_last_ && x_stride_ != 1)) return std::nullopt;
  const Run run = run_at(pixels.begin, pixels.end);
  if (run.x.size() < pixels.size()) return std::nullopt;
  void* first = block(data, run.image, features.begin, run.y, run.x.begin, 0, 0).first;
  return Matrix<float>{static_cast<float*>(first), x_stride_, channel_stride_};
}

Matrix<float> Patches::arrange(float* scratch, int64_t pixels, int64_t features) const {
  // An odd number of cache lines spreads a column over the cache's sets.
  const int64_t pitch = round_up(channels_last_ ? features : pixels, 16) | 16;
  return channels_last_ ? Matrix<float>{scratch, pitch, 1} : Matrix<float>{scratch, 1, pitch};
}

std::optional<Block> Patches::first_run(const void* data, Range pixels, Range features) const {
  if (!is_pointwise()) return std::nullopt;
  const Run run = run_at(pixels.begin, pixels.end);
  return block(data, run.image, features.begin, run.y, run.x.begin, run.x.size(), features.size());
}

void Patches::read(const void* data, Range pixels, Range features, Matrix<float> values) const {
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const Run run = run_at(pixel, pixels.end);
    for (int64_t ky = 0; ky < height_.taps; ++ky)
      read_window_row(data, run, ky, features, values.at(pixel - pixels.begin, 0));
    pixel += run.x.size();
  }
}

void Patches::read_window_row(const void* data, const Run& run, int64_t ky, Range features,
                              Matrix<float> values) const {
  const auto read_taps = [&](Range x) {
    for (int64_t kx = 0; kx < width_.taps && x.size() > 0; ++kx) {
      read_tap(data, {run.image, run.y, x}, ky, kx, features, values.at(x.begin - run.x.begin, 0));
    }
  };
  const int64_t y = height_.source(run.y, ky);
  const bool taps_adjoin = channels_last_ && width_.taps > 1 && width_.dilation * x_stride_ == channels_;
  if (!taps_adjoin || y < 0 || y >= height_.src) return read_taps(run.x);

  // Away from the borders, the taps of a window's row are one piece of memory.
  const int64_t row_begin = ky * width_.taps * channels_;
  const Range wanted = Range{row_begin, row_begin + width_.taps * channels_}.within(features);
  if (wanted.size() == 0) return;
  const Range inner =
      Range{width_.positions_inside(0).begin, width_.positions_inside(width_.taps - 1).end}.within(run.x);
  read_taps({run.x.begin, inner.begin});
  read_block(block(data, run.image, wanted.begin - row_begin, y, width_.source(inner.begin, 0), inner.size(),
                   wanted.size()),
             values.at(inner.begin - run.x.begin, wanted.begin - features.begin).data, values.row_stride);
  read_taps({inner.end, run.x.end});
}

void Patches::read_tap(const void* data, const Run& run, int64_t ky, int64_t kx, Range features,
                       Matrix<float> values) const {
  const int64_t tap = ky * width_.taps + kx;
  const int64_t step = channels_last_ ? 1 : taps(), base = channels_last_ ? tap * channels_ : tap;
  const auto channel_from = [&](int64_t feature) {
    return ceil_div(std::max<int64_t>(feature - base, 0), step);
  };
  const Range channels =
      Range{channel_from(features.begin), channel_from(features.end)}.within({0, channels_});
  if (channels.size() == 0) return;

  const int64_t pitch = channels_last_ ? values.row_stride : values.column_stride * step;
  const auto place = [&](int64_t x) {
    return values.at(x - run.x.begin, base + channels.begin * step - features.begin).data;
  };
  const auto fill_zeros = [&](Range x) {
    if (x.size() == 0) return;
    const auto [rows, columns] = channels_last_ ? std::pair(x, channels) : std::pair(channels, x);
    fill_block(0.f, rows.size(), columns.size(), place(x.begin), pitch);
  };
  const int64_t y = height_.source(run.y, ky);
  const Range inside = (y >= 0 && y < height_.src ? width_.positions_inside(kx) : Range{0, 0}).within(run.x);
  fill_zeros({run.x.begin, inside.begin});
  if (inside.size() > 0) {
    read_block(block(data, run.image, channels.begin, y, width_.source(inside.begin, kx), inside.size(),
                     channels.size()),
               place(inside.begin), pitch);
  }
  fill_zeros({inside.end, run.x.end});
}

void Patches::write(Matrix<float> values, void* data, Range pixels, Range features) const {
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const Run run = run_at(pixel, pixels.end);
    write_block(values.at(pixel - pixels.begin, 0).data,
                channels_last_ ? values.row_stride : values.column_stride,
                block(data, run.image, features.begin, run.y, run.x.begin, run.x.size(), features.size()));
    pixel += run.x.size();
  }
}

}  // namespace zdnn
