#pragma once

// Speed on the target. An op that a delegate does not take runs on a builtin CPU kernel, often
// many times slower, and splits the delegate's work in two.

#include <string>
#include <vector>

#include "core/format/model/model.h"
#include "core/rules/target/target.h"

namespace bitpress {

struct SlowOp {
  OpRef op;
  std::string reason;  ///< A sentence: "XNNPACK has no int8 SOFTMAX."
};

/// The ops of a finished model that the target's delegate does not take, in run order: XNNPACK
/// for LiteRT, the GPU accelerator for the GPU, the NPU for an Ethos-U, and none for TFLite Micro.
std::vector<SlowOp> ops_off_fast_path(const Model& model, const Target& target);

}  // namespace bitpress
