#pragma once

#include "core/fit/layers.h"
#include "core/run/statistics/moments.h"

namespace bitpress {

/// A guess for when there are no samples: neighbouring pixels are alike, and inputs that cannot be
/// negative have a common mean. It has no rows for a layer too wide for a guess to pay.
Moments typical_inputs(const Model& model, const Layer& layer);

}  // namespace bitpress
