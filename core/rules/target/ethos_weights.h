#pragma once

#include <cstdint>

#include "core/rules/target/stored_op.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// About how many bytes Vela stores for a layer on the NPU: its compressed weights, and a bias and
/// a scale for each channel. It is 0 for an op without constant weights.
uint64_t encoded_weight_bytes(const StoredOp& stored, Runtime runtime);

}  // namespace bitpress
