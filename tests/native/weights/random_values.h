#pragma once

#include <cstdint>
#include <vector>

#include "core/quantize/weights/weights.h"

namespace bitpress {

/// Bell-shaped around 0, and within [-2, 2].
inline std::vector<float> random_values(size_t count, uint32_t seed = 1) {
  std::vector<float> values(count);
  for (float& value : values) {
    for (int i = 0; i < 4; ++i) {
      seed = seed * 1664525 + 1013904223;
      value += static_cast<float>(seed >> 8) * 0x1p-24F - 0.5F;
    }
  }
  return values;
}

inline Weight weight_of(Shape shape, const std::vector<float>& values) {
  return {"weight", std::move(shape), Data::copy_of(bytes_of(values))};
}

}  // namespace bitpress
