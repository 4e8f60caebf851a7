#include "base/layout.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/status.hpp"

namespace zdnn {

Dims Dims::filled(int count, int64_t value) {
  Dims result;
  for (int i = 0; i < count; ++i) result.push_back(value);
  return result;
}

Dims Dims::iota(int count) {
  Dims result;
  for (int i = 0; i < count; ++i) result.push_back(i);
  return result;
}

void Dims::push_back(int64_t value) {
  ZDNN_SUPPORTED(size_ < kMaxRank, "a tensor may have at most ", kMaxRank, " dimensions");
  values_[size_++] = value;
}

Dims Dims::with(int position, int64_t value) const {
  Dims result = *this;
  result[position] = value;
  return result;
}

Dims Dims::inserted(int position, int64_t value) const {
  return slice(0, position).joined({value}).joined(from(position));
}

Dims Dims::erased(int position) const { return slice(0, position).joined(from(position + 1)); }

Dims Dims::joined(const Dims& tail) const {
  Dims result = *this;
  for (int64_t value : tail) result.push_back(value);
  return result;
}

int64_t Dims::product() const {
  int64_t result = 1;
  for (int64_t value : *this) {
    ZDNN_SUPPORTED(!__builtin_mul_overflow(result, value, &result), "the size of ", *this, " overflows");
  }
  return result;
}

bool Dims::operator==(const Dims& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

Layout Layout::packed(DataType type, const Dims& dims) { return packed(type, dims, Dims::iota(dims.size())); }

Layout Layout::packed(DataType type, const Dims& dims, const Dims& order) {
  Layout layout{type, dims, dims};
  int64_t stride = dims.product();
  for (int64_t axis : order) layout.strides[axis] = stride /= std::max<int64_t>(dims[axis], 1);
  return layout;
}

Layout Layout::channels_last(DataType type, const Dims& dims) {
  if (dims.size() < 3) return packed(type, dims);
  return packed(type, dims, Dims::iota(dims.size()).erased(1).joined({1}));
}

Dims Layout::order() const {
  Dims axes = Dims::iota(rank());
  std::stable_sort(axes.begin(), axes.end(),
                   [this](int64_t a, int64_t b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  return axes;
}

bool Layout::is_dense() const { return matches(compact(type)); }

bool Layout::matches(const Layout& other) const {
  if (type != other.type || dims != other.dims) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

int64_t Layout::begin_byte() const {
  int64_t first = 0;
  for (int axis = 0; axis < rank(); ++axis) first += (dims[axis] - 1) * std::min<int64_t>(strides[axis], 0);
  return first * size_of(type);
}

int64_t Layout::end_byte() const {
  int64_t last = 0;
  for (int axis = 0; axis < rank(); ++axis) last += (dims[axis] - 1) * std::max<int64_t>(strides[axis], 0);
  return (last + 1) * size_of(type);
}

bool broadcasts_to(const Dims& from, const Dims& to) {
  return std::equal(from.begin(), from.end(), to.begin(), to.end(),
                    [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

void require_addressable(const Layout& layout, const char* name) {
  constexpr double kLimit = 0x1p48;  // Elements; more than an x86-64 process can address.
  double count = 1, span = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    count *= layout.dims[axis];
    span += (layout.dims[axis] - 1.0) * std::abs(static_cast<double>(layout.strides[axis]));
  }
  ZDNN_SUPPORTED(count <= kLimit && span <= kLimit, name, " (", layout, ") spans more than 2^48 elements");
}

std::string to_text(const Dims& dims) {
  std::string text = "[";
  for (int i = 0; i < dims.size(); ++i) text += cat({i ? "," : "", dims[i]});
  return text + "]";
}

std::string to_text(const Layout& layout) {
  return cat({layout.type, " ", layout.dims, " strides ", layout.strides});
}

}  // namespace zdnn
