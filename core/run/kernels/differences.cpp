#include "core/run/kernels/differences.h"

#include <numbers>

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

using F64x2 [[gnu::vector_size(16)]] = double;

constexpr float kRatioEpsilon = 1e-9F;
constexpr Range kRatioLimits{1e-37F, 1e38F};

[[gnu::always_inline]] inline F64x2 low_doubles(F32x4 four) {
  return __builtin_convertvector(__builtin_shufflevector(four, four, 0, 1), F64x2);
}

[[gnu::always_inline]] inline F64x2 load_doubles(const float* two) {
  return low_doubles(simd::bits_as<F32x4>(simd::I64x2{simd::load<int64_t>(two), 0}));
}

/// Of normal, positive numbers: x = 2^n * m with m near 1, and ln m = 2 artanh((m - 1) / (m + 1)).
class Logarithm {
 public:
  [[gnu::always_inline]] F32x4 operator()(F32x4 x) const {
    const auto bits = simd::bits_as<I32x4>(x);
    const I32x4 exponent = (bits - root_half_) >> 23;
    const auto m = simd::bits_as<F32x4>(bits - (exponent << 23));
    const F32x4 s = (m - one_) / (m + one_);
    F32x4 series = terms_[0];
    BITPRESS_UNROLL for (size_t i = 1; i < terms_.size(); ++i) series =
        series * (s * s) + terms_[i];
    return simd::to_float(exponent) * ln2_ + s * series;
  }

 private:
  I32x4 root_half_ = opaque<I32x4>(std::numbers::sqrt2_v<float> / 2);
  F32x4 one_ = opaque(1.0F);
  F32x4 ln2_ = opaque(std::numbers::ln2_v<float>);
  std::array<F32x4, 5> terms_{opaque(2 / 9.F), opaque(2 / 7.F), opaque(2 / 5.F), opaque(2 / 3.F),
                              opaque(2.F)};
};

}  // namespace

SquareSums sum_squares_reference(std::span<const float> a, std::span<const float> b) {
  SquareSums sums;
  for (size_t i = 0; i < a.size(); ++i) {
    const double x = a[i];
    const double y = b[i];
    sums = {sums.a + x * x, sums.b + y * y, sums.difference + (y - x) * (y - x)};
  }
  return sums;
}

SquareSums sum_squares(std::span<const float> a, std::span<const float> b) {
  const size_t whole = a.size() - a.size() % 4;
  std::array<std::array<F64x2, 3>, 2> chains{};
  BITPRESS_PLAIN_LOOP for (size_t i = 0; i != whole; i += 4) {
    BITPRESS_UNROLL for (size_t chain = 0; chain < 2; ++chain) {
      const F64x2 x = load_doubles(&a[i + 2 * chain]);
      const F64x2 y = load_doubles(&b[i + 2 * chain]);
      chains[chain][0] += x * x;
      chains[chain][1] += y * y;
      chains[chain][2] += (y - x) * (y - x);
    }
  }
  const auto total = [&](size_t which) {
    const F64x2 sum = chains[0][which] + chains[1][which];
    return sum[0] + sum[1];
  };
  const SquareSums rest = sum_squares_reference(a.subspan(whole), b.subspan(whole));
  return {total(0) + rest.a, total(1) + rest.b, total(2) + rest.difference};
}

double sum_divergence_reference(std::span<const float> p, std::span<const float> q) {
  double sum = 0;
  for (size_t i = 0; i < p.size(); ++i) {
    if (p[i] <= 0) continue;
    const float ratio = (p[i] + kRatioEpsilon) / (std::max(q[i], 0.0F) + kRatioEpsilon);
    sum += double{p[i]} * std::log(clamp_keeping_nan(ratio, kRatioLimits));
  }
  return sum;
}

[[gnu::flatten]] double sum_divergence(std::span<const float> p, std::span<const float> q) {
  const size_t whole = p.size() - p.size() % 4;
  const Logarithm logarithm{};
  const F32x4 epsilon = opaque(kRatioEpsilon);
  const F32x4 least = opaque(kRatioLimits.min);
  const F32x4 most = opaque(kRatioLimits.max);
  const auto high_doubles = [](F32x4 x) {
    return low_doubles(__builtin_shufflevector(x, x, 2, 3, 2, 3));
  };
  F64x2 sum{};
  BITPRESS_PLAIN_LOOP for (size_t i = 0; i != whole; i += 4) {
    const F32x4 weight = simd::max(simd::load(&p[i]), F32x4{});
    const F32x4 ratio = (weight + epsilon) / (simd::max(simd::load(&q[i]), F32x4{}) + epsilon);
    const F32x4 logs = logarithm(simd::min(simd::max(ratio, least), most));
    sum += low_doubles(weight) * low_doubles(logs) + high_doubles(weight) * high_doubles(logs);
  }
  return sum[0] + sum[1] + sum_divergence_reference(p.subspan(whole), q.subspan(whole));
}

}  // namespace bitpress::kernels
