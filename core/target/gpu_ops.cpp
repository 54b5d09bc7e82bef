#include "core/target/gpu_ops.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/target/stored_op.h"
#include "core/target/type_set.h"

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
    {Relu0To1, 2},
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

std::optional<std::string> why_off_gpu(const StoredOp& stored) {
  const Operator& op = stored.op;
  if (op.code == Custom) {
    if (std::ranges::contains(kGpuCustomOps, op.custom_code)) return std::nullopt;
    return concat("The GPU has no ", op.name(), ".");
  }
  for (const auto* operands : {&op.inputs, &op.outputs}) {
    for (const TensorIndex index : *operands) {
      if (index == kNoTensor) continue;
      const Tensor& tensor = stored.subgraph.tensors[index];
      const TensorType type = stored.model.is_constant(tensor) ? TensorType::Float32 : tensor.type;
      if (auto reason = why_gpu_refuses(op.code, op.version, type)) return reason;
      if (tensor.shape.size() > kGpuMaxRank)
        return concat("The GPU takes tensors of up to ", kGpuMaxRank, " axes.");
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_gpu_refuses(OpCode code, int32_t version, TensorType type) {
  const auto* row = std::ranges::find(kGpuOps, code, &GpuOp::code);
  if (row == std::end(kGpuOps)) return concat("The GPU has no ", name_of(code), ".");
  if (!has_type(row->types, type))
    return concat("The GPU has no ", name_of(type), " ", name_of(code), ".");
  if (version <= row->newest_version) return std::nullopt;
  return concat("The GPU takes ", name_of(code), " up to version ", row->newest_version,
                ", and this form is version ", version, ".");
}

std::vector<SlowOp> ops_off_gpu(const Model& model, SubgraphIndex subgraph) {
  std::vector<SlowOp> slow;
  for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
    if (auto reason = why_off_gpu({model, {subgraph, op}}))
      slow.push_back({{subgraph, op}, std::move(*reason)});
  }
  return slow;
}

}  // namespace bitpress
