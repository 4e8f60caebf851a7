#include "base/data_type.hpp"

#include "base/status.hpp"
#include "enum_names.hpp"

namespace zdnn {
namespace {

constexpr struct {
  const char* name;
  int64_t size;
} kTypes[] = {{"f32", 4}, {"f64", 8}, {"f16", 2}, {"bf16", 2}, {"f8_e4m3", 1}, {"f8_e5m2", 1},
              {"s8", 1},  {"u8", 1},  {"s32", 4}, {"s64", 8},  {"boolean", 1}};

}  // namespace

int64_t size_of(DataType type) { return kTypes[static_cast<int>(type)].size; }

const char* to_text(DataType type) { return kTypes[static_cast<int>(type)].name; }

DataType element_type(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT:
    case CUDNN_DATA_FAST_FLOAT_FOR_FP8: return DataType::f32;
    case CUDNN_DATA_DOUBLE: return DataType::f64;
    case CUDNN_DATA_HALF: return DataType::f16;
    case CUDNN_DATA_BFLOAT16: return DataType::bf16;
    case CUDNN_DATA_FP8_E4M3: return DataType::f8_e4m3;
    case CUDNN_DATA_FP8_E5M2: return DataType::f8_e5m2;
    case CUDNN_DATA_INT8:
    case CUDNN_DATA_INT8x4:
    case CUDNN_DATA_INT8x32: return DataType::s8;
    case CUDNN_DATA_UINT8:
    case CUDNN_DATA_UINT8x4: return DataType::u8;
    case CUDNN_DATA_INT32: return DataType::s32;
    case CUDNN_DATA_INT64: return DataType::s64;
    case CUDNN_DATA_BOOLEAN: return DataType::boolean;
    default: fail(CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE, {"zdnn cannot store ", name_of(type)});
  }
}

}  // namespace zdnn
