#pragma once

#include <map>

#include "core/quantize/plan/plan.h"

namespace bitpress {

/// The scales with the least squared error, for each embedding table that has some for every row.
/// A lookup sums nothing, so the nearest codes are the best. Skips the tables in `known`.
std::map<TensorRef, FixedWeight> clipped_tables(const Model& model, const ResolvedRecipe& settings,
                                                const Plan& plan,
                                                const std::map<TensorRef, FixedWeight>& known = {});

}  // namespace bitpress
