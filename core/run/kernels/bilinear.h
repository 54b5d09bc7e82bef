#pragma once

// Bilinear resizing of tensors laid out as [batch, y, x, channel].

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/range.h"
#include "core/run/kernels/codes.h"

namespace bitpress::kernels {

/// Integer kernels place outputs to this many binary places.
inline constexpr int kFractionBits = 10;

/// An output lies between two inputs, `fraction` of the way from the first.
struct Between {
  size_t before = 0;
  size_t after = 0;
  float fraction = 0;
};

struct Bilinear {
  size_t batches = 1;
  size_t input_height = 1;
  size_t input_width = 1;
  size_t channels = 1;
  std::vector<Between> lines;
  std::vector<Between> columns;
};

/// With `finds_range`, gives the output's extremes.
Range resize_floats(const Bilinear& resize, const float* input, bool finds_range, float* output);
Range resize_floats_reference(const Bilinear& resize, const float* input, bool finds_range,
                              float* output);

/// Ties round away from zero. Codes keep their scale.
void resize_codes(const Bilinear& resize, CodeType type, const void* input, void* output);
void resize_codes_reference(const Bilinear& resize, CodeType type, const void* input, void* output);

}  // namespace bitpress::kernels
