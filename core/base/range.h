#pragma once

#include <limits>

namespace bitpress {

/// A closed interval of real values. It starts empty.
struct Range {
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();

  bool empty() const { return !(min <= max); }

  void include(const Range& other) {
    if (other.min < min) min = other.min;
    if (other.max > max) max = other.max;
  }

  bool operator==(const Range&) const = default;
};

/// Magnitudes from here up stand for "minus infinity" in masks and padding, and stay out of ranges.
inline constexpr float kSentinelMagnitude = 3e38F;

}  // namespace bitpress
