#pragma once

// What LiteRT's GPU accelerator takes. It computes in floats whatever the stored types, and tells
// forms apart mostly by op version.

#include <optional>

#include "core/target/fast_path.h"

namespace bitpress {

/// Why the GPU does not take this version of the op on values of this type, as a sentence.
std::optional<std::string> why_gpu_refuses(OpCode code, int32_t version, TensorType type);

std::vector<SlowOp> ops_off_gpu(const Model& model, SubgraphIndex subgraph);

}  // namespace bitpress
