// The transforms of Winograd's minimal filtering (Lavin and Gray, 2016), on vectors of channels.
//
// A tile of outputs is A' [(G w G') * (B' d B)] A, with * taken element by element. The gradient of the
// weights is G' [(A dy A') * (B' d B)] G.
#pragma once

#include <cstdint>

namespace zdnn {

// Small matrices of channel vectors: element (y, x) of number i starts at data[i * step + y * y_pitch + x *
// x_pitch].
struct TileGrid {
  float* data;
  int64_t y_pitch, x_pitch, step;
};

// Transforms `count` matrices of `channels` floats, rounded up to whole vectors.
using TileTransform = void (*)(TileGrid from, TileGrid to, int64_t count, int64_t channels);

struct WinogradScheme {
  const char* name;
  int64_t tile_height, tile_width;  // Of the output.
  int64_t taps_height, taps_width;
  int64_t stride_height, stride_width;
  TileTransform input, weights, output;
  TileTransform output_gradient;
  TileTransform add_weights_gradient;

  int64_t input_height() const { return (tile_height - 1) * stride_height + taps_height; }
  int64_t input_width(int64_t tiles = 1) const {
    return (tiles * tile_width - 1) * stride_width + taps_width;
  }
  int64_t taps() const { return taps_height * taps_width; }
  int64_t points() const { return input_height() * input_width(); }
};

extern const WinogradScheme kWinogradSchemes[3];

}  // namespace zdnn
