#pragma once

// Vector building blocks that the kernels share. Only for core/run/kernels.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/base/range.h"
#include "core/base/simd.h"
#include "core/run/kernels/codes.h"

/// Loops over a tile must unroll, or its vectors live in memory rather than in registers.
#define BITPRESS_UNROLL _Pragma("clang loop unroll(full)")
#define BITPRESS_PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable)")

namespace bitpress::kernels {

using simd::F32x4;
using simd::I16x8;
using simd::I32x4;

inline constexpr size_t kVectorBytes = 16;

[[gnu::always_inline]] inline I32x4 splat_integer(int32_t value) { return I32x4{} + value; }

/// For use before a loop. V8 rebuilds a vector constant at each use, in several instructions, but
/// keeps a value that it cannot see through in a register.
template <class Vector = F32x4, class Scalar>
[[gnu::always_inline]] inline Vector opaque(Scalar value) {
  const volatile Scalar hidden = value;
  return simd::bits_as<Vector>(splat_integer(simd::bits_as<int32_t>(Scalar{hidden})));
}

// Products are summed a 32-bit word at a time: one float, or a pair of int16 values.

struct FloatWords {
  using Sum = F32x4;
  [[gnu::always_inline]] static Sum start(const void* bias) { return simd::load(bias); }
  [[gnu::always_inline]] static Sum add_product(Sum sum, F32x4 a, F32x4 b) {
    return simd::multiply_add(a, b, sum);
  }
};

struct PairWords {
  using Sum = I32x4;
  [[gnu::always_inline]] static Sum start(const void* /*bias*/) { return Sum{}; }
  [[gnu::always_inline]] static Sum add_product(Sum sum, F32x4 a, F32x4 b) {
    return sum + simd::dot_pairs(simd::bits_as<I16x8>(a), simd::bits_as<I16x8>(b));
  }
};

/// Stores the first `size_bytes` of a vector, fewer than all, without a call to memcpy.
template <class Vector>
[[gnu::always_inline]] inline void store_first(void* to, Vector vector, size_t size_bytes) {
  auto* bytes = static_cast<uint8_t*>(to);
  const auto halves = simd::bits_as<simd::I64x2>(vector);
  auto rest = static_cast<uint64_t>(halves[0]);
  if ((size_bytes & 8) != 0) {
    std::memcpy(bytes, &rest, 8);
    bytes += 8;
    rest = static_cast<uint64_t>(halves[1]);
  }
  BITPRESS_UNROLL for (size_t piece = 4; piece > 0; piece /= 2) {
    if ((size_bytes & piece) == 0) continue;
    std::memcpy(bytes, &rest, piece);
    bytes += piece;
    rest >>= 8 * piece;
  }
}

/// Stores the first `count` lanes, or all four if it is larger.
[[gnu::always_inline]] inline void store_floats(float* to, F32x4 values, size_t count) {
  if (count >= 4) {
    simd::store(to, values);
  } else {
    store_first(to, values, count * sizeof(float));
  }
}

inline float clamp_keeping_nan(float value, Range limits) {
  return value < limits.min ? limits.min : limits.max < value ? limits.max : value;
}

/// The last steps on float results, while they are in registers: the fused activation, and the
/// search for extremes.
class FloatFinish {
 public:
  FloatFinish(Range limits, bool finds_range)
      : floor_(simd::splat(limits.min)),
        ceiling_(simd::splat(limits.max)),
        has_floor_(std::isfinite(limits.min)),
        has_ceiling_(std::isfinite(limits.max)),
        finds_range_(finds_range) {}

  template <size_t kCount>
  [[gnu::always_inline]] void apply(std::array<F32x4, kCount>& values) {
    if (has_floor_) {
      const F32x4 floor = floor_;
      BITPRESS_UNROLL for (F32x4& value : values) value = simd::max(value, floor);
    }
    if (has_ceiling_) {
      const F32x4 ceiling = ceiling_;
      BITPRESS_UNROLL for (F32x4& value : values) value = simd::min(value, ceiling);
    }
    if (finds_range_) {
      F32x4 low = low_;
      F32x4 high = high_;
      BITPRESS_UNROLL for (const F32x4 value : values) {
        low = simd::min(low, value);
        high = simd::max(high, value);
      }
      low_ = low;
      high_ = high;
    }
  }

  [[gnu::always_inline]] F32x4 apply(F32x4 value) {
    std::array values{value};
    apply(values);
    return values[0];
  }

  /// Empty unless `finds_range`.
  Range range() const {
    Range range;
    for (int lane = 0; lane < 4; ++lane) range.include({low_[lane], high_[lane]});
    return range;
  }

 private:
  F32x4 floor_;
  F32x4 ceiling_;
  F32x4 low_ = simd::splat(Range().min);
  F32x4 high_ = simd::splat(Range().max);
  bool has_floor_;
  bool has_ceiling_;
  bool finds_range_;
};

/// Eight codes of type int8, uint8 or int16.
template <class Code>
[[gnu::always_inline]] inline I16x8 load_codes(const Code* from) {
  using Codes [[gnu::vector_size(8 * sizeof(Code))]] = Code;
  Codes codes;
  std::memcpy(&codes, from, sizeof codes);
  return __builtin_convertvector(codes, I16x8);
}

/// Precondition: the codes fit the type.
template <class Code>
[[gnu::always_inline]] inline simd::I8x16 pack_codes(I16x8 codes) {
  if constexpr (sizeof(Code) == 2) return simd::bits_as<simd::I8x16>(codes);
#ifdef __wasm_simd128__
  if constexpr (std::is_signed_v<Code>) return __builtin_wasm_narrow_s_i8x16_i16x8(codes, codes);
  return simd::bits_as<simd::I8x16>(__builtin_wasm_narrow_u_i8x16_i16x8(codes, codes));
#else
  return __builtin_convertvector(
      __builtin_shufflevector(codes, codes, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7),
      simd::I8x16);
#endif
}

/// Stores the first `count` of eight codes, or all of them if it is larger.
template <class Code>
[[gnu::always_inline]] inline void store_codes(Code* to, I16x8 codes, size_t count = 8) {
  const simd::I8x16 bytes = pack_codes<Code>(codes);
  if (count < 8) {
    store_first(to, bytes, count * sizeof(Code));
  } else if constexpr (sizeof(Code) == 1) {
    simd::store(to, simd::bits_as<simd::I64x2>(bytes)[0]);
  } else {
    simd::store(to, bytes);
  }
}

}  // namespace bitpress::kernels
