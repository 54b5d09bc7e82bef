#pragma once

// What XNNPACK, LiteRT's default CPU delegate, takes.

#include "core/rules/target/fast_path.h"

namespace bitpress {

std::vector<SlowOp> ops_off_xnnpack(const Model& model, SubgraphIndex subgraph);

}  // namespace bitpress
