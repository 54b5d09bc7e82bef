#include "core/rules/target/micro_limits.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/format/model/decode.h"
#include "core/rules/ops/encoding.h"
#include "core/rules/target/micro_ops.h"

namespace bitpress {
namespace {

using enum OpCode;
using MicroClause = std::optional<std::string>;

constexpr size_t kMicroMaxRank = 6;
constexpr size_t kMicroMostJoinedInputs = 10;

/// The inputs of UNIDIRECTIONAL_SEQUENCE_LSTM that TFLite Micro and Vela insist on, and those they
/// refuse: peepholes, the projection and layer normalization.
constexpr int kLstmNeededInputs[] = {1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 15};
constexpr int kLstmRefusedInputs[] = {9, 10, 11, 16, 17, 20, 21, 22, 23};

/// Those that can turn an array into a scalar. Of any other, a scalar output lacks its shape.
constexpr OpCode kOpsThatDropAxes[] = {
    ArgMax,    ArgMin,    Custom,  FullyConnected, Gather,       GatherNd, If,     Mean, ReduceAll,
    ReduceMax, ReduceMin, Reshape, Squeeze,        StridedSlice, Sum,      Unpack, While};

bool can_squeeze(const StoredOp& stored) {
  const auto& shape = stored.input(0)->shape;
  return std::ranges::all_of(stored.op.options.integers("squeeze_dims"), [&](int64_t axis) {
    const auto rank = static_cast<int64_t>(shape.size());
    return axis >= -rank && axis < rank && shape[axis < 0 ? axis + rank : axis] == 1;
  });
}

/// Empty unless the input is a constant int32 tensor.
std::vector<int64_t> stored_integers(const StoredOp& stored, size_t position) {
  const bool is_known = stored.has_input_of(position, TensorType::Int32) &&
                        stored.model.is_constant(*stored.input(position));
  return is_known ? integer_values(stored.model, *stored.input(position)) : std::vector<int64_t>();
}

MicroClause micro_slice_limit(const StoredOp& stored) {
  const Options& options = stored.op.options;
  if (options.flag("ellipsis_mask") || options.flag("new_axis_mask") || options.flag("offset"))
    return "has no ellipsis, new axes or ends that count from the beginning";
  if (stored_integers(stored, 1).size() != stored.input(0)->shape.size())
    return "needs an int32 index for each axis";
  return std::nullopt;
}

MicroClause micro_comparison_limit(const StoredOp& stored) {
  for (const size_t position : {0, 1}) {
    if (stored.has_input_of(position, TensorType::Int8) &&
        encoding_of(*stored.input(position)).scale >= 1)
      return "stops on an int8 scale of 1 or more";
  }
  return std::nullopt;
}

/// Limits of single kernels that the rows of micro_ops.h do not express.
MicroClause special_limit(const StoredOp& stored) {
  const Options& options = stored.op.options;
  const Tensor& output = *stored.output();
  switch (stored.op.code) {
    case UnidirectionalSequenceLstm:
      if (is_plain_lstm(stored)) break;
      return "needs all four gates, and has no peepholes, projection or layer normalization";
    case ArgMax:
    case ArgMin:
    case OpCode::Shape:
      if (output.type != TensorType::Int32) return "gives only int32";
      [[fallthrough]];
    case Gather:
    case GatherNd:
    case Pad:
    case Padv2:
    case Mean:
    case Sum:
    case Transpose:
      if (stored.has_input_of(1, TensorType::Int64))
        return "takes only int32 as its second input, not int64";
      break;
    case ResizeNearestNeighbor:
    case ResizeBilinear:
      if (options.flag("align_corners") && options.flag("half_pixel_centers"))
        return "cannot both align corners and use half-pixel centers";
      break;
    case Squeeze:
      if (!can_squeeze(stored)) return "needs each axis that it drops to have the fixed extent 1";
      break;
    case Concatenation:
      if (options.activation() != Activation::None) return "has no fused activation";
      if (stored.op.inputs.size() > kMicroMostJoinedInputs)
        return concat("takes up to ", kMicroMostJoinedInputs, " inputs");
      break;
    case Cast:
      if (!has_type(micro_op(Cast)->types, output.type))
        return concat("gives no ", name_of(output.type));
      break;
    case StridedSlice: return micro_slice_limit(stored);
    case BatchMatmul:
      if (!stored.has_input_of(1, output.type) || !stored.has_input_of(0, output.type))
        return "needs both operands and the result in one type";
      break;
    case Prelu:
      if (output.type == TensorType::Int16 && !stored.has_input_of(1, TensorType::Int8))
        return "needs int8 slopes for int16 inputs";
      break;
    case Equal:
    case NotEqual:
    case Greater:
    case GreaterEqual:
    case Less:
    case LessEqual: return micro_comparison_limit(stored);
    default: break;
  }
  return std::nullopt;
}

/// What the kernel gets wrong without an error.
MicroClause wrong_numbers(const StoredOp& stored) {
  if (stored.input(0) == nullptr) return std::nullopt;
  const Encoding input = encoding_of(*stored.input(0));
  switch (stored.op.code) {
    case Relu6:
      if (input != encoding_of(*stored.output()))
        return "never rescales, and its output has another scale or zero point than its input";
      break;
    case SpaceToBatchNd: {
      const std::vector<int64_t> paddings = stored_integers(stored, 2);
      const bool pads = paddings.empty() || std::ranges::max(paddings) > 0;
      if (pads && input.zero_point != 0) return "pads with code 0, which is not the zero point";
      break;
    }
    default: break;
  }
  return std::nullopt;
}

MicroClause row_limit(const StoredOp& stored, const MicroOp& row) {
  const size_t max_rank = row.max_rank > 0 ? row.max_rank : kMicroMaxRank;
  for (size_t position = 0; position < stored.op.inputs.size(); ++position) {
    const Tensor* input = stored.input(position);
    if (input == nullptr) continue;
    if (row.needs_constant(position) && !stored.model.is_constant(*input))
      return concat("needs input ", position, " to be a constant");
    if (input->shape.size() > max_rank)
      return concat("takes up to ", max_rank, " axes, and the input has ", input->shape.size());
  }
  const Tensor* data = stored.input(row.data_input);
  const Tensor* output = stored.output();
  if (data == nullptr || output == nullptr) return std::nullopt;
  const bool may_give_scalar =
      data->shape.empty() ||
      (std::ranges::contains(kOpsThatDropAxes, row.code) && !is_detection_op(stored.op));
  if (output->shape.empty() && !may_give_scalar)
    return "does not work out its output's shape, and the file stores none";
  return special_limit(stored);
}

/// Whether the op cuts a piece whose size is known only at run time. The file then stores a
/// placeholder for its shape, which the kernel takes at its word.
bool has_varying_size(const StoredOp& stored) {
  if (stored.op.code != Slice || stored.output() == nullptr ||
      !std::ranges::contains(stored.output()->shape_signature, -1)) {
    return false;
  }
  const bool runs_to_end = std::ranges::contains(stored_integers(stored, 2), -1);
  return !stored.has_constant_input(2) || (runs_to_end && !stored.has_constant_input(1));
}

}  // namespace

bool is_plain_lstm(const StoredOp& stored) {
  const auto is_present = [&](int position) { return stored.input(position) != nullptr; };
  return std::ranges::all_of(kLstmNeededInputs, is_present) &&
         std::ranges::none_of(kLstmRefusedInputs, is_present);
}

std::optional<Obstacle> micro_operand_obstacle(const StoredOp& stored) {
  const Operator& op = stored.op;
  const auto sentence = [&](const std::string& clause) {
    return concat("TFLite Micro's ", op.name(), " ", clause, ".");
  };
  if (has_varying_size(stored)) {
    return Obstacle{
        "dynamic-shape",
        "The size of this SLICE changes at run time. TFLite Micro never resizes a "
        "tensor, so it would hang or compute wrong numbers.",
        "Quantize the float model with the micro target, which gives Keras's loops fixed "
        "shapes, or export its recurrent layers with unroll=True."};
  }
  if (const auto clause = row_limit(stored, *micro_op(op.code, op.custom_code)))
    return Obstacle{"operands", sentence(*clause), "Export the model again within this limit."};
  if (const auto clause = stored.output() != nullptr ? wrong_numbers(stored) : std::nullopt) {
    return Obstacle{"wrong-numbers", sentence(*clause),
                    "Quantize the float model with the micro target."};
  }
  return std::nullopt;
}

}  // namespace bitpress
