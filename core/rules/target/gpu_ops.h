#pragma once

// What LiteRT's GPU accelerator takes. It computes in floats whatever the stored types, and tells
// forms apart mostly by op version. LiteRT-LM sets it up to share weights between signatures,
// which changes the forms of weights that it reads.

#include <optional>

#include "core/rules/ops/versions.h"
#include "core/rules/target/fast_path.h"
#include "core/rules/target/profile.h"
#include "core/rules/target/stored_op.h"

namespace bitpress {

/// Why the GPU refuses or miscomputes this quantized form of an op that it takes in float. If `op`
/// is the DEQUANTIZE of a constant, `reader` is the op that it feeds.
std::optional<Obstacle> gpu_obstacle(const Target& target, const Operator& op,
                                     const OperandTypes& types, OpCode reader);
std::optional<Obstacle> gpu_obstacle(const Target& target, const StoredOp& stored);

/// Why the GPU would miscompute the op in int8, whatever its types are now.
std::optional<Obstacle> gpu_int8_obstacle(const StoredOp& stored);

/// Those with an obstacle, and those that the GPU lacks in any form.
std::vector<SlowOp> ops_off_gpu(const Target& target, const Model& model, SubgraphIndex subgraph);

}  // namespace bitpress
