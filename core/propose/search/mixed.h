// The one search over forms. It serves `--min-snr`, `--max-bytes`, `--widen`, the curve and the
// mixes of `auto`, for every kind of model. docs/accuracy.md describes it.
#pragma once

#include "core/propose/search/evaluator.h"

namespace bitpress {

/// Fills in the result's candidate and curve, and gives how that candidate was tuned.
Tuned mix_precisions(const MixRequest& request, Evaluator& evaluator, const ProgressRange& progress,
                     SearchResult& result);

}  // namespace bitpress
