#pragma once

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// Once the op's inputs have their encodings: bounds one that rounding could make zero or negative,
/// where the integer kernel would stop the inference or the float one give no finite number.
void keep_in_domain(Planning& planning, OpRef ref);

}  // namespace bitpress
