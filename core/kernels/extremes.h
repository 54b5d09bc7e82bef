#pragma once

#include <span>

#include "core/base/range.h"

namespace bitpress::kernels {

/// The lowest and highest value, infinities included. NaNs are passed over.
Range extremes(std::span<const float> values);
Range extremes_reference(std::span<const float> values);

}  // namespace bitpress::kernels
