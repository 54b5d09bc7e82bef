#include "core/run/kernels/smooth.h"

#include <numbers>

#include "core/run/kernels/rounding.h"

namespace bitpress::kernels {
namespace {

constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
constexpr float kGeluSlope = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
constexpr float kGeluCubic = 0.044715F;

// Each function is an object that is made before its loop, and holds its constants as `opaque`.

template <size_t kCount>
class Polynomial {
 public:
  /// From the highest power down.
  template <class... Floats>
  [[gnu::always_inline]] explicit Polynomial(Floats... coefficients)
      : coefficients_{opaque(coefficients)...} {}

  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const {
    F32x4 sum = coefficients_[0];
    BITPRESS_UNROLL for (size_t i = 1; i < kCount; ++i) sum =
        simd::multiply_add(sum, x, coefficients_[i]);
    return sum;
  }

 private:
  std::array<F32x4, kCount> coefficients_;
};

/// For x <= 0, unless it may overflow.
/// e^x = 2^n * e^r with |r| <= ln(2) / 2, where a Taylor series of seven terms is enough.
template <bool kMayOverflow>
class Exponential {
 public:
  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const {
    // Subnormal results are slow, so they are 0 here.
    const I32x4 underflows = x < lowest_;
    x = simd::max(x, lowest_);
    if constexpr (kMayOverflow) x = simd::min(x, highest_);
    const F32x4 rounded = simd::multiply_add(x, log2_e_, rounder_);
    const F32x4 n = rounded - rounder_;
    F32x4 result =
        series_(simd::multiply_add(n, minus_ln2_low_, simd::multiply_add(n, minus_ln2_high_, x)));
    const auto exponent = simd::bits_as<I32x4>(rounded);
    if constexpr (kMayOverflow) {
      // In two factors, since 2^128 is no float.
      const I32x4 half = (exponent - simd::bits_as<I32x4>(rounder_)) >> 1;
      result = result * power_of_two(exponent - half) *
               power_of_two(simd::bits_as<I32x4>(rounder_) + half);
    } else {
      result *= power_of_two(exponent);
    }
    return simd::bits_as<F32x4>(simd::bits_as<I32x4>(result) & ~underflows);
  }

 private:
  static constexpr float kLn2High = 0x1.62e4p-1F;

  [[gnu::always_inline]] static F32x4 power_of_two(I32x4 biased_exponent) {
    return simd::bits_as<F32x4>(biased_exponent << 23);
  }

  F32x4 lowest_ = opaque(-87.0F);
  F32x4 highest_ = opaque(89.0F);
  F32x4 log2_e_ = opaque(std::numbers::log2e_v<float>);
  /// Adding this rounds to an integer, and leaves it in the low bits with a float's exponent bias.
  F32x4 rounder_ = opaque(0x1.8p23F + 127);
  F32x4 minus_ln2_high_ = opaque(-kLn2High);
  F32x4 minus_ln2_low_ = opaque(static_cast<float>(kLn2High - std::numbers::ln2));
  Polynomial<7> series_{1 / 720.F, 1 / 120.F, 1 / 24.F, 1 / 6.F, 1 / 2.F, 1.F, 1.F};
};

struct LogisticVectors {
  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const { return one / (one + exp(F32x4{} - x)); }

  Exponential<true> exp;
  F32x4 one = opaque(1.0F);
};

struct TanhVectors {
  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const {
    const F32x4 half_way = logistic(x + x);
    // Near 0 the subtraction would cancel.
    return signs.abs(x) < near ? x * series(x * x) : half_way + half_way - logistic.one;
  }

  LogisticVectors logistic;
  Signs signs;
  F32x4 near = opaque(0.25F);
  Polynomial<5> series{62 / 2835.F, -17 / 315.F, 2 / 15.F, -1 / 3.F, 1.F};
};

/// By formula 7.1.26 of Abramowitz and Stegun for erfc, which is good to 1.5e-7.
struct GeluVectors {
  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const {
    const F32x4 t = one / simd::multiply_add(signs.abs(x), slope, one);
    const F32x4 tail = t * halved_series(t) * exp(x * minus_half * x);
    return x * (x < F32x4{} ? tail : one - tail);
  }

