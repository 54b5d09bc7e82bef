#pragma once

// Scales at which an integer kernel aborts or refuses to load. The planner stays clear of them, and
// the verifier checks that it did.

#include "core/model/model.h"

namespace bitpress {

/// The output's scale must be above this, given the largest scale of each of the two data operands.
float least_output_scale(OpCode code, TensorType type, float first_scale, float second_scale);

/// The input's scale must be above this.
float least_input_scale(const Operator& op);

}  // namespace bitpress
