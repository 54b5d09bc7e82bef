#pragma once

#include <span>

#include "core/quantize/plan/plan.h"
#include "core/run/runtime/sample.h"

namespace bitpress {

/// GPTQ for the gates of integer LSTMs. Moves their float weights onto the codes that the planner
/// will then find. False if there are none.
bool round_lstm_weights(Model& model, const ResolvedRecipe& settings, const Plan& plan,
                        std::span<const Sample> samples);

}  // namespace bitpress
