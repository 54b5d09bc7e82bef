#pragma once

#include <cstdint>

#include "core/format/model/tensor_type.h"

namespace bitpress {

/// A set of tensor types.
using TypeSet = uint32_t;

constexpr TypeSet type_bit(TensorType type) { return TypeSet{1} << static_cast<int>(type); }
constexpr bool has_type(TypeSet types, TensorType type) { return (types & type_bit(type)) != 0; }

/// Short names for the runtimes' tables.
namespace type_sets {

inline constexpr TypeSet kF32 = type_bit(TensorType::Float32);
inline constexpr TypeSet kF16 = type_bit(TensorType::Float16);
inline constexpr TypeSet kI2 = type_bit(TensorType::Int2);
inline constexpr TypeSet kI4 = type_bit(TensorType::Int4);
inline constexpr TypeSet kI8 = type_bit(TensorType::Int8);
inline constexpr TypeSet kU8 = type_bit(TensorType::Uint8);
inline constexpr TypeSet kI16 = type_bit(TensorType::Int16);
inline constexpr TypeSet kI32 = type_bit(TensorType::Int32);
inline constexpr TypeSet kU32 = type_bit(TensorType::Uint32);
inline constexpr TypeSet kI64 = type_bit(TensorType::Int64);
inline constexpr TypeSet kBool = type_bit(TensorType::Bool);
inline constexpr TypeSet kAny = ~TypeSet{0};

}  // namespace type_sets
}  // namespace bitpress
