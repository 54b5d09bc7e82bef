#pragma once

// Quantized activations, one element at a time.

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bitpress::kernels {

/// Vector kernels take the first three.
enum class CodeType : uint8_t { Int8, Uint8, Int16, Int32 };

constexpr size_t bytes_per_code(CodeType type) {
  return type == CodeType::Int32 ? 4 : type == CodeType::Int16 ? 2 : 1;
}

/// Calls `visit` with a zero of the C++ type. Precondition: not Int32.
template <class Visitor>
[[gnu::always_inline]] inline void with_code_type(CodeType type, Visitor visit) {
  if (type == CodeType::Int8) {
    visit(int8_t{});
  } else if (type == CodeType::Uint8) {
    visit(uint8_t{});
  } else {
    visit(int16_t{});
  }
}

inline int32_t read_code(CodeType type, const void* codes, size_t index) {
  if (type == CodeType::Int32) return static_cast<const int32_t*>(codes)[index];
  if (type == CodeType::Int16) return static_cast<const int16_t*>(codes)[index];
  if (type == CodeType::Uint8) return static_cast<const uint8_t*>(codes)[index];
  return static_cast<const int8_t*>(codes)[index];
}

inline void write_code(CodeType type, void* codes, size_t index, int32_t code) {
  if (type == CodeType::Int32) {
    static_cast<int32_t*>(codes)[index] = code;
  } else if (type == CodeType::Int16) {
    static_cast<int16_t*>(codes)[index] = static_cast<int16_t>(code);
  } else {
    static_cast<uint8_t*>(codes)[index] = static_cast<uint8_t>(code);
  }
}

/// real = (code - zero_point) * scale, with the codes that a fused activation lets through.
struct CodeFormat {
  CodeType type = CodeType::Int8;
  float scale = 1;
  int32_t zero_point = 0;
  int32_t lowest = -128;
  int32_t highest = 127;

  /// The code that lies `steps` from the zero point, or the nearest one allowed.
  int32_t code_at(int64_t steps) const {
    return static_cast<int32_t>(std::clamp<int64_t>(steps + zero_point, lowest, highest));
  }
};

}  // namespace bitpress::kernels
