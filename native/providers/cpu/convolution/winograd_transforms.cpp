#include "providers/cpu/convolution/winograd_transforms.hpp"

#include "base/simd/vectorize.hpp"

namespace zdnn {
namespace {

enum class Step { input, weights, output, output_gradient, weights_gradient };

// Each of these structs is one axis: F(kTile, kTaps).

// At the points 0, 1, -1 and infinity.
struct Two {
  static constexpr int kTile = 2, kTaps = 3, kStride = 1;

  template <Step kStep, class V>
  static void apply(const V* in, V* out) {
    if constexpr (kStep == Step::input) {
      out[0] = in[0] - in[2], out[1] = in[1] + in[2], out[2] = in[2] - in[1], out[3] = in[3] - in[1];
    } else if constexpr (kStep == Step::weights) {
      const V even = (in[0] + in[2]) * 0.5f;
      out[0] = in[0], out[1] = even + in[1] * 0.5f, out[2] = even - in[1] * 0.5f, out[3] = in[2];
    } else if constexpr (kStep == Step::output) {
      out[0] = in[0] + in[1] + in[2], out[1] = in[1] - in[2] + in[3];
    } else if constexpr (kStep == Step::output_gradient) {
      out[0] = in[0], out[1] = in[0] + in[1], out[2] = in[0] - in[1], out[3] = in[1];
    } else {
      const V even = (in[1] + in[2]) * 0.5f;
      out[0] = in[0] + even, out[1] = (in[1] - in[2]) * 0.5f, out[2] = even + in[3];
    }
  }
};

// At the points 0, a, -a, b, -b and infinity. These a and b round about half as badly as 1 and 2.
struct Four {
  static constexpr int kTile = 4, kTaps = 3, kStride = 1;
  static constexpr float a = 0.625f, b = 1.5f, a2 = a * a, b2 = b * b, a3 = a2 * a, b3 = b2 * b;
  static constexpr float at_zero = 1 / (a2 * b2), at_a = 1 / (2 * a2 * (a2 - b2)),
                         at_b = 1 / (2 * b2 * (b2 - a2));

  // The values at x and at -x, from the even and the odd terms.
  template <class V>
  static void mirror(V even, V odd, float x, V* out) {
    out[0] = even + odd * x, out[1] = even - odd * x;
  }

  template <Step kStep, class V>
  static void apply(const V* in, V* out) {
    if constexpr (kStep == Step::input) {
      const V even_a = in[4] - in[2] * b2, odd_a = in[3] - in[1] * b2;
      out[0] = even_a + (in[0] * b2 - in[2]) * a2;
      mirror(even_a, odd_a, a, out + 1);
      mirror(in[4] - in[2] * a2, in[3] - in[1] * a2, b, out + 3);
      out[5] = in[5] - in[3] * b2 - odd_a * a2;
    } else if constexpr (kStep == Step::weights) {
      out[0] = in[0] * at_zero;
      mirror((in[0] + in[2] * a2) * at_a, in[1], a * at_a, out + 1);
      mirror((in[0] + in[2] * b2) * at_b, in[1], b * at_b, out + 3);
      out[5] = in[2];
    } else if constexpr (kStep == Step::output_gradient) {
      out[0] = in[0];
      mirror(in[0] + in[2] * a2, in[1] + in[3] * a2, a, out + 1);
      mirror(in[0] + in[2] * b2, in[1] + in[3] * b2, b, out + 3);
      out[5] = in[3];
    } else {
      const V sum_a = in[1] + in[2], gap_a = in[1] - in[2], sum_b = in[3] + in[4], gap_b = in[3] - in[4];
      if constexpr (kStep == Step::output) {
        out[0] = in[0] + sum_a + sum_b;
        out[1] = gap_a * a + gap_b * b;
        out[2] = sum_a * a2 + sum_b * b2;
        out[3] = in[5] + gap_a * a3 + gap_b * b3;
      } else {
        out[0] = in[0] * at_zero + sum_a * at_a + sum_b * at_b;
        out[1] = gap_a * (a * at_a) + gap_b * (b * at_b);
        out[2] = in[5] + sum_a * (a2 * at_a) + sum_b * (b2 * at_b);
      }
    }
  }
};

// With stride 2, the outer taps meet only even inputs: F(4, 2) at the points 0, 1, -1, 1/2 and infinity, in
// the first five places. The middle tap meets the odd inputs directly, in the last four.
struct Strided {
  static constexpr int kTile = 4, kTaps = 3, kStride = 2;

