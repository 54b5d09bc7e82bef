#pragma once

#include <span>

#include "core/base/range.h"

namespace bitpress::kernels {

/// For kernels that clamp their results: an op with no fused activation.
inline constexpr Range kNoLimits{Range().max, Range().min};

/// The lowest and highest value, infinities included. NaNs are passed over.
Range extremes(std::span<const float> values);
Range extremes_reference(std::span<const float> values);

}  // namespace bitpress::kernels
