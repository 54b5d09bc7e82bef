#include "core/rules/target/xnnpack_limits.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/format/model/decode.h"
#include "core/rules/ops/encoding.h"
#include "core/rules/target/type_set.h"

namespace bitpress {
namespace {

using namespace type_sets;
using Clause = std::optional<std::string>;

constexpr int32_t kXnnpackBlockMultiple = 32;
constexpr int32_t kSparseDenseVersion = 8;

Clause unless(bool holds, std::string_view clause) { return holds ? Clause() : Clause(clause); }

bool holds_codes(const Tensor& tensor) { return has_type(kI8 | kU8, tensor.type); }

/// Precondition: the input holds codes, as the output does.
float scale_ratio(const StoredOp& stored, size_t position) {
  return encoding_of(*stored.input(position)).scale / encoding_of(*stored.output()).scale;
}

std::vector<int64_t> constant_input(const StoredOp& stored, size_t position) {
  return integer_values(stored.model, *stored.input(position));
}

Clause arithmetic_limit(const StoredOp& stored) {
  const TensorType type = stored.output()->type;
  if (!stored.has_input_of(0, type) || !stored.has_input_of(1, type))
    return "needs operands of one type";
  if (!holds_codes(*stored.output())) return std::nullopt;
  if (stored.op.code == OpCode::Mul) {
    const float ratio = encoding_of(*stored.input(0)).scale * encoding_of(*stored.input(1)).scale /
                        encoding_of(*stored.output()).scale;
    return unless(ratio >= 0x1p-16F && ratio < 256,
                  "needs the product of its input scales within 2^-16 to 256 times the output's");
  }
  const auto [low, high] = std::minmax({scale_ratio(stored, 0), scale_ratio(stored, 1)});
  return unless(low >= 0x1p-10F && high < 256,
                "needs input scales within 2^-10 to 256 times the output's");
}

Clause rescaling_limit(float ratio) {
  return unless(std::abs(ratio) >= 0x1p-8F && std::abs(ratio) <= 128,
                "rescales only by factors from 2^-8 to 128");
}

Clause quantize_limit(const StoredOp& stored) {
  if (!holds_codes(*stored.input(0))) return std::nullopt;
  if (stored.input(0)->type != stored.output()->type)
    return "does not convert between integer types";
  return rescaling_limit(scale_ratio(stored, 0));
}

Clause leaky_relu_limit(const StoredOp& stored) {
  const float alpha = stored.op.options.real("alpha");
  if (!std::isnormal(alpha)) return "needs a slope other than 0";
  if (!holds_codes(*stored.input(0))) return std::nullopt;
  const float ratio = scale_ratio(stored, 0);
  return rescaling_limit(ratio).or_else([&] { return rescaling_limit(ratio * alpha); });
}

/// `low_bit_types` are those that the op takes besides its input's own, and int8 with float inputs.
Clause weight_type_limit(const Tensor& data, const Tensor* weights, TypeSet low_bit_types) {
  if (weights == nullptr) return "needs weights";
  return unless(
      weights->type == data.type ||
          (has_type(low_bit_types, weights->type) && data.type != TensorType::Uint8),
      concat("takes no ", name_of(weights->type), " weights with ", name_of(data.type), " inputs"));
}

Clause channel_limit(const Tensor& weights, int axis) {
  const Quantization& quantization = weights.quantization;
  return unless(quantization.scales.size() <= 1 ||
                    (quantization.axis == axis && quantization.zero_points[0] == 0 &&
                     weights.type != TensorType::Uint8),
                "needs symmetric weights with a scale for each output channel");
}

Clause convolution_limit(const StoredOp& stored) {
  const bool is_depthwise = stored.op.code == OpCode::DepthwiseConv2D;
  if (auto clause = weight_type_limit(*stored.input(0), stored.input(1), is_depthwise ? 0 : kI8))
    return clause;
  if (stored.input(2) == nullptr) return "needs a bias";
  if (stored.input(1)->shape.size() != 4 || stored.input(2)->shape.size() != 1)
    return "needs the shapes of its weights and bias stored in the file";
  if (is_depthwise && stored.op.options.integer("depth_multiplier") <= 0)
    return "needs its depth multiplier stated";
  return channel_limit(*stored.input(1), is_depthwise ? 3 : 0);
}

Clause transpose_conv_limit(const StoredOp& stored) {
  if (auto clause = weight_type_limit(*stored.input(2), stored.input(1), kI8)) return clause;
  const auto& filter = stored.input(1)->shape;
  if (filter.size() != 4) return "needs the shape of its weights stored in the file";
  const Options& options = stored.op.options;
  if (options.padding() == Padding::Same &&
      (filter[1] < options.integer("stride_h") || filter[2] < options.integer("stride_w")))
    return "needs a filter no smaller than its stride";
  return channel_limit(*stored.input(1), 0);
}

Clause fully_connected_limit(const StoredOp& stored) {
  const Tensor& data = *stored.input(0);
  if (auto clause = weight_type_limit(data, stored.input(1), kI8 | kI4 | kI2)) return clause;
  const Tensor& weights = *stored.input(1);
  if (stored.op.version == kSparseDenseVersion || stored.op.options.integer("weights_format") != 0)
    return "takes no sparse or shuffled weights";
  if (stored.output()->type != data.type) return "needs an output of its input's type";
  if (weights.shape.size() != 2) return "needs the shape of its weights stored in the file";
  const int bits = type_row(weights.type).bits;
  if (bits < 8 && weights.shape[1] % (8 / bits) != 0) return "needs rows that fill whole bytes";
  const Quantization& quantization = weights.quantization;
  if (quantization.blocks) {
    return unless(quantization.blocks->block_size % kXnnpackBlockMultiple == 0,
                  "needs blocks of a multiple of 32 weights");
  }
  if (weights.type == TensorType::Int2 && std::ssize(quantization.scales) != weights.shape[0])
    return "needs a scale for each row of int2 weights";
  if (data.type == TensorType::Int8 && weights.type == TensorType::Int8 &&
      encoding_of(weights).zero_point != 0)
    return "needs symmetric weights";
  return unless(quantization.scales.size() <= 1 || quantization.axis == 0,
                "needs a scale for each output channel");
}

Clause batch_matmul_limit(const StoredOp& stored) {
  const Tensor& left = *stored.input(0);
  const Tensor& right = *stored.input(1);
  if (auto clause = weight_type_limit(left, &right, kI8)) return clause;
  if (left.type == TensorType::Int8) {
    if (right.quantization.scales.size() != 1) return "needs one scale for a static right operand";
    if (encoding_of(right).zero_point != 0) return "needs a right operand whose zero point is 0";
  }
  const auto rank = static_cast<int>(right.shape.size());
  return channel_limit(right, stored.op.options.flag("adj_y") ? rank - 2 : rank - 1);
}

Clause concatenation_limit(const StoredOp& stored) {
  const size_t count = stored.op.inputs.size();
  if (count < 2 || count > 5) return "takes 2 to 5 inputs";
  for (size_t position = 0; position < count; ++position) {
    const Tensor& input = *stored.input(position);
    if (stored.op.options.integer("axis") >= std::ssize(input.shape))
      return "needs shapes that the file does not store";
    if (input.type == TensorType::Uint8 && encoding_of(input) != encoding_of(*stored.output()))
      return "does not rescale";
  }
  return std::nullopt;
}

Clause reshape_limit(const StoredOp& stored) {
  if (holds_codes(*stored.output()) &&
      encoding_of(*stored.input(0)) != encoding_of(*stored.output()))
    return "does not rescale";
  const bool has_operand = stored.input(1) != nullptr;
  if (has_operand && !(stored.has_constant_input(1) && stored.has_input_of(1, TensorType::Int32)))
    return "needs a constant int32 shape";
  if (has_operand && stored.input(1)->shape.empty()) return "needs a shape that is a vector";
  const std::vector<int64_t> shape =
      has_operand ? constant_input(stored, 1) : stored.op.options.integers("new_shape");
  return unless(shape.size() != 1 || shape[0] > 0, "does not flatten to an open length");
}

Clause strided_slice_limit(const StoredOp& stored) {
  const Options& options = stored.op.options;
  if (options.flag("ellipsis_mask") || options.flag("new_axis_mask") ||
      options.flag("shrink_axis_mask"))
    return "adds and drops no axes, and has no ellipsis";
  if (!stored.has_input_of(3, TensorType::Int32)) return "needs int32 indices";
  const std::vector<int64_t> strides = constant_input(stored, 3);
  if (strides.size() != stored.input(0)->shape.size()) return "needs an index for each stored axis";
  return unless(std::ranges::count(strides, 1) == std::ssize(strides), "takes only strides of 1");
}

Clause reduction_limit(const StoredOp& stored) {
  if (!stored.has_input_of(1, TensorType::Int32) || stored.input(1)->shape.size() > 1)
    return "needs a list of int32 axes";
  return unless(
      !stored.input(0)->shape.empty() || constant_input(stored, 1) != std::vector<int64_t>{0},
      "needs shapes that the file does not store");
}

}  // namespace

std::optional<std::string> broken_xnnpack_limit(const StoredOp& stored) {
  using enum OpCode;
  const Operator& op = stored.op;
  const Options& options = op.options;
  if (options.activation() > Activation::Relu6) return "fuses only clamping activations";
  switch (op.code) {
    case Add:
    case Sub:
    case Mul: return arithmetic_limit(stored);
    case Quantize: return quantize_limit(stored);
    case Dequantize:
      return unless(holds_codes(*stored.input(0)), "takes float16 only as a constant");
    case LeakyRelu: return leaky_relu_limit(stored);
    case Conv2D:
    case DepthwiseConv2D: return convolution_limit(stored);
    case TransposeConv: return transpose_conv_limit(stored);
    case FullyConnected: return fully_connected_limit(stored);
    case BatchMatmul: return batch_matmul_limit(stored);
    case Concatenation: return concatenation_limit(stored);
    case Reshape: return reshape_limit(stored);
    case StridedSlice: return strided_slice_limit(stored);
    case Mean:
    case Sum:
    case ReduceMax:
    case ReduceMin: return reduction_limit(stored);
    case AveragePool2D:
    case MaxPool2D:
      return unless(options.integer("stride_w") <= options.integer("filter_width") &&
                        options.integer("stride_h") <= options.integer("filter_height"),
                    "needs a window no smaller than its stride");
    case Pad: return unless(stored.has_input_of(1, TensorType::Int32), "needs int32 paddings");
    case Slice:
      return unless(
          std::ranges::all_of(constant_input(stored, 2), [](int64_t size) { return size > 0; }),
          "needs each size stated");
    case Softmax: return unless(options.real("beta") == 1, "needs a beta of 1");
    case Split:
      return unless(op.outputs.size() >= 2 && op.outputs.size() <= 4, "gives 2 to 4 outputs");
    case DepthToSpace:
    case SpaceToDepth:
      return unless(options.integer("block_size") > 1, "needs blocks larger than 1");
    case ReadVariable: return unless(!stored.output()->shape.empty(), "reads no scalars");
    default: return std::nullopt;
  }
}

}  // namespace bitpress
