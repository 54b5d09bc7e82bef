#pragma once

#include "core/weights/weights.h"

namespace bitpress {

/// Runs GPTQ on min/max scales and on clipped ones, and keeps for each row whichever leaves less
/// output error. Clipping gives finer steps, but less room to make up for errors.
WeightChoice choose_with_gptq(const WeightRequest& request);

}  // namespace bitpress
