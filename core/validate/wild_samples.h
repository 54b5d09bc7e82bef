#pragma once

#include "core/validate/sample_survey.h"
#include "core/validate/verdict.h"

namespace bitpress {

/// Whether the model gives a wild sample the same answer once it is clipped to the size of the
/// `ordinary` ones. Only then can ranges do without it: otherwise it is a rare event, not a glitch.
bool survives_clipping(const Model& model, Sample sample, const WildSample& wild,
                       std::span<const Sample> ordinary, const StateOptions& state,
                       const OutputKinds& kinds);

}  // namespace bitpress
