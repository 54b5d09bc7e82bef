#include "core/rules/target/gpu_ops.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/rules/target/type_set.h"

namespace bitpress {
namespace {

using namespace type_sets;
using enum OpCode;

constexpr size_t kGpuMaxRank = 4;
constexpr int32_t kAnyVersion = INT32_MAX;
constexpr TypeSet kGpuUsual = kF32 | kF16 | kI8 | kU8 | kBool;
constexpr TypeSet kGpuIndices = kGpuUsual | kI32;

struct GpuOp {
  OpCode code{};
  int32_t newest_version = kAnyVersion;
  TypeSet types = kGpuUsual;  ///< Of the operands that are not constants.
};

constexpr GpuOp kGpuOps[] = {
    {Abs, 5, kGpuIndices},
    {Add, 6, kGpuIndices},
    {AddN, 6},
    {ArgMax, kAnyVersion, kGpuIndices},
    {Atan2, 2, kGpuIndices},
    {AveragePool2D, 2},
    {BatchMatmul},
    {Bitcast, kAnyVersion, kGpuIndices},
    {BitwiseXor, 2, kGpuIndices},
    {Cast, kAnyVersion, kGpuIndices},
    {Ceil, 2},
    {Concatenation, 6, kGpuIndices},
    {Conv2D, 6},
    {Cos, 2, kGpuIndices},
    {Cumsum, 1},
    {DepthToSpace},
    {DepthwiseConv2D, 6},
    {Dequantize, 3},
    {Div, 2, kGpuIndices},
    {DynamicUpdateSlice, kAnyVersion, kGpuIndices},
    {Elu, 2},
    {EmbeddingLookup, kAnyVersion, kGpuIndices},
    {Equal, 2, kGpuIndices},
    {Exp, 2},
    {Floor, 2},
    {FloorDiv, 3, kGpuIndices},
    {FloorMod, 2, kGpuIndices},
    {FullyConnected, 14},
    {Gather, kAnyVersion, kGpuIndices},
    {Gelu, 3},
    {Greater, 2, kGpuIndices},
    {GreaterEqual, 2, kGpuIndices},
    {HardSwish},
    {LeakyRelu, 2},
    {Less, 2, kGpuIndices},
    {LessEqual, 2, kGpuIndices},
    {Log, 2},
    {LogicalAnd, 2},
    {LogicalNot, 2},
    {LogicalOr, 2},
    {Logistic, 2},
    {Lstm, 4},
    {MaxPool2D, 2},
    {Maximum, 4, kGpuIndices},
    {Mean},
    {Minimum, 4, kGpuIndices},
    {MirrorPad, 5},
    {Mul, 8, kGpuIndices},
    {Neg, 2, kGpuIndices},
    {NotEqual, 2, kGpuIndices},
    {OneHot, 1, kGpuIndices},
    {Pack, kAnyVersion, kGpuIndices},
    {Pad, 5, kGpuIndices},
    {Padv2, 5, kGpuIndices},
    {Pow, 2},
    {Prelu, 1},
    {Quantize, 2},
    {ReduceAll},
    {ReduceAny},
    {ReduceMax, kAnyVersion, kGpuIndices},
    {ReduceMin, kAnyVersion, kGpuIndices},
    {ReduceProd, kAnyVersion, kGpuIndices},
    {Relu, 2},
    {Relu6, 2},
    {ReluN1To1, 2},
    {Reshape, 1, kGpuIndices},
    {ResizeBilinear, 3},
    {ResizeNearestNeighbor, 3},
    {ReverseV2, kAnyVersion, kGpuIndices},
    {RightShift, 2, kGpuIndices},
    {Round, 2},
    {Rsqrt, 2},
    {Select, 1, kGpuIndices},
    {SelectV2, 1, kGpuIndices},
    {Sign, 2, kGpuIndices},
    {Sin, 2, kGpuIndices},
    {Slice, 8, kGpuIndices},
    {Softmax, 4},
    {SpaceToDepth, 2},
    {Split},
    {SplitV},
    {Sqrt, 2},
    {Square, 2},
    {SquaredDifference, 2},
    {StablehloComposite, kAnyVersion, kGpuIndices},
    {StridedSlice, 2, kGpuIndices},
    {Sub, 2, kGpuIndices},
    {Sum, kAnyVersion, kGpuIndices},
    {Tanh, 2},
    {Tile, kAnyVersion, kGpuIndices},
    {TopkV2, 1, kGpuIndices},
    {Transpose, 9, kGpuIndices},
    {TransposeConv, 3},
    {Unpack},
};

constexpr std::string_view kGpuCustomOps[] = {
    "Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D", "Resampler"};

const GpuOp* gpu_row(OpCode code) {
  const auto* row = std::ranges::find(kGpuOps, code, &GpuOp::code);
  return row == std::end(kGpuOps) ? nullptr : row;
}

std::string too_new_for_gpu(const GpuOp& row, int32_t version) {
  return concat("The GPU takes ", name_of(row.code), " up to version ", row.newest_version,
                ", and this form is version ", version, ".");
}

Obstacle on_gpu(std::string code, std::string reason) {
  return {std::move(code), std::move(reason), "Quantize the float model with the gpu target."};
}

std::optional<Obstacle> gpu_dequantize_obstacle(const OperandTypes& types, OpCode reader) {
  if (types.weights == TensorType::Float16) {
    if (reader != Gather && reader != EmbeddingLookup) return std::nullopt;
    return on_gpu("weight-type", concat("The GPU's ", name_of(reader), " has no float16 tables."));
  }
  // Integer tables are picked from first, and dequantized after.
  constexpr OpCode kReaders[] = {Conv2D, DepthwiseConv2D, TransposeConv, Gather, GatherNd};
  if (std::ranges::contains(kReaders, reader) && types.weights == TensorType::Int8 &&
      !types.per_channel)
    return std::nullopt;
  return on_gpu("weight-only", "The GPU takes no DEQUANTIZE of these integer weights.");
}

/// What only LiteRT-LM's GPU back end refuses, of the weights of an op that computes in floats.
std::optional<Obstacle> shared_weights_obstacle(const Operator& op, const OperandTypes& types) {
  if (op.code == EmbeddingLookup && types.weights == TensorType::Float32) {
    return Obstacle{"weight-type", "LiteRT-LM's GPU back end reads only integer tables.",
                    "Give EMBEDDING_LOOKUP a dynamic rule, or use a dynamic recipe."};
  }
  const bool has_codes = type_row(types.weights).type_class != TypeClass::Float;
  if (op.code == FullyConnected && has_codes && !types.per_channel && !types.blockwise) {
    return on_gpu(
        "wrong-numbers",
        "LiteRT-LM's GPU back end reads a scale for each row, and these weights have one.");
  }
  return std::nullopt;
}

std::optional<std::string> why_off_gpu(const Target& target, const StoredOp& stored) {
  const Operator& op = stored.op;
  if (op.code == Custom && std::ranges::contains(kGpuCustomOps, op.custom_code))
    return std::nullopt;
  const GpuOp* row = gpu_row(op.code);
  if (row == nullptr) return concat("The GPU has no ", op.name(), ".");
  if (auto obstacle = gpu_obstacle(target, stored)) return std::move(obstacle->reason);
  if (op.version > row->newest_version) return too_new_for_gpu(*row, op.version);
  if (op.code == DynamicUpdateSlice && stored.has_constant_input(2))
    return "The GPU's DYNAMIC_UPDATE_SLICE takes no constant position.";
  for (const auto* operands : {&op.inputs, &op.outputs}) {
    for (const TensorIndex index : *operands) {
      if (index == kNoTensor) continue;
      const Tensor& tensor = stored.subgraph.tensors[index];
      if (!stored.model.is_constant(tensor) && !has_type(row->types, tensor.type))
        return concat("The GPU has no ", name_of(tensor.type), " ", op.name(), ".");
      if (tensor.shape.size() > kGpuMaxRank)
        return concat("The GPU takes tensors of up to ", kGpuMaxRank, " axes.");
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Obstacle> gpu_obstacle(const Target& target, const Operator& op,
                                     const OperandTypes& types, OpCode reader) {
  if (types.activations == TensorType::Int16)
    return on_gpu("missing-type", concat("The GPU has no int16 ", op.name(), "."));
  if (op.code == Dequantize) return gpu_dequantize_obstacle(types, reader);
  const GpuOp* row = gpu_row(op.code);
  if (row == nullptr) return std::nullopt;
  if (types.blockwise && !(target.is_litert_lm && types.weights == TensorType::Int4))
    return on_gpu("blockwise", "The GPU crashes on weights in blocks.");
  if (target.is_litert_lm && types.activations == TensorType::Float32) {
    if (auto obstacle = shared_weights_obstacle(op, types)) return obstacle;
  }
  const bool has_codes =
      types.weights != TensorType::Float32 || types.activations != TensorType::Float32;
  if (op.code == EmbeddingLookup && has_codes && !types.per_channel && !types.blockwise) {
    return on_gpu("wrong-numbers",
                  "The GPU's EMBEDDING_LOOKUP reads a scale for each row, and this table has one.");
  }
  const int32_t version = version_for(op, types);
  if (version <= row->newest_version || version_for(op, {}) > row->newest_version)
    return std::nullopt;
  return on_gpu("op-version", too_new_for_gpu(*row, version));
}

std::optional<Obstacle> gpu_int8_obstacle(const StoredOp& stored) {
  constexpr OpCode kElementwise[] = {Add, Sub, Mul, Div, SquaredDifference, Maximum, Minimum};
  const auto is_computed = [&](size_t position) {
    return stored.input(position) != nullptr && !stored.has_constant_input(position);
  };
  if (!std::ranges::contains(kElementwise, stored.op.code) || !is_computed(0) || !is_computed(1) ||
      stored.input(0)->shape.size() == stored.input(1)->shape.size())
    return std::nullopt;
  return on_gpu("wrong-numbers", concat("The GPU's int8 ", stored.op.name(),
                                        " miscomputes on inputs of different ranks."));
}

std::optional<Obstacle> gpu_obstacle(const Target& target, const StoredOp& stored) {
  const Operator& op = stored.op;
  const OperandTypes types = operand_types(stored.subgraph, op);
  if (types.activations == TensorType::Int8) {
    if (auto obstacle = gpu_int8_obstacle(stored)) return obstacle;
  }
  if (op.code != Dequantize) return gpu_obstacle(target, op, types, op.code);
  if (!stored.has_constant_input(0) || op.outputs.empty()) return std::nullopt;
  for (const Operator& reader : stored.subgraph.operators) {
    if (!std::ranges::contains(reader.inputs, op.outputs[0])) continue;
    if (auto obstacle = gpu_obstacle(target, op, types, reader.code)) return obstacle;
  }
  return std::nullopt;
}

std::vector<SlowOp> ops_off_gpu(const Target& target, const Model& model, SubgraphIndex subgraph) {
  std::vector<SlowOp> slow;
  for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
    if (auto reason = why_off_gpu(target, {model, {subgraph, op}}))
      slow.push_back({{subgraph, op}, std::move(*reason)});
  }
  return slow;
}

}  // namespace bitpress