  template <Step kStep, class V>
  static void apply(const V* in, V* out) {
    if constexpr (kStep == Step::input) {
      const V gap = in[6] - in[2];
      out[0] = gap + (in[0] - in[4]) * 0.5f;
      out[1] = in[6] + (in[4] - in[2]) * 0.5f;
      out[2] = in[6] - in[4] * 1.5f + in[2] * 0.5f;
      out[3] = gap;
      out[4] = in[8] - in[4] - gap * 0.5f;
      for (int i = 0; i < 4; ++i) out[5 + i] = in[2 * i + 1];
    } else if constexpr (kStep == Step::weights) {
      out[0] = in[0] * 2.f;
      out[1] = in[0] + in[2];
      out[2] = (in[2] - in[0]) * (1.f / 3);
      out[3] = (in[0] + in[2] * 0.5f) * (-8.f / 3);
      out[4] = in[2];
      for (int i = 0; i < 4; ++i) out[5 + i] = in[1];
    } else if constexpr (kStep == Step::output) {
      const V sum = in[1] + in[2], gap = in[1] - in[2];
      out[0] = in[5] + sum + in[3] + in[0];
      out[1] = in[6] + gap + in[3] * 0.5f;
      out[2] = in[7] + sum + in[3] * 0.25f;
      out[3] = in[8] + gap + in[3] * 0.125f + in[4];
    } else if constexpr (kStep == Step::output_gradient) {
      const V even = in[0] + in[2], odd = in[1] + in[3];
      out[0] = in[0];
      out[1] = even + odd;
      out[2] = even - odd;
      out[3] = in[0] + (in[1] + (in[2] + in[3] * 0.5f) * 0.5f) * 0.5f;
      out[4] = in[3];
      for (int i = 0; i < 4; ++i) out[5 + i] = in[i];
    } else {
      out[0] = in[1] + in[0] * 2.f - in[2] * (1.f / 3) - in[3] * (8.f / 3);
      out[1] = (in[5] + in[6]) + (in[7] + in[8]);
      out[2] = in[1] + in[4] + in[2] * (1.f / 3) - in[3] * (4.f / 3);
    }
  }
};

template <class Axis>
constexpr int kPoints = (Axis::kTile - 1) * Axis::kStride + Axis::kTaps;
template <class Axis, Step kStep>
constexpr int kInputs = kStep == Step::weights           ? Axis::kTaps
                        : kStep == Step::output_gradient ? Axis::kTile
                                                         : kPoints<Axis>;
template <class Axis, Step kStep>
constexpr int kOutputs = kStep == Step::output             ? Axis::kTile
                         : kStep == Step::weights_gradient ? Axis::kTaps
                                                           : kPoints<Axis>;

template <class V, class Y, class X, Step kStep>
void transform_one(const float* from, const TileGrid& from_grid, float* to, const TileGrid& to_grid) {
  constexpr int kInY = kInputs<Y, kStep>, kInX = kInputs<X, kStep>, kOutY = kOutputs<Y, kStep>,
                kOutX = kOutputs<X, kStep>;
  V middle[kOutY][kInX];
  for (int x = 0; x < kInX; ++x, from += from_grid.x_pitch) {
    V in[kInY], out[kOutY];
    for (int y = 0; y < kInY; ++y) in[y] = load_vector<V>(from + y * from_grid.y_pitch);
    Y::template apply<kStep>(in, out);
    for (int y = 0; y < kOutY; ++y) middle[y][x] = out[y];
  }
  for (int y = 0; y < kOutY; ++y, to += to_grid.y_pitch) {
    V out[kOutX];
    X::template apply<kStep>(middle[y], out);
    for (int x = 0; x < kOutX; ++x) {
      float* place = to + x * to_grid.x_pitch;
      store_vector(place, kStep == Step::weights_gradient ? load_vector<V>(place) + out[x] : out[x]);
    }
  }
}

template <class Y, class X, Step kStep>
void transform(TileGrid from_grid, TileGrid to_grid, int64_t count, int64_t channels) {
  vectorized([=](auto isa) {
    using V = Vector<float, decltype(isa)::kBytes>;
    const TileGrid from = from_grid, to = to_grid;
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t c = 0; c < channels; c += sizeof(V) / sizeof(float)) {
        transform_one<V, Y, X, kStep>(from.data + i * from.step + c, from, to.data + i * to.step + c, to);
      }
    }
  });
}

template <class Y, class X>
constexpr WinogradScheme scheme(const char* name) {
  return {name,
          Y::kTile,
          X::kTile,
          Y::kTaps,
          X::kTaps,
          Y::kStride,
          X::kStride,
          transform<Y, X, Step::input>,
          transform<Y, X, Step::weights>,
          transform<Y, X, Step::output>,
          transform<Y, X, Step::output_gradient>,
          transform<Y, X, Step::weights_gradient>};
}

}  // namespace

// None is one-dimensional: along time, rounding errors from later samples would reach a causal layer's
// outputs.
const WinogradScheme kWinogradSchemes[3] = {scheme<Four, Four>("F(4x4,3x3)"), scheme<Two, Two>("F(2x2,3x3)"),
                                            scheme<Strided, Strided>("F(4x4,3x3) stride 2")};

}  // namespace zdnn
