#pragma once

#include <vector>

#include "core/graph/verify/verify.h"

namespace bitpress {

/// Adds what is wrong with one op's types, scales and version.
void check_op(const Model& model, OpRef ref, std::vector<Fault>& faults);

Fault op_fault(const Model& model, OpRef ref, std::string problem);

}  // namespace bitpress
