#pragma once

// 128-bit vectors on the compiler's vector extensions, so that the same kernels compile to WASM
// SIMD and, natively, run under the sanitizers. The usual operators work lane by lane.

#include <cstdint>
#include <cstring>

namespace bitpress::simd {

using F32x4 [[gnu::vector_size(16)]] = float;
using I32x4 [[gnu::vector_size(16)]] = int32_t;
using I16x8 [[gnu::vector_size(16)]] = int16_t;
using I8x16 [[gnu::vector_size(16)]] = int8_t;
using I64x2 [[gnu::vector_size(16)]] = int64_t;

/// `from` need not be aligned.
template <class Vector = F32x4>
[[gnu::always_inline]] inline Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
[[gnu::always_inline]] inline void store(void* to, Vector vector) {
  std::memcpy(to, &vector, sizeof vector);
}

[[gnu::always_inline]] inline F32x4 splat(float value) { return F32x4{value, value, value, value}; }

/// One instruction each, unlike the IEEE forms. A NaN in `b` gives `a`.
[[gnu::always_inline]] inline F32x4 min(F32x4 a, F32x4 b) { return b < a ? b : a; }
[[gnu::always_inline]] inline F32x4 max(F32x4 a, F32x4 b) { return a < b ? b : a; }

[[gnu::always_inline]] inline F32x4 abs(F32x4 a) { return __builtin_elementwise_abs(a); }

[[gnu::always_inline]] inline F32x4 round_ties_to_even(F32x4 a) {
  return __builtin_elementwise_roundeven(a);
}

[[gnu::always_inline]] inline F32x4 to_float(I32x4 a) { return __builtin_convertvector(a, F32x4); }

/// The same bits as another type of vector.
template <class To, class From>
[[gnu::always_inline]] inline To bits_as(From vector) {
  return __builtin_bit_cast(To, vector);
}

/// The first four lanes, and the last four.
[[gnu::always_inline]] inline I32x4 widen_low(I16x8 a) {
  return __builtin_convertvector(__builtin_shufflevector(a, a, 0, 1, 2, 3), I32x4);
}
[[gnu::always_inline]] inline I32x4 widen_high(I16x8 a) {
  return __builtin_convertvector(__builtin_shufflevector(a, a, 4, 5, 6, 7), I32x4);
}

/// Precondition: every lane fits 16 bits.
[[gnu::always_inline]] inline I16x8 narrow(I32x4 low, I32x4 high) {
#ifdef __wasm_simd128__
  return bits_as<I16x8>(__builtin_wasm_narrow_s_i16x8_i32x4(low, high));
#else
  return __builtin_convertvector(__builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7), I16x8);
#endif
}

/// Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1], which wraps only if all four are -32768.
[[gnu::always_inline]] inline I32x4 dot_pairs(I16x8 a, I16x8 b) {
#ifdef __wasm_simd128__
  return __builtin_wasm_dot_s_i32x4_i16x8(a, b);
#else
  const I32x4 low = widen_low(a) * widen_low(b);
  const I32x4 high = widen_high(a) * widen_high(b);
  return __builtin_shufflevector(low, high, 0, 2, 4, 6) +
         __builtin_shufflevector(low, high, 1, 3, 5, 7);
#endif
}

/// a * b + c, fused in the relaxed build. Only for core/run/kernels, which is compiled once per
/// build.
[[gnu::always_inline]] inline F32x4 multiply_add(F32x4 a, F32x4 b, F32x4 c) {
#ifdef __wasm_relaxed_simd__
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#else
  return a * b + c;
#endif
}

}  // namespace bitpress::simd
