#include "providers/cpu/normalization/affine.hpp"

#include <algorithm>

#include "base/simd/vectorize.hpp"
#include "providers/cpu/common/row_reduction.hpp"

namespace zdnn {
namespace {

// Threads split the elements evenly, wherever that cuts a run. A run is a row of channels if `inner` is 1,
// and else has one channel.
template <class T, bool kHasOther>
void affine(const AffineShape& shape, KernelArgs args) {
  const bool across = shape.inner == 1;
  const int64_t length = across ? shape.channels : shape.inner, channels = shape.channels;
  const int64_t runs_in_batch = shape.rows * (across ? 1 : channels);
  parallel_for(shape.batches * runs_in_batch * length, grain_for(1), [=](int64_t begin, int64_t end, int) {
    vectorized([=](auto) {
      T* const dst = args.get<T>(0);
      const T *src = args.get<T>(1), *centre = args.get<T>(2), *factor = args.get<T>(3),
              *offset = args.get<T>(4);
      const T *other = args.get<T>(kHasOther ? 5 : 1), *weight = args.get<T>(kHasOther ? 6 : 2);
      const auto set = [=](int64_t i, T centre_i, T factor_i, T offset_i, T weight_i) {
        const T value = (src[i] - centre_i) * factor_i + offset_i;
        dst[i] = kHasOther ? other[i] * weight_i + value : value;
      };
      int64_t batch = begin / length / runs_in_batch, run = begin / length % runs_in_batch,
              channel = run % channels;
      for (int64_t first = begin / length * length; first < end; first += length) {
        const int64_t from = std::max(first, begin), to = std::min(first + length, end),
                      base = batch * channels;
        if (across) {
#pragma GCC ivdep
          for (int64_t i = from, c = base + from - first; i < to; ++i, ++c)
            set(i, centre[c], factor[c], offset[c], weight[c]);
        } else {
          const int64_t c = base + channel;
          const T centre_c = centre[c], factor_c = factor[c], offset_c = offset[c], weight_c = weight[c];
#pragma GCC ivdep
          for (int64_t i = from; i < to; ++i) set(i, centre_c, factor_c, offset_c, weight_c);
        }
        if (++channel == channels) channel = 0;
        if (++run == runs_in_batch) run = 0, ++batch;
      }
    });
  });
}

}  // namespace

HostKernel affine_kernel(const AffineShape& shape, bool has_other, DataType type) {
  return real_kernel(type, [=](auto zero, KernelArgs args) {
    using T = decltype(zero);
    has_other ? affine<T, true>(shape, args) : affine<T, false>(shape, args);
  });
}

}  // namespace zdnn
