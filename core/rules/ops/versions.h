#pragma once

// Op versions make a runtime that is too old refuse a model, rather than misread it.

#include <string>
#include <string_view>

#include "core/format/model/model.h"

namespace bitpress {

/// What an op's version depends on, besides its options and ranks.
struct OperandTypes {
  TensorType activations = TensorType::Float32;  ///< Float32 unless they are quantized.
  TensorType weights = TensorType::Float32;
  bool per_channel = false;
  bool blockwise = false;
  bool mixes_float_widths = false;  ///< Its weights were stored in float16, and its bias was not.
};

OperandTypes operand_types(const Subgraph& subgraph, const Operator& op);

/// The version that `op` would need with operands of these types.
int32_t version_for(const Operator& op, const OperandTypes& types);

/// The lowest version of `op` that covers its operand types and quantization.
int32_t required_version(const Subgraph& subgraph, const Operator& op);

/// The first TensorFlow Lite release that has this version of the op, as "2.3.0"; empty if unknown.
std::string_view first_runtime_with(OpCode code, int32_t version);

/// The first release from which every later one runs `op` rightly on these types, which may be
/// later than its version says; empty if unknown. See releases.cpp for what was tried.
std::string_view first_release_for(const Operator& op, const OperandTypes& types);
std::string_view first_release_for(const Subgraph& subgraph, const Operator& op);

/// Whether release `a` came before `b`. An empty one comes before all others.
bool is_older_runtime(std::string_view a, std::string_view b);

/// The newest release that any op of the model needs.
std::string min_runtime_version(const Model& model);

/// Raises each op's version to `required_version`, and rewrites the `min_runtime_version` metadata.
void update_versions(Model& model);

}  // namespace bitpress
