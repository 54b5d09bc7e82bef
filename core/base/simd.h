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

/// a * b + c, fused in the relaxed build. Only for core/kernels, which is compiled once per build.
[[gnu::always_inline]] inline F32x4 multiply_add(F32x4 a, F32x4 b, F32x4 c) {
#ifdef __wasm_relaxed_simd__
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#else
  return a * b + c;
#endif
}

}  // namespace bitpress::simd
