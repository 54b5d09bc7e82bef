#pragma once

#include <optional>

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// The scales that quantization-aware training gave a weight, if the request can take them and the
/// values still lie on their steps.
std::optional<WeightChoice> trained_choice(const Tensor& tensor, const WeightRequest& request);

}  // namespace bitpress
