#include "core/rules/ops/versions.h"

#include <algorithm>
#include <array>

#include "core/format/model/edit.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

using enum TensorType;

/// Versions only ever add features, so an op needs the highest that any of its features does.
class Highest {
 public:
  explicit Highest(int32_t start) : version_(start) {}
  Highest& when(bool feature_is_used, int32_t version) {
    if (feature_is_used) version_ = std::max(version_, version);
    return *this;
  }
  int32_t version() const { return version_; }

 private:
  int32_t version_;
};

void add_weight_features(Highest& needs, const Operator& op, const OperandTypes& types) {
  const bool quantized_weights = types.weights != Float32 && types.weights != Float16;
  const bool hybrid = quantized_weights && types.activations == Float32;
  const bool sub_byte = types.weights == Int4 || types.weights == Int2;
  const bool asymmetric = hybrid && op.options.flag("asymmetric_quantize_inputs");
  switch (op.code) {
    case OpCode::Conv2D:
      needs.when(hybrid, 2).when(hybrid && types.per_channel, 5).when(sub_byte, 7);
      break;
    case OpCode::DepthwiseConv2D:
      needs.when(hybrid, 4).when(hybrid && types.per_channel, 6).when(sub_byte, 7);
      break;
    case OpCode::TransposeConv:
      needs.when(quantized_weights, 2).when(op.input(3) != kNoTensor, 3);
      break;
    case OpCode::FullyConnected:
      needs.when(hybrid, 3).when(asymmetric, 9).when(sub_byte, 10);
      needs.when(hybrid && types.per_channel, 12).when(types.blockwise, 13);
      needs.when(sub_byte && types.activations == Int16, 13).when(types.weights == Int2, 14);
      break;
    case OpCode::UnidirectionalSequenceLstm: needs.when(hybrid, 2).when(asymmetric, 3); break;
    case OpCode::Svdf: needs.when(hybrid, 2).when(asymmetric, 4); break;
    case OpCode::BatchMatmul: needs.when(asymmetric, 4); break;
    case OpCode::EmbeddingLookup:
      needs.when(hybrid, 3).when(sub_byte || types.per_channel, 4).when(types.weights == Int2, 5);
      break;
    case OpCode::Dequantize:
      needs.when(types.weights == Int8, types.per_channel ? 5 : 2);
      needs.when(types.weights == Int16 || types.weights == Float16, 3);
      needs.when(types.weights == Int4, 6).when(types.weights == Int2, 7);
      break;
    case OpCode::Quantize: needs.when(types.activations == Int16, 2); break;
    default: break;
  }
}

/// Converters set these already, but a file from elsewhere may understate them.
void add_option_features(Highest& needs, const Operator& op) {
  const Options& options = op.options;
  switch (op.code) {
    case OpCode::DepthwiseConv2D:
      needs.when(options.integer("dilation_w_factor", 1) != 1, 2);
      needs.when(options.integer("dilation_h_factor", 1) != 1, 2);
      break;
    case OpCode::TransposeConv: needs.when(options.activation() != Activation::None, 4); break;
    case OpCode::FullyConnected:
      needs.when(options.flag("keep_num_dims"), 5).when(op.inputs.size() == 2, 6);
      break;
    case OpCode::ResizeNearestNeighbor:
      needs.when(options.flag("align_corners"), 3);
      [[fallthrough]];
    case OpCode::ResizeBilinear: needs.when(options.flag("half_pixel_centers"), 3); break;
    case OpCode::Gather: needs.when(options.integer("batch_dims") != 0, 5); break;
    case OpCode::BroadcastTo: needs.when(true, 2); break;
    default: break;
  }
}

const Tensor* operand(const Subgraph& subgraph, TensorIndex index) {
  return index == kNoTensor ? nullptr : &subgraph.tensors[index];
}

bool is_widened_float16(const Subgraph& subgraph, TensorIndex index) {
  return std::ranges::any_of(subgraph.operators, [&](const Operator& op) {
    return op.code == OpCode::Dequantize && std::ranges::contains(op.outputs, index) &&
           op.input(0) != kNoTensor && subgraph.tensors[op.input(0)].type == Float16;
  });
}

bool selects_by_value(const Subgraph& subgraph, const Operator& op) {
  const Tensor* condition = op.code == OpCode::Where ? operand(subgraph, op.input(0)) : nullptr;
  return condition != nullptr && condition->type != Bool;
}

bool multiplies_upwards(const Subgraph& subgraph, const Operator& op) {
  if (op.code != OpCode::Mul || op.outputs.empty()) return false;
  const auto scale = [&](TensorIndex index) {
    return index == kNoTensor ? 0.0F : encoding_of(subgraph.tensors[index]).scale;
  };
  return scale(op.outputs[0]) > 0 &&
         scale(op.input(0)) * scale(op.input(1)) >= scale(op.outputs[0]);
}

}  // namespace

OperandTypes operand_types(const Subgraph& subgraph, const Operator& op) {
  const Tensor* data = nullptr;
  const Tensor* weights = nullptr;
  if (op.code == OpCode::Dequantize) {
    weights = operand(subgraph, op.input(0));
  } else if (op.code == OpCode::Quantize || op.code == OpCode::EmbeddingLookup) {
    if (!op.outputs.empty()) data = operand(subgraph, op.outputs[0]);
    if (op.code == OpCode::EmbeddingLookup) weights = operand(subgraph, op.input(1));
  } else if (const OpRow* row = op_row(op.code)) {
    data = operand(subgraph, op.input(row->data_input));
    if (row->has_weights()) weights = operand(subgraph, op.input(row->weights.input));
  }
  OperandTypes types;
  if (data != nullptr && data->quantization.is_quantized()) types.activations = data->type;
  // The uint8 scheme predates versions.
  if (weights != nullptr && weights->type != Uint8) {
    types.weights = weights->type;
    types.per_channel = weights->quantization.scales.size() > 1;
    types.blockwise = weights->quantization.blocks.has_value();
  }
  if (op.code == OpCode::Conv2D || op.code == OpCode::DepthwiseConv2D) {
    types.mixes_float_widths = op.input(2) != kNoTensor && types.weights == Float32 &&
                               is_widened_float16(subgraph, op.input(1)) &&
                               !is_widened_float16(subgraph, op.input(2));
  }
  return types;
}

int32_t version_for(const Operator& op, const OperandTypes& types) {
  Highest needs(1);
  if (const OpRow* row = op_row(op.code)) {
    needs.when(types.activations == Int8, row->int8_version);
    needs.when(types.activations == Int16, row->int16_version);
  }
  add_weight_features(needs, op, types);
  add_option_features(needs, op);
  return needs.version();
}

int32_t required_version(const Subgraph& subgraph, const Operator& op) {
  return Highest(version_for(op, operand_types(subgraph, op)))
      .when(multiplies_upwards(subgraph, op), 3)
      .when(selects_by_value(subgraph, op), 2)
      .version();
}

std::string min_runtime_version(const Model& model) {
  std::string_view newest;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      const std::string_view release = first_release_for(subgraph, op);
      if (is_older_runtime(newest, release)) newest = release;
    }
  }
  return std::string(newest);
}

void update_versions(Model& model) {
  for (Subgraph& subgraph : model.subgraphs) {
    for (Operator& op : subgraph.operators) {
      op.version = std::max(op.version, required_version(subgraph, op));
    }
  }
  std::array<char, 16> padded{};
  min_runtime_version(model).copy(padded.data(), padded.size() - 1);
  set_metadata(model, "min_runtime_version", Data::copy_of(bytes_of(padded)));
}

}  // namespace bitpress
