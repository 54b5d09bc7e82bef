#include "core/runtime/ops/curves.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/base/simd.h"

namespace bitpress::op_kernels {
namespace {

using simd::F32x4;
using simd::I32x4;
using simd::splat;

constexpr size_t kLanes = 4;
constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
constexpr float kGeluSlope = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
constexpr float kGeluCubic = 0.044715F;

/// The coefficients run from the highest power down.
template <class... Floats>
[[gnu::always_inline]] inline F32x4 polynomial(F32x4 x, float highest, Floats... lower) {
  F32x4 sum = splat(highest);
  ((sum = sum * x + lower), ...);
  return sum;
}

[[gnu::always_inline]] inline F32x4 power_of_two(I32x4 exponent) {
  return std::bit_cast<F32x4>((exponent + 127) << 23);
}

/// e^x = 2^n * e^r with |r| <= ln(2) / 2, where a Taylor series of seven terms is enough.
[[gnu::always_inline]] inline F32x4 exp_vector(F32x4 x) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kLn2High = 0x1.62e4p-1F;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  // Subnormal results are slow, so they are 0 here.
  const auto underflows = x < -87.0F;
  x = simd::min(simd::max(x, splat(-87)), splat(89));
  const F32x4 rounded = x * std::numbers::log2e_v<float> + kRounder;
  const F32x4 n = rounded - kRounder;
  const F32x4 r = x - n * kLn2High - n * kLn2Low;
  const F32x4 series = polynomial(r, 1 / 720.F, 1 / 120.F, 1 / 24.F, 1 / 6.F, 1 / 2.F, 1.F, 1.F);
  const I32x4 exponent = (std::bit_cast<I32x4>(rounded) << 23 >> 23);
  // In two factors, since 2^128 is no float.
  const I32x4 half = exponent >> 1;
  return underflows ? splat(0) : series * power_of_two(half) * power_of_two(exponent - half);
}

[[gnu::always_inline]] inline F32x4 logistic_vector(F32x4 x) {
  return 1.0F / (1.0F + exp_vector(-x));
}

[[gnu::always_inline]] inline F32x4 tanh_vector(F32x4 x) {
  // Near 0 the subtraction would cancel.
  const F32x4 near = x * polynomial(x * x, 62 / 2835.F, -17 / 315.F, 2 / 15.F, -1 / 3.F, 1.F);
  return simd::abs(x) < 0.25F ? near : 2.0F * logistic_vector(x + x) - 1.0F;
}

/// By formula 7.1.26 of Abramowitz and Stegun for erfc, which is good to 1.5e-7.
[[gnu::always_inline]] inline F32x4 gelu_vector(F32x4 x) {
  const F32x4 z = simd::abs(x) * kRootHalf;
  const F32x4 t = 1.0F / (1.0F + 0.3275911F * z);
  const F32x4 tail =
      0.5F * t * exp_vector(-z * z) *
      polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return x * (x < 0.0F ? tail : 1.0F - tail);
}

[[gnu::always_inline]] inline F32x4 approximate_gelu_vector(F32x4 x) {
  return x * logistic_vector(2 * kGeluSlope * (x + kGeluCubic * x * x * x));
}

template <F32x4 (*kFunction)(F32x4)>
void map_vectors(std::span<const float> from, float* to) {
  size_t i = 0;
  for (; i + kLanes <= from.size(); i += kLanes)
    simd::store(to + i, kFunction(simd::load(&from[i])));
  if (i == from.size()) return;
  float rest[kLanes] = {};
  std::ranges::copy(from.subspan(i), rest);
  simd::store(rest, kFunction(simd::load(rest)));
  std::copy_n(rest, from.size() - i, to + i);
}

float exp_reference(float x) { return std::exp(x); }
float logistic_reference(float x) { return 1 / (1 + std::exp(-x)); }
float tanh_reference(float x) { return std::tanh(x); }
float gelu_reference(float x) { return 0.5F * x * std::erfc(-x * kRootHalf); }
float approximate_gelu_reference(float x) {
  return 0.5F * x * (1 + std::tanh(kGeluSlope * (x + kGeluCubic * x * x * x)));
}

template <F32x4 (*kFast)(F32x4), float (*kReference)(float)>
Curve choose(KernelPath path) {
  return path == KernelPath::Fast ? map_vectors<kFast> : map_each<kReference>;
}

template <class FourTerms, class Term>
float add_up(size_t count, KernelPath path, FourTerms four_terms, Term term) {
  size_t i = 0;
  F32x4 even = splat(0);
  F32x4 odd = splat(0);
  for (; path == KernelPath::Fast && i + 2 * kLanes <= count; i += 2 * kLanes) {
    even += four_terms(i);
    odd += four_terms(i + kLanes);
  }
  const F32x4 lanes = even + odd;
  float sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  for (; i < count; ++i) sum += term(i);
  return sum;
}

}  // namespace

Curve exp_curve(KernelPath path) { return choose<exp_vector, exp_reference>(path); }
Curve logistic_curve(KernelPath path) { return choose<logistic_vector, logistic_reference>(path); }
Curve tanh_curve(KernelPath path) { return choose<tanh_vector, tanh_reference>(path); }

Curve gelu_curve(KernelPath path, bool approximate) {
  return approximate ? choose<approximate_gelu_vector, approximate_gelu_reference>(path)
                     : choose<gelu_vector, gelu_reference>(path);
}

float sum_of(std::span<const float> values, KernelPath path) {
  return add_up(
      values.size(), path, [&](size_t i) { return simd::load(&values[i]); },
      [&](size_t i) { return values[i]; });
}

float dot_product(const float* a, const float* b, size_t count, KernelPath path) {
  return add_up(
      count, path, [=](size_t i) { return simd::load(a + i) * simd::load(b + i); },
      [=](size_t i) { return a[i] * b[i]; });
}

}  // namespace bitpress::op_kernels
