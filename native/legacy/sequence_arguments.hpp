// Arguments that dropout, recurrent networks and the attention layer have in common.
#pragma once

#include "legacy/tensor.hpp"

namespace zdnn {

// For a getter's result that may be NULL.
template <class T, class Value>
void report(T* result, Value value) {
  if (result) *result = static_cast<T>(value);
}

// A buffer with the size that the caller claims for it.
struct Space {
  Optional<const void> data;
  size_t bytes;
  const char* size_name;

  void require(int64_t needed) const;
};

// A part of a weight space. It is absent if its offset, which counts elements, is negative.
struct WeightsPlace {
  int64_t offset = -1;
  Layout layout;

  // Either result may be NULL. An absent part has no address, and leaves the descriptor with no dimensions.
  void describe(const void* space, cudnnDataType_t type, DescribedTensor* descriptor, void** address) const;
};

void require_bytes(size_t bytes, const char* name, size_t needed);
void require_positive(int value, const char* name);

// Whether `type`, which may be any number, is half, bfloat16, float or double.
bool is_sequence_type(int type);
// Narrow types may compute in themselves or in float; zdnn always takes float.
void require_precision(cudnnDataType_t type, int precision, const char* name);

// A padding value that the caller keeps in the data's own type. NULL stands for 0, or for no interest.
double read_padding(const void* value, cudnnDataType_t type);
void write_padding(double padding, cudnnDataType_t type, void* value);

void require_lengths(const int* lengths, int64_t count, int shortest, int longest);

}  // namespace zdnn
