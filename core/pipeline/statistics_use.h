#pragma once

// From the statistics that a caller gave to those that the planner goes by.

#include "core/pipeline/options.h"

namespace bitpress {

/// Refuses none, or another model's. Then pins the ranges of linked and aligned ports, and of a
/// uint8 image input, which takes raw pixels.
void prepare_statistics(Candidate& candidate, const QuantizeOptions& options);

}  // namespace bitpress
