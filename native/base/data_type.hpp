#pragma once

#include <cudnn.h>

#include <cstdint>

namespace zdnn {

// Eight bytes wide, like every field of a Problem (see plan/cache.hpp).
enum class DataType : int64_t { f32, f64, f16, bf16, f8_e4m3, f8_e5m2, s8, u8, s32, s64, boolean };

int64_t size_of(DataType type);
const char* to_text(DataType type);

inline bool is_floating(DataType type) { return type <= DataType::f8_e5m2; }
inline bool is_int8(DataType type) { return type == DataType::s8 || type == DataType::u8; }

// The type of alpha and beta, and of the arithmetic, for tensors of `type`.
inline DataType scalar_type(DataType type) { return type == DataType::f64 ? type : DataType::f32; }

// The element of a cuDNN type: one lane of a vector type. Refuses a type that zdnn cannot store.
DataType element_type(cudnnDataType_t type);

}  // namespace zdnn
