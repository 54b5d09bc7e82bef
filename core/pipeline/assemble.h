#pragma once

// From the chosen candidate to a sound model for the target, and what the report says of it.

#include "core/graph/normalize/normalize.h"
#include "core/pipeline/quantize.h"

namespace bitpress {

/// Fills in all of the result but its verdict. Fails for one that is unchanged, unsound or wrong
/// for the target.
Quantized assemble(const Model& original, const Normalized& normalized, const Candidate& candidate,
                   const QuantizeJob& job, Report report);

/// Samples that a result was calibrated or tuned on flatter it. Any others are as good as held out.
Basis basis_of(const QuantizeJob& job, bool is_fitted);

}  // namespace bitpress
