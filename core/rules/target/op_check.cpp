#include "core/rules/target/op_check.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/ops/versions.h"
#include "core/rules/target/ethos_ops.h"
#include "core/rules/target/gpu_ops.h"
#include "core/rules/target/micro_limits.h"
#include "core/rules/target/micro_ops.h"
#include "core/rules/target/stored_op.h"
#include "core/rules/target/vela_faults.h"

namespace bitpress {
namespace {

const Tensor* weights_of(const StoredOp& stored) {
  switch (stored.op.code) {
    case OpCode::Dequantize: {
      const Tensor* input = stored.input(0);
      return input != nullptr && stored.model.is_constant(*input) ? input : nullptr;
    }
    case OpCode::Svdf: return stored.input(1);
    case OpCode::UnidirectionalSequenceLstm: return stored.input(2);
    default: {
      const OpRow* row = op_row(stored.op.code);
      return row != nullptr && row->has_weights() ? stored.input(row->weights.input) : nullptr;
    }
  }
}

const Tensor* data_of(const StoredOp& stored) {
  const MicroOp* row = micro_op(stored.op.code, stored.op.custom_code);
  return stored.input(row != nullptr ? row->data_input : 0);
}

OpForm form_of(const StoredOp& stored) {
  OpForm form{.code = stored.op.code, .custom_code = stored.op.custom_code};
  if (const Tensor* data = data_of(stored)) form.activations = data->type;
  if (const Tensor* weights = weights_of(stored)) {
    form.weights = weights->type;
    form.per_channel_weights = weights->quantization.scales.size() > 1;
    form.blockwise_weights = weights->quantization.blocks.has_value();
  }
  return form;
}

/// QUANTIZE of a graph input and DEQUANTIZE to a graph output count too: they take or give floats.
bool touches_floats(const StoredOp& stored) {
  const auto is_float = [&](TensorIndex index) {
    return index != kNoTensor &&
           type_row(stored.subgraph.tensors[index].type).type_class == TypeClass::Float;
  };
  return std::ranges::any_of(stored.op.inputs, is_float) ||
         std::ranges::any_of(stored.op.outputs, is_float);
}

/// Whether this is a detector's post-processing op, or a DEQUANTIZE that feeds one.
bool serves_detection(const StoredOp& stored) {
  const auto is_fed = [&](const Operator& reader) {
    return is_detection_op(reader) && std::ranges::contains(reader.inputs, stored.op.outputs[0]);
  };
  return is_detection_op(stored.op) ||
         (stored.op.code == OpCode::Dequantize && stored.output() != nullptr &&
          std::ranges::any_of(stored.subgraph.operators, is_fed));
}

std::optional<Obstacle> kernel_obstacle(const StoredOp& stored, const Target& target, bool on_npu) {
  OpForm form = form_of(stored);
  form.on_npu = on_npu;
  if (auto obstacle = find_obstacle(target, form)) return obstacle;
  return uses_micro(target.runtime) && !on_npu ? micro_operand_obstacle(stored) : std::nullopt;
}

/// Vela must compile the op, or else leave it to a kernel that TFLite Micro has.
std::optional<Obstacle> ethos_obstacle(const StoredOp& stored, const Target& target) {
  if (auto obstacle = vela_obstacle(stored, target.runtime)) return obstacle;
  const std::optional<std::string> off_npu = why_off_npu(stored, target.runtime);
  std::optional<Obstacle> obstacle = kernel_obstacle(stored, target, !off_npu);
  if (obstacle && off_npu) obstacle->reason = concat(*off_npu, " ", obstacle->reason);
  return obstacle;
}

std::optional<Obstacle> version_obstacle(const StoredOp& stored, const std::string& oldest) {
  const Operator& op = stored.op;
  const int32_t version = std::max(op.version, required_version(stored.subgraph, op));
  const std::string_view needed = first_release_for(stored.subgraph, op);
  if (needed.empty() && op.code != OpCode::Custom) {
    return Obstacle{
        "runtime-version",
        concat("No release that Bitpress knows has version ", version, " of ", op.name(), "."),
        "Convert the model for an older runtime, or leave the runtime version open."};
  }
  if (!is_older_runtime(oldest, needed)) return std::nullopt;
  return Obstacle{"runtime-version",
                  concat("This form of ", op.name(), " needs runtime ", needed,
                         ", which is newer than ", oldest, "."),
                  "Quantize the float model for this target, or require a newer runtime."};
}

}  // namespace

std::optional<Obstacle> check_op(const Model& model, OpRef ref, const Target& target) {
  const StoredOp stored(model, ref);
  auto obstacle = is_ethos(target.runtime) ? ethos_obstacle(stored, target)
                                           : kernel_obstacle(stored, target, false);
  if (!obstacle && target.runtime == Runtime::Gpu) obstacle = gpu_obstacle(stored);
  // TFLite Micro ignores op versions.
  if (!obstacle && !uses_micro(target.runtime) && !target.oldest_runtime_version.empty()) {
    obstacle = version_obstacle(stored, target.oldest_runtime_version);
  }
  if (!obstacle && target.integer_only && touches_floats(stored) && !serves_detection(stored)) {
    obstacle = {"float", "It reads or writes floats, and the target is integer-only.",
                "Quantize the float model with a static recipe and integer inputs and outputs."};
  }
  return obstacle;
}

}  // namespace bitpress
