#pragma once

// 16-bit floats, held as their bit patterns. Narrowing rounds to nearest, ties to even.

#include <bit>
#include <cstdint>

namespace bitpress {

inline constexpr float kLargestFloat16 = 65504.0F;
inline constexpr float kSmallestNormalFloat16 = 0x1p-14F;

inline float float16_to_float(uint16_t bits) {
  const uint32_t sign = (uint32_t{bits} & 0x8000U) << 16;
  const uint32_t magnitude = uint32_t{bits} & 0x7FFFU;
  if (magnitude >= 0x7C00U) return std::bit_cast<float>(sign | 0x7F800000U | (magnitude << 13));
  // Multiplying moves the exponent's bias from 15 to 127, and is exact for subnormals too.
  const float value = std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(value));
}

inline uint16_t float_to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = (bits >> 16) & 0x8000U;
  const uint32_t magnitude_bits = bits & 0x7FFFFFFFU;
  const auto magnitude = std::bit_cast<float>(magnitude_bits);
  uint32_t half = 0;
  if (magnitude_bits > 0x7F800000U) {
    half = 0x7E00U;
  } else if (magnitude >= 65520.0F) {
    half = 0x7C00U;
  } else if (magnitude < kSmallestNormalFloat16) {
    // Near 0.5, float32 values lie 2^-24 apart, as float16 subnormals do: the sum rounds for us.
    half = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else {
    half = (magnitude_bits - (112U << 23) + 0xFFFU + ((magnitude_bits >> 13) & 1U)) >> 13;
  }
  return static_cast<uint16_t>(sign | half);
}

inline float bfloat16_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t float_to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return 0x7FC0U;
  return static_cast<uint16_t>((bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16);
}

}  // namespace bitpress
