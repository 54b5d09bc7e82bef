#include "core/run/runtime/ops/int16_curves.h"

#include <cmath>
#include <cstdlib>

namespace bitpress::op_kernels {
namespace {

constexpr int kLastKnot = 255;

/// The logistic curve at steps of 1/24, in units of 2^-16. Each knot is raised by half of what the
/// chords beside it sag, which halves the largest error.
const std::array<uint16_t, 256>& sigmoid_knots() {
  static const auto kKnots = [] {
    constexpr double kStep = 1.0 / 24;
    std::array<uint16_t, 256> knots{};
    for (int i = 0; i < kLastKnot; ++i) {
      const double y = 1 / (1 + std::exp(-i * kStep));
      const double bend = y * (1 - y) * (2 * y - 1);
      knots[i] = static_cast<uint16_t>(std::lround(65536 * (y + bend * kStep * kStep / 16)));
    }
    knots[kLastKnot] = UINT16_MAX;
    return knots;
  }();
  return kKnots;
}

/// The curve at `magnitude`, whose low `bits` lie between knots, in units of 2^-(16 + bits).
int32_t interpolate(const std::array<uint16_t, 256>& knots, int64_t magnitude, int bits) {
  const auto knot = static_cast<size_t>(magnitude >> bits);
  const auto along = static_cast<int32_t>(magnitude & ((1 << bits) - 1));
  return (knots[knot] << bits) + along * (knots[knot + 1] - knots[knot]);
}

}  // namespace

Int16Table::Int16Table(Affine input, float output_scale,
                       const std::function<float(float)>& function) {
  constexpr int kPieces = 512;
  const float lowest = input.scale * static_cast<float>(INT16_MIN - input.zero_point);
  const float highest = input.scale * static_cast<float>(INT16_MAX - input.zero_point);
  const float step = (highest - lowest) / kPieces;
  const float codes_per_unit = 65536 / (output_scale * INT16_MAX - output_scale * INT16_MIN);
  const auto exact = [&](float x) { return function(x) * codes_per_unit; };
  for (int i = 0; i < kPieces; ++i) {
    const float x = lowest + static_cast<float>(i) * step;
    const float start = std::round(exact(x));
    const float chord = std::round((exact(lowest + static_cast<float>(i + 1) * step) + start) / 2);
    const float sag = chord - std::round(exact(x + step / 2));
    knots_[i] = saturating_cast<int16_t>(start - std::round(sag / 2));
  }
  knots_[kPieces] = saturating_cast<int16_t>(std::round(exact(highest)));
}

Int16Sigmoid::Int16Sigmoid(double input_scale) : knots_(&sigmoid_knots()) {
  double multiplier = input_scale * 3 * 4096;
  for (; multiplier <= INT16_MAX / 2.0 && shift_ <= 30; ++shift_) multiplier *= 2;
  multiplier_ = saturating_cast<int32_t>(multiplier);
}

int64_t Int16Sigmoid::rescale(int16_t code) const {
  return (code * multiplier_ + ((int64_t{1} << shift_) >> 1)) >> shift_;
}

int16_t Int16Sigmoid::logistic(int16_t code) const {
  const int64_t x = rescale(code);
  const int32_t y =
      std::abs(x) >> 9 >= kLastKnot ? INT16_MAX << 10 : interpolate(*knots_, std::abs(x), 9);
  return static_cast<int16_t>((x >= 0 ? y + 512 : (1 << 25) - y + 511) >> 10);
}

/// tanh(x) = 2 * logistic(2 * x) - 1
int16_t Int16Sigmoid::tanh(int16_t code) const {
  const int64_t x = rescale(code);
  const int32_t y =
      std::abs(x) >> 8 >= kLastKnot ? UINT16_MAX << 8 : interpolate(*knots_, std::abs(x), 8);
  return static_cast<int16_t>((x >= 0 ? y - (1 << 23) + 128 : (1 << 23) - y + 127) >> 8);
}

}  // namespace bitpress::op_kernels
