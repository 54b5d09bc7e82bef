#pragma once

#include <span>

#include "core/search/progress_range.h"
#include "core/search/search.h"

namespace bitpress {

/// Fits the candidate's layers in run order, each to the inputs that the quantized layers before
/// it really give, by those of `methods` that concern weights and biases. `plan` is the
/// candidate's own. Sets its weight overrides and biases.
void fit_layers(Candidate& candidate, const ResolvedRecipe& settings, const Plan& plan,
                std::span<const Sample> samples, Methods methods, const ProgressRange& progress);

}  // namespace bitpress
