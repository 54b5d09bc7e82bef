#pragma once

// Which ops Arm's Vela compiler places on an Ethos-U. The U65 takes the same ops as the U55.

#include <optional>
#include <string>
#include <vector>

#include "core/rules/target/fast_path.h"
#include "core/rules/target/stored_op.h"

namespace bitpress {

/// The custom op that stands for a run of NPU ops in Vela's output.
inline constexpr std::string_view kEthosCustomCode = "ethos-u";

bool is_compiled_for_ethos(const Model& model);

/// The command that compiles MODEL for the configuration that the estimates stand for.
std::string vela_command(Runtime runtime);

/// Whether the NPU has the op for these activations, in some shape.
bool npu_has_kernel(Runtime runtime, OpCode code, TensorType activations);

/// Whether the NPU would take this op of a float model once it has these activations.
bool npu_would_take(const StoredOp& stored, Runtime runtime, TensorType activations);

/// Why Vela leaves this op of a finished model to the CPU, as a sentence; nothing if it does not.
std::optional<std::string> why_off_npu(const StoredOp& stored, Runtime runtime);

std::vector<SlowOp> ops_off_npu(const Model& model, SubgraphIndex subgraph, Runtime runtime);

}  // namespace bitpress
