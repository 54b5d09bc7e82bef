#include "core/format/model/tensor_type.h"

#include <array>

namespace bitpress {
namespace {

using enum TypeClass;

constexpr std::array<TypeRow, kTensorTypeCount> kRows = {{
    {"float32", 32, Float},      {"float16", 16, Float},    {"int32", 32, Signed},
    {"uint8", 8, Unsigned},      {"int64", 64, Signed},     {"string", 0, Other},
    {"bool", 8, Other},          {"int16", 16, Signed},     {"complex64", 64, Other},
    {"int8", 8, Signed},         {"float64", 64, Float},    {"complex128", 128, Other},
    {"uint64", 64, Unsigned},    {"resource", 0, Other},    {"variant", 0, Other},
    {"uint32", 32, Unsigned},    {"uint16", 16, Unsigned},  {"int4", 4, Signed},
    {"bfloat16", 16, Float},     {"int2", 2, Signed},       {"uint4", 4, Unsigned},
    {"float8_e4m3fn", 8, Float}, {"float8_e5m2", 8, Float},
}};

}  // namespace

const TypeRow& type_row(TensorType type) { return kRows.at(static_cast<size_t>(type)); }

std::optional<TensorType> tensor_type_named(std::string_view name) {
  for (size_t position = 0; position < kRows.size(); ++position) {
    if (kRows[position].name == name) return static_cast<TensorType>(position);
  }
  return std::nullopt;
}

uint64_t storage_bytes(TensorType type, int64_t elements) {
  return (static_cast<uint64_t>(elements) * static_cast<uint64_t>(type_row(type).bits) + 7) / 8;
}

int64_t lowest_code(TensorType type) {
  return type_row(type).type_class == Signed ? -highest_code(type) - 1 : 0;
}

int64_t highest_code(TensorType type) {
  const TypeRow& row = type_row(type);
  const int value_bits = row.type_class == Signed ? row.bits - 1 : row.bits;
  return value_bits >= 63 ? INT64_MAX : (int64_t{1} << value_bits) - 1;
}

}  // namespace bitpress
