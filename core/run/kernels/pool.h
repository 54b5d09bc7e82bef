#pragma once

// Pooling. Padding counts for nothing, and every window holds some input. Dilation is 1.

#include <cstddef>
#include <cstdint>

#include "core/base/range.h"
#include "core/run/kernels/codes.h"
#include "core/run/kernels/window.h"

namespace bitpress::kernels {

enum class PoolKind : uint8_t { Average, Max, L2 };

struct Pool : Window {
  size_t channels = 1;
  PoolKind kind = PoolKind::Average;
};

/// Clamps to `limits`. With `finds_range`, gives the output's extremes.
Range pool_floats(const Pool& pool, const float* input, Range limits, bool finds_range,
                  float* output);
Range pool_floats_reference(const Pool& pool, const float* input, Range limits, bool finds_range,
                            float* output);

/// Average, with ties rounded away from zero, or Max. Codes keep their scale.
void pool_codes(const Pool& pool, const void* input, const CodeFormat& format, void* output);
void pool_codes_reference(const Pool& pool, const void* input, const CodeFormat& format,
                          void* output);

}  // namespace bitpress::kernels
