#pragma once

#include "core/validate/verdict.h"

namespace bitpress {

/// Holds one output to the limits of each of its readings, or to those that the caller set.
/// `accuracy` is that on the samples' labels, which belong to one of the outputs.
OutputVerdict judge_output(const OutputFigures& figures,
                           const std::optional<LabelAccuracy>& accuracy, Basis basis,
                           const Thresholds& thresholds, const Limits& limits);

}  // namespace bitpress
