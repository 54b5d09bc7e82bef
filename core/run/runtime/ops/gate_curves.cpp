#include "core/run/runtime/ops/gate_curves.h"

#include <algorithm>
#include <cstdlib>

#include "core/run/kernels/fixed_point.h"

namespace bitpress::op_kernels {
namespace {

// Qn has n integer bits and 15 - n fractional ones. Q0 cannot hold 1, and takes its largest value.
constexpr int32_t kOne = INT16_MAX;
constexpr int32_t kOneInQ2 = 1 << 13;

constexpr int32_t fixed(double real, int fractional_bits = 15) {
  return static_cast<int32_t>(real * (1 << fractional_bits) + (real < 0 ? -0.5 : 0.5));
}

int32_t saturated(int32_t x) { return std::clamp(x, INT16_MIN, INT16_MAX); }

/// Qa * Qb gives Q(a + b).
int32_t times(int32_t a, int32_t b) { return saturated((a * b + (1 << 14)) >> 15); }

/// e^x in Q0 for -1/4 <= x < 0, by a Taylor series around -1/8.
int32_t exp_near_zero(int32_t x) {
  using kernels::rounding_divide_by_power_of_two;
  constexpr int32_t kCentre = fixed(0.8824969025845955);
  const int32_t t = x + fixed(0.125);
  const int32_t t2 = times(t, t);
  const int32_t from_cube =
      times(rounding_divide_by_power_of_two(times(t2, t2), 2) + times(t2, t), fixed(1.0 / 3));
  return saturated(kCentre +
                   times(kCentre, t + rounding_divide_by_power_of_two(from_cube + t2, 1)));
}

/// e^x in Q0 for x < 0: the remainder modulo 1/4, times a factor for each higher bit of x.
int32_t exp_of_negative(int32_t x, int integer_bits) {
  // e^-1/4, e^-1/2, e^-1 and so on to e^-16.
  constexpr int32_t kFactors[] = {fixed(0.7788007831), fixed(0.6065306597), fixed(0.3678794412),
                                  fixed(0.1353352832), fixed(0.0183156389), fixed(0.0003354626),
                                  fixed(0.0000001125)};
  const int32_t quarter = 1 << (13 - integer_bits);
  if (x < -128 * quarter) return 0;
  const int32_t remainder = (x & (quarter - 1)) - quarter;
  int32_t result = exp_near_zero(remainder * (1 << integer_bits));
  int32_t quarters = (remainder - x) / quarter;
  for (const int32_t factor : kFactors) {
    if ((quarters & 1) != 0) result = times(result, factor);
    quarters >>= 1;
  }
  return result;
}

/// 2 / (1 + x) in Q2 for x in Q0, by three steps of Newton's method.
int32_t two_over_one_plus(int32_t x) {
  const int32_t half_sum = (x + kOne + 1) / 2;
  int32_t estimate = fixed(48.0 / 17, 13) + times(half_sum, fixed(-32.0 / 17, 13));
  for (int step = 0; step < 3; ++step)
    estimate += saturated(4 * times(estimate, kOneInQ2 - times(half_sum, estimate)));
  return estimate;
}

}  // namespace

int16_t fixed_point_logistic(int16_t x) {
  if (x == 0) return fixed(0.5);
  const int32_t upper = saturated(2 * two_over_one_plus(exp_of_negative(-std::abs(x), 3)));
  return static_cast<int16_t>(x > 0 ? upper : kOne - upper);
}

int16_t fixed_point_tanh(int16_t x, int integer_bits) {
  if (x == 0) return 0;
  // One more integer bit doubles x.
  const int32_t upper = saturated(
      4 * (two_over_one_plus(exp_of_negative(-std::abs(x), integer_bits + 1)) - kOneInQ2));
  return static_cast<int16_t>(x > 0 ? upper : -upper);
}

}  // namespace bitpress::op_kernels