  Exponential<false> exp;
  Signs signs;
  F32x4 one = opaque(1.0F);
  F32x4 minus_half = opaque(-0.5F);
  F32x4 slope = opaque(0.3275911F * kRootHalf);
  Polynomial<5> halved_series{1.061405429F / 2, -1.453152027F / 2, 1.421413741F / 2,
                              -0.284496736F / 2, 0.254829592F / 2};
};

struct ApproximateGeluVectors {
  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const { return x * logistic(x * factor(x * x)); }

  LogisticVectors logistic;
  Polynomial<2> factor{2 * kGeluSlope * kGeluCubic, 2 * kGeluSlope};
};

/// Calls `visit(results, how many count)` for each four values.
template <class Function, class Visit>
[[gnu::always_inline]] inline void map_fours(std::span<const float> from, float* to,
                                             const Function& function, Visit visit) {
  const size_t rest = from.size() % 4;
  const size_t whole = from.size() - rest;
  BITPRESS_PLAIN_LOOP for (size_t i = 0; i != whole; i += 4) {
    const F32x4 results = function(simd::load(&from[i]));
    simd::store(to + i, results);
    visit(results, 4);
  }
  if (rest == 0) return;
  const F32x4 results = function(F32x4{from[whole], from[whole + rest / 2], from.back(), 0});
  store_floats(to + whole, results, rest);
  visit(results, static_cast<int32_t>(rest));
}

template <class Function>
[[gnu::noinline, gnu::flatten]] void map_function(std::span<const float> from, float* to) {
  const Function function{};
  map_fours(from, to, function, [](F32x4 /*results*/, int32_t /*count*/) {});
}

template <bool kMayOverflow>
[[gnu::noinline, gnu::flatten]] float add_exponentials(std::span<const float> from, float largest,
                                                       float beta, float* to) {
  const Exponential<kMayOverflow> exp{};
  const F32x4 shift = simd::splat(largest);
  const F32x4 factor = simd::splat(beta);
  F32x4 sums{};
  map_fours(
      from, to, [&] [[gnu::always_inline]] (F32x4 x) { return exp((x - shift) * factor); },
      [&](F32x4 results, int32_t count) { sums += I32x4{0, 1, 2, 3} < count ? results : F32x4{}; });
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

float smooth_value(Smooth function, float x) {
  switch (function) {
    case Smooth::Exp: return std::exp(x);
    case Smooth::Logistic: return 1 / (1 + std::exp(-x));
    case Smooth::Tanh: return std::tanh(x);
    case Smooth::Gelu: return 0.5F * x * std::erfc(-x * kRootHalf);
    case Smooth::ApproximateGelu: break;
  }
  return 0.5F * x * (1 + std::tanh(kGeluSlope * (x + kGeluCubic * x * x * x)));
}

}  // namespace

void map_smooth(Smooth function, std::span<const float> from, float* to) {
  switch (function) {
    case Smooth::Exp: return map_function<Exponential<true>>(from, to);
    case Smooth::Logistic: return map_function<LogisticVectors>(from, to);
    case Smooth::Tanh: return map_function<TanhVectors>(from, to);
    case Smooth::Gelu: return map_function<GeluVectors>(from, to);
    case Smooth::ApproximateGelu: return map_function<ApproximateGeluVectors>(from, to);
  }
}

void map_smooth_reference(Smooth function, std::span<const float> from, float* to) {
  for (size_t i = 0; i < from.size(); ++i) to[i] = smooth_value(function, from[i]);
}

float sum_exponentials(std::span<const float> from, float largest, float beta, float* to) {
  return (beta >= 0 ? add_exponentials<false> : add_exponentials<true>)(from, largest, beta, to);
}

float sum_exponentials_reference(std::span<const float> from, float largest, float beta,
                                 float* to) {
  float sum = 0;
  for (size_t i = 0; i < from.size(); ++i) {
    to[i] = std::exp((from[i] - largest) * beta);
    sum += to[i];
  }
  return sum;
}

}  // namespace bitpress::kernels
