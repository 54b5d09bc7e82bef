#include "core/quantize/weights/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/half.h"
#include "core/base/simd.h"

namespace bitpress {
namespace {

using simd::F32x4;
using simd::I16x8;
using simd::I32x4;
using simd::I8x16;

constexpr int32_t kMagnitudeBits = 0x7FFFFFFF;

/// Floats near this lie 1 apart, so adding it rounds, and leaves the integer in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// Precondition of both: every lane fits the narrower type.
I16x8 narrow(I32x4 a, I32x4 b) {
#ifdef __wasm_simd128__
  return __builtin_wasm_narrow_s_i16x8_i32x4(a, b);
#else
  return __builtin_convertvector(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7), I16x8);
#endif
}

I8x16 narrow(I16x8 a, I16x8 b) {
#ifdef __wasm_simd128__
  return __builtin_wasm_narrow_s_i8x16_i16x8(a, b);
#else
  return __builtin_convertvector(
      __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), I8x16);
#endif
}

/// Rounds 16 values, where `quotient(i)` gives those from i on, scaled and shifted.
template <class Quotient>
[[gnu::always_inline]] inline I8x16 round_sixteen(const Quotient& quotient, F32x4 lowest,
                                                  F32x4 highest) {
  const auto round_four = [&](size_t i) {
    const F32x4 clamped = simd::min(highest, simd::max(lowest, quotient(i)));
    return std::bit_cast<I32x4>(clamped + kRounder) - std::bit_cast<int32_t>(kRounder);
  };
  return narrow(narrow(round_four(0), round_four(4)), narrow(round_four(8), round_four(12)));
}

/// With a scale for each value.
void round_each(std::span<const float> values, const float* scales, const float* zero_points,
                CodeLimits limits, int8_t* codes) {
  size_t i = 0;
  for (; i + 16 <= values.size(); i += 16) {
    const auto quotient = [&](size_t lane) {
      const F32x4 scaled = simd::load(&values[i + lane]) / simd::load(scales + i + lane);
      return zero_points ? scaled + simd::load(zero_points + i + lane) : scaled;
    };
    simd::store(codes + i,
                round_sixteen(quotient, simd::splat(limits.lowest), simd::splat(limits.highest)));
  }
  for (; i < values.size(); ++i) {
    codes[i] = static_cast<int8_t>(
        nearest_code(values[i], scales[i], zero_points ? zero_points[i] : 0, limits));
  }
}

/// Joins neighbouring bytes, each holding `bits` low bits, into one.
std::span<uint8_t> pack_pairs(std::span<uint8_t> codes, int bits) {
  const auto mask = static_cast<int16_t>((1 << bits) - 1);
  const auto join = [&](size_t at) {
    const auto pairs = simd::load<I16x8>(&codes[at]);
    const I16x8 joined = (pairs & mask) | (((pairs >> 8) & mask) << bits);
    return (joined ^ 0x80) - 0x80;  // The same byte, as a signed value.
  };
  size_t i = 0;
  for (; i + 32 <= codes.size(); i += 32) simd::store(&codes[i / 2], narrow(join(i), join(i + 16)));
  for (; i < codes.size(); i += 2) {
    const int second = i + 1 < codes.size() ? codes[i + 1] & mask : 0;
    codes[i / 2] = static_cast<uint8_t>((codes[i] & mask) | second << bits);
  }
  return codes.first((codes.size() + 1) / 2);
}

