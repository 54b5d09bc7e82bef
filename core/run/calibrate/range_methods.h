#pragma once

#include "core/base/histogram.h"
#include "core/base/range.h"
#include "core/rules/recipe/recipe.h"

namespace bitpress {

/// The part of `extremes` that `config.range_method` keeps for an activation of that config. The
/// percentile is `algorithm_params.percentile`, 99.99 unless given.
Range choose_range(const Histogram& histogram, Range extremes, const TensorConfig& config);

/// The range with the least sum of rounding error and `clipping_weight` times clipping error.
Range least_error_range(const Histogram& histogram, Range extremes, int bits, bool symmetric,
                        double clipping_weight = 1);

}  // namespace bitpress
