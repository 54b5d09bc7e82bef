#pragma once

// The integer arithmetic of LiteRT's reference kernels. docs/interpreter.md derives the vector
// form.

#include <algorithm>
#include <cstdint>
#include <limits>

namespace bitpress::kernels {

/// The real number mantissa * 2^(shift - 31).
struct Multiplier {
  int32_t mantissa = 0;  ///< 0, or of magnitude 2^30 to 2^31.
  int32_t shift = 0;     ///< From -31 to 30.
};

/// Magnitudes under 2^-32, and NaN, become 0; those from 2^30 up saturate.
Multiplier quantize_multiplier(double real);

/// The high half of 2 * a * b, with ties rounded up.
inline int32_t saturating_rounding_doubling_high_multiply(int32_t a, int32_t b) {
  const int64_t high = (int64_t{a} * b + (int64_t{1} << 30)) >> 31;
  return static_cast<int32_t>(std::min<int64_t>(high, std::numeric_limits<int32_t>::max()));
}

/// x / 2^exponent, with ties rounded away from zero. Precondition: 0 <= exponent <= 31.
inline int32_t rounding_divide_by_power_of_two(int32_t x, int exponent) {
  if (exponent == 0) return x;
  return static_cast<int32_t>((x + (int64_t{1} << (exponent - 1)) - (x < 0 ? 1 : 0)) >> exponent);
}

/// x * multiplier, rounded twice. Bits shifted out on the left are lost, as they are in LiteRT.
inline int32_t requantize(int32_t x, Multiplier multiplier) {
  const auto widened = static_cast<uint32_t>(x) << std::max(multiplier.shift, 0);
  return rounding_divide_by_power_of_two(saturating_rounding_doubling_high_multiply(
                                             static_cast<int32_t>(widened), multiplier.mantissa),
                                         std::max(-multiplier.shift, 0));
}

/// Apart from ties, `requantize` gives the integer nearest to x * multiplier + sign(x) * nudge.
double rounding_nudge(Multiplier multiplier);

/// The multiplier's mantissa cut to 16 bits, as 64-bit sums use it.
inline int32_t short_mantissa(Multiplier multiplier) {
  return multiplier.mantissa < 0x7FFF0000 ? (multiplier.mantissa + (1 << 15)) >> 16 : 0x7FFF;
}

/// x * multiplier for the 64-bit sums of int16 kernels: a 16-bit mantissa, ties rounded up.
inline int32_t requantize_wide(int64_t x, Multiplier multiplier) {
  const int shift = std::max(15 - multiplier.shift, 1);
  const uint64_t product =
      static_cast<uint64_t>(x) * static_cast<uint64_t>(short_mantissa(multiplier));
  return static_cast<int32_t>(static_cast<int64_t>(product + (uint64_t{1} << (shift - 1))) >>
                              shift);
}

}  // namespace bitpress::kernels
