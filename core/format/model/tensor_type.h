#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace bitpress {

/// In the format's order. The reader refuses a value past the last.
enum class TensorType : int8_t {
  Float32,
  Float16,
  Int32,
  Uint8,
  Int64,
  String,
  Bool,
  Int16,
  Complex64,
  Int8,
  Float64,
  Complex128,
  Uint64,
  Resource,
  Variant,
  Uint32,
  Uint16,
  Int4,
  Bfloat16,
  Int2,
  Uint4,
  Float8E4M3,
  Float8E5M2,
};

enum class TypeClass : uint8_t { Float, Signed, Unsigned, Other };

struct TypeRow {
  std::string_view name;  ///< Lower case, as reports and the API spell it: "float32".
  int bits;               ///< 0 where elements have no fixed size.
  TypeClass type_class;
};

inline constexpr int kTensorTypeCount = static_cast<int>(TensorType::Float8E5M2) + 1;

const TypeRow& type_row(TensorType type);
inline std::string_view name_of(TensorType type) { return type_row(type).name; }
std::optional<TensorType> tensor_type_named(std::string_view name);

/// Sub-byte types are packed without padding.
uint64_t storage_bytes(TensorType type, int64_t elements);

/// The lowest and highest value of an integer type of up to 32 bits, or of int64.
int64_t lowest_code(TensorType type);
int64_t highest_code(TensorType type);

}  // namespace bitpress
