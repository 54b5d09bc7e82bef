#include "core/run/kernels/fixed_point.h"

#include <cmath>

namespace bitpress::kernels {

Multiplier quantize_multiplier(double real) {
  constexpr int64_t kOne = int64_t{1} << 31;
  const Multiplier largest{static_cast<int32_t>(real < 0 ? 1 - kOne : kOne - 1), 30};
  if (real == 0 || std::isnan(real)) return {};
  if (std::isinf(real)) return largest;

  int shift = 0;
  int64_t mantissa = std::llround(std::frexp(real, &shift) * static_cast<double>(kOne));
  if (mantissa == kOne) {
    mantissa /= 2;
    ++shift;
  }
  if (shift < -31) return {};
  if (shift > largest.shift) return largest;
  return {static_cast<int32_t>(mantissa), shift};
}

double rounding_nudge(Multiplier multiplier) {
  if (multiplier.shift >= 0) return 0;
  return std::ldexp(multiplier.mantissa < 0 ? -1.0 : 1.0, multiplier.shift - 1);
}

}  // namespace bitpress::kernels
