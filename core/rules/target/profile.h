#pragma once

// What each runtime can run, as data. The planner asks before it chooses a form for an op, and
// check.h asks of every op in a finished model.

#include <optional>
#include <string>
#include <string_view>

#include "core/format/model/model.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// The facts about an op that decide whether a runtime has a kernel for it.
struct OpForm {
  OpCode code = OpCode::Add;
  std::string custom_code;

  /// The type of the data that the op computes on: its first input that is not a shape, an index
  /// or a condition.
  TensorType activations = TensorType::Float32;

  /// Set for ops with a weight operand, and for DEQUANTIZE and EMBEDDING_LOOKUP of a constant.
  std::optional<TensorType> weights;
  bool per_channel_weights = false;
  bool blockwise_weights = false;

  bool on_npu = false;  ///< The target's NPU takes the op, so it needs no kernel on the CPU.
};

struct Obstacle {
  std::string code;    ///< Stable and kebab-case: "missing-op", "hybrid", "missing-type".
  std::string reason;  ///< A sentence: "TFLite Micro has no int16 kernel for DIV."
  std::string remedy;  ///< A sentence.
};

/// Why the target cannot run an op in this form; nothing when it can. Covers the runtime's kernels
/// and `per_tensor_fully_connected`, not `integer_only` or op versions.
std::optional<Obstacle> find_obstacle(const Target& target, const OpForm& form);

/// The post-processing op of SSD detectors. The runtimes have it only in float, and its outputs are
/// boxes, class numbers and a count, so it stays in float even in an integer-only model.
bool is_detection_op(const Operator& op);

/// "LiteRT", "TFLite Micro", "Ethos-U55"
std::string_view name_of(Runtime runtime);

}  // namespace bitpress
