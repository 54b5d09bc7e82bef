#pragma once

#include <map>

#include "core/quantize/plan/plan.h"

namespace bitpress {

/// The scales with the least squared error, for each embedding table that has some for every row.
/// A lookup sums nothing, so the nearest codes are the best.
std::map<TensorRef, FixedWeight> clipped_tables(const Model& model, const ResolvedRecipe& settings,
                                                const Plan& plan);

}  // namespace bitpress