/// float_to_float16 for magnitudes that float16 can hold, as signed 16-bit values.
I32x4 half_bits(F32x4 value) {
  const F32x4 magnitude = simd::abs(value);
  const auto bits = std::bit_cast<I32x4>(magnitude);
  const I32x4 subnormal = std::bit_cast<I32x4>(magnitude + 0.5F) - std::bit_cast<int32_t>(0.5F);
  const I32x4 normal = (bits - (112 << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13;
  const I32x4 sign = (std::bit_cast<I32x4>(value) >> 31) & ~0x7FFF;
  return sign | (magnitude < kSmallestNormalFloat16 ? subnormal : normal);
}

}  // namespace

CodeLimits code_limits(TensorType type, bool symmetric) {
  const bool narrow_range = symmetric && type_row(type).bits >= 8;
  return {static_cast<float>(lowest_code(type) + (narrow_range ? 1 : 0)),
          static_cast<float>(highest_code(type))};
}

// Magnitudes order like their bit patterns, and NaNs come last, so one integer maximum finds both.
float peak_magnitude_reference(std::span<const float> values) {
  int32_t peak = 0;
  for (const float value : values) {
    peak = std::max(peak, std::bit_cast<int32_t>(value) & kMagnitudeBits);
  }
  return std::bit_cast<float>(peak);
}

float peak_magnitude(std::span<const float> values) {
  const auto larger = [](I32x4 a, I32x4 b) { return __builtin_elementwise_max(a, b); };
  const auto magnitudes = [&](size_t i) { return simd::load<I32x4>(&values[i]) & kMagnitudeBits; };
  I32x4 peak{};
  size_t i = 0;
  for (; i + 16 <= values.size(); i += 16) {
    peak = larger(peak, larger(larger(magnitudes(i), magnitudes(i + 4)),
                               larger(magnitudes(i + 8), magnitudes(i + 12))));
  }
  peak = larger(peak, __builtin_shufflevector(peak, peak, 2, 3, 0, 1));
  peak = larger(peak, __builtin_shufflevector(peak, peak, 1, 0, 3, 2));
  const auto rest = std::bit_cast<int32_t>(peak_magnitude_reference(values.subspan(i)));
  return std::bit_cast<float>(std::max<int32_t>(peak[0], rest));
}

void run_peaks(std::span<const float> values, size_t run, float* peaks) {
  for (size_t at = 0; at < values.size(); at += run) {
    [[clang::always_inline]]* peaks++ = peak_magnitude(values.subspan(at, run));
  }
}

int32_t nearest_code(float value, float scale, float zero_point, CodeLimits limits) {
  const float quotient = value / scale + zero_point;
  return static_cast<int32_t>(
      std::rint(std::min(limits.highest, std::max(limits.lowest, quotient))));
}

void round_to_codes(std::span<const float> values, size_t run, const float* scales,
                    const float* zero_points, CodeLimits limits, int8_t* codes) {
  if (run == 1) return round_each(values, scales, zero_points, limits, codes);
  const F32x4 lowest = simd::splat(limits.lowest);
  const F32x4 highest = simd::splat(limits.highest);
  for (size_t i = 0, group = 0; i < values.size(); ++group) {
    const float scale = scales[group];
    const float zero_point = zero_points ? zero_points[group] : 0;
    const size_t end = std::min(values.size(), i + run);
    for (; i + 16 <= end; i += 16) {
      const auto quotient = [&](size_t lane) {
        return simd::load(&values[i + lane]) / scale + zero_point;
      };
      simd::store(codes + i, round_sixteen(quotient, lowest, highest));
    }
    for (; i < end; ++i) {
      codes[i] = static_cast<int8_t>(nearest_code(values[i], scale, zero_point, limits));
    }
  }
}

std::span<uint8_t> pack_in_place(std::span<uint8_t> codes, int bits) {
  for (; bits < 8; bits *= 2) codes = pack_pairs(codes, bits);
  return codes;
}

void narrow_to_float16(std::span<const float> values, uint16_t* halves) {
  size_t i = 0;
  if (peak_magnitude(values) <= kLargestFloat16) {
    for (; i + 8 <= values.size(); i += 8) {
      simd::store(halves + i,
                  narrow(half_bits(simd::load(&values[i])), half_bits(simd::load(&values[i + 4]))));
    }
  }
  for (; i < values.size(); ++i) {
    const float value = values[i];
    halves[i] = float_to_float16(
        std::isfinite(value) ? std::clamp(value, -kLargestFloat16, kLargestFloat16) : value);
  }
}

}  // namespace bitpress
