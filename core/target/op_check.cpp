#include "core/target/op_check.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ops/op_rows.h"
#include "core/ops/versions.h"
#include "core/target/micro_ops.h"

namespace bitpress {
namespace {

constexpr size_t kMicroMaxRank = 6;

/// The inputs of UNIDIRECTIONAL_SEQUENCE_LSTM that TFLite Micro insists on, and those it refuses:
/// peepholes, the projection and layer normalization.
constexpr int kLstmNeededInputs[] = {1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 15};
constexpr int kLstmRefusedInputs[] = {9, 10, 11, 16, 17, 20, 21, 22, 23};

struct Operands {
  const Model& model;
  const Subgraph& subgraph;
  const Operator& op;

  const Tensor* input(int position) const {
    const TensorIndex index = op.input(position);
    return index == kNoTensor ? nullptr : &subgraph.tensors[index];
  }
  const Tensor* output() const {
    return op.outputs.empty() ? nullptr : &subgraph.tensors[op.outputs[0]];
  }
  bool has_input_of(int position, TensorType type) const {
    return input(position) != nullptr && input(position)->type == type;
  }
};

const Tensor* weights_of(const Operands& operands) {
  switch (operands.op.code) {
    case OpCode::Dequantize: {
      const Tensor* input = operands.input(0);
      return input != nullptr && operands.model.is_constant(*input) ? input : nullptr;
    }
    case OpCode::Svdf: return operands.input(1);
    case OpCode::UnidirectionalSequenceLstm: return operands.input(2);
    default: {
      const OpRow* row = op_row(operands.op.code);
      return row != nullptr && row->has_weights() ? operands.input(row->weights.input) : nullptr;
    }
  }
}

const Tensor* data_of(const Operands& operands) {
  const MicroOp* row = micro_op(operands.op.code, operands.op.custom_code);
  return operands.input(row != nullptr ? row->data_input : 0);
}

OpForm form_of(const Operands& operands) {
  OpForm form{.code = operands.op.code, .custom_code = operands.op.custom_code};
  if (const Tensor* data = data_of(operands)) form.activations = data->type;
  if (const Tensor* weights = weights_of(operands)) {
    form.weights = weights->type;
    form.per_channel_weights = weights->quantization.scales.size() > 1;
    form.blockwise_weights = weights->quantization.blocks.has_value();
  }
  return form;
}

Obstacle micro_limit(const Operator& op, const std::string& clause) {
  return {"operands", concat("TFLite Micro's ", op.name(), " ", clause, "."),
          "Export the model again within this limit."};
}

bool can_squeeze(const Operands& operands) {
  const Tensor* input = operands.input(0);
  return input != nullptr &&
         std::ranges::all_of(operands.op.options.integers("squeeze_dims"), [&](int64_t axis) {
           const auto rank = static_cast<int64_t>(input->shape.size());
           return axis >= -rank && axis < rank && input->shape[axis < 0 ? axis + rank : axis] == 1;
         });
}

/// Limits of single kernels that the rows of micro_ops.h do not express.
std::optional<std::string> special_limit(const Operands& operands) {
  using enum TensorType;
  const auto is_present = [&](int position) { return operands.input(position) != nullptr; };
  switch (operands.op.code) {
    case OpCode::UnidirectionalSequenceLstm:
      if (std::ranges::all_of(kLstmNeededInputs, is_present) &&
          std::ranges::none_of(kLstmRefusedInputs, is_present))
        break;
      return "needs all four gates, and has no peepholes, projection or layer normalization";
    case OpCode::Gather:
    case OpCode::GatherNd:
    case OpCode::Pad:
    case OpCode::Padv2:
    case OpCode::Mean:
    case OpCode::Sum:
    case OpCode::Transpose:
      if (operands.has_input_of(1, Int64)) return "takes only int32 as its second input, not int64";
      break;
    case OpCode::ArgMax:
    case OpCode::ArgMin:
    case OpCode::Shape:
      if (operands.output() != nullptr && operands.output()->type != Int32)
        return "gives only int32";
      break;
    case OpCode::ResizeNearestNeighbor:
    case OpCode::ResizeBilinear:
      if (operands.op.options.flag("align_corners") &&
          operands.op.options.flag("half_pixel_centers")) {
        return "cannot both align corners and use half-pixel centers";
      }
      break;
    case OpCode::Squeeze:
      if (!can_squeeze(operands)) return "needs each axis that it drops to have the fixed extent 1";
      break;
    case OpCode::Concatenation:
      if (operands.op.options.activation() != Activation::None) return "has no fused activation";
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<Obstacle> micro_operand_obstacle(const Operands& operands) {
  const Operator& op = operands.op;
  const MicroOp& row = *micro_op(op.code, op.custom_code);
  for (size_t position = 0; position < op.inputs.size(); ++position) {
    const Tensor* input = operands.input(static_cast<int>(position));
    if (input != nullptr && row.needs_constant(position) && !operands.model.is_constant(*input)) {
      return micro_limit(op, concat("needs input ", position, " to be a constant"));
    }
  }
  const Tensor* data = data_of(operands);
  const size_t max_rank = row.max_rank > 0 ? row.max_rank : kMicroMaxRank;
  if (data != nullptr && data->shape.size() > max_rank) {
    return micro_limit(
        op, concat("takes up to ", max_rank, " axes, and the input has ", data->shape.size()));
  }
  if (const auto clause = special_limit(operands)) return micro_limit(op, *clause);
  return std::nullopt;
}

/// QUANTIZE of a graph input and DEQUANTIZE to a graph output count too: they take or give floats.
bool touches_floats(const Operands& operands) {
  const auto is_float = [&](TensorIndex index) {
    return index != kNoTensor &&
           type_row(operands.subgraph.tensors[index].type).type_class == TypeClass::Float;
  };
  return std::ranges::any_of(operands.op.inputs, is_float) ||
         std::ranges::any_of(operands.op.outputs, is_float);
}

std::optional<Obstacle> version_obstacle(const Operands& operands, const std::string& oldest) {
  const Operator& op = operands.op;
  const int32_t version = std::max(op.version, required_version(operands.subgraph, op));
  const std::string_view needed = first_runtime_with(op.code, version);
  if (needed.empty() && op.code != OpCode::Custom) {
    return Obstacle{
        "runtime-version",
        concat("No release that Bitpress knows has version ", version, " of ", op.name(), "."),
        "Convert the model for an older runtime, or leave the runtime version open."};
  }
  if (!is_older_runtime(oldest, needed)) return std::nullopt;
  return Obstacle{"runtime-version",
                  concat("Version ", version, " of ", op.name(), " needs runtime ", needed,
                         ", which is newer than ", oldest, "."),
                  "Quantize the float model for this target, or require a newer runtime."};
}

}  // namespace

std::optional<Obstacle> check_op(const Model& model, OpRef ref, const Target& target) {
  const Operands operands{model, model.subgraphs[ref.subgraph], model[ref]};
  auto obstacle = find_obstacle(target, form_of(operands));
  if (!obstacle && target.runtime == Runtime::Micro) obstacle = micro_operand_obstacle(operands);
  // TFLite Micro ignores op versions.
  if (!obstacle && target.runtime == Runtime::LiteRt && !target.oldest_runtime_version.empty()) {
    obstacle = version_obstacle(operands, target.oldest_runtime_version);
  }
  if (!obstacle && target.integer_only && touches_floats(operands)) {
    obstacle = {"float", "It reads or writes floats, and the target is integer-only.",
                "Quantize the float model with a static recipe and integer inputs and outputs."};
  }
  return obstacle;
}

}  // namespace bitpress
