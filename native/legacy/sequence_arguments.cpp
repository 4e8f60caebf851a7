#include "legacy/sequence_arguments.hpp"

#include "base/simd/convert.hpp"
#include "base/status.hpp"
#include "enum_names.hpp"

namespace zdnn {

void require_bytes(size_t bytes, const char* name, size_t needed) {
  ZDNN_REQUIRE(bytes >= needed, name, " allows for ", bytes, " bytes; ", needed, " are needed");
}

void Space::require(int64_t needed) const {
  require_bytes(bytes, size_name, needed);
  ZDNN_CHECK(data || needed == 0, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, data.name, " must not be NULL");
}

void WeightsPlace::describe(const void* space, cudnnDataType_t type, DescribedTensor* descriptor,
                            void** address) const {
  if (descriptor) *descriptor = offset < 0 ? DescribedTensor{} : DescribedTensor{type, layout};
  const uintptr_t start = reinterpret_cast<uintptr_t>(space) + offset * size_of(layout.type);
  if (address) *address = offset < 0 ? nullptr : reinterpret_cast<void*>(start);
}

void require_positive(int value, const char* name) {
  ZDNN_REQUIRE(value > 0, name, " is ", value, "; it must be positive");
}

bool is_sequence_type(int type) {
  return type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16 || type == CUDNN_DATA_FLOAT ||
         type == CUDNN_DATA_DOUBLE;
}

void require_precision(cudnnDataType_t type, int precision, const char* name) {
  ZDNN_SUPPORTED(precision == type || (precision == CUDNN_DATA_FLOAT && type != CUDNN_DATA_DOUBLE), name,
                 " must be the data type, ", name_of(type), ", or else float for a narrower one");
}

double read_padding(const void* value, cudnnDataType_t type) {
  double padding = 0;
  if (value) load_row(element_type(type), value, 1, &padding, 1);
  return padding;
}

void write_padding(double padding, cudnnDataType_t type, void* value) {
  if (value) store_row(&padding, element_type(type), value, 1, 1);
}

void require_lengths(const int* lengths, int64_t count, int shortest, int longest) {
  for (int64_t i = 0; i < count; ++i) {
    ZDNN_REQUIRE(lengths[i] >= shortest && lengths[i] <= longest, "seqLengthArray[", i, "] is ", lengths[i],
                 "; it must be from ", shortest, " to ", longest);
  }
}

}  // namespace zdnn
