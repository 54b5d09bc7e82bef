#include "core/rules/target/ethos_ops.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/format/model/decode.h"
#include "core/rules/ops/encoding.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/target/ethos_limits.h"
#include "core/rules/target/profile.h"
#include "core/rules/target/type_set.h"

namespace bitpress {
namespace {

using namespace type_sets;
using enum OpCode;

struct NpuOp {
  OpCode code{};
  TypeSet u55 = 0;  ///< The types of its activations; none where the NPU lacks the op.
  TypeSet u85 = 0;
  uint8_t constant_inputs = 0;  ///< Bit i: input i holds sizes, axes or a bias, and is constant.
};

constexpr TypeSet k8Bit = kI8 | kU8;
constexpr TypeSet kCodes = k8Bit | kI16;
constexpr TypeSet kIntegers = kCodes | kI32;
constexpr TypeSet kAll = kIntegers | kBool;

// clang-format off
constexpr NpuOp kNpuOps[] = {
    //                           U55         U85
    {Abs,                        kCodes,     kIntegers},
    {Add,                        kIntegers,  kIntegers},
    {ArgMax,                     k8Bit,      k8Bit,      0b10},
    {AssignVariable,             0,          kAll},
    {AveragePool2D,              kCodes,     kCodes},
    {BatchMatmul,                kI8,        kCodes},
    {BatchToSpaceNd,             kCodes,     kCodes,     0b110},
    {Cast,                       0,          kAll},
    {Concatenation,              kCodes,     kAll},
    {Conv2D,                     kCodes,     kCodes,     0b100},
    {DepthwiseConv2D,            kCodes,     kCodes,     0b100},
    {Div,                        0,          kIntegers},
    {Elu,                        kI8,        kI8},
    {Equal,                      0,          kAll},
    {Exp,                        kCodes,     kCodes},
    {ExpandDims,                 kIntegers,  kAll,       0b10},
    {FullyConnected,             kCodes,     kCodes,     0b100},
    {Gather,                     0,          kAll},
    {Gelu,                       k8Bit,      k8Bit},
    {Greater,                    0,          kIntegers},
    {GreaterEqual,               0,          kIntegers},
    {HardSwish,                  k8Bit,      k8Bit},
    {LeakyRelu,                  kCodes,     kCodes},
    {Less,                       0,          kIntegers},
    {LessEqual,                  0,          kIntegers},
    {Log,                        kI8 | kI16, kI8 | kI16},
    {LogicalAnd,                 0,          kBool},
    {LogicalNot,                 0,          kBool},
    {LogicalOr,                  0,          kBool},
    {Logistic,                   kCodes,     kCodes},
    {MaxPool2D,                  kCodes,     kCodes},
    {Maximum,                    kCodes,     kIntegers},
    {Mean,                       kCodes,     kCodes,     0b10},
    {Minimum,                    kCodes,     kIntegers},
    {MirrorPad,                  kIntegers,  kIntegers,  0b10},
    {Mul,                        kIntegers,  kIntegers},
    {Neg,                        kIntegers,  kIntegers},
    {NotEqual,                   0,          kAll},
    {Pack,                       kCodes,     kAll},
    {Pad,                        kCodes,     kIntegers,  0b10},
    {Padv2,                      kCodes,     kIntegers,  0b110},
    {Prelu,                      kCodes,     kCodes},
    {Quantize,                   kCodes,     kIntegers},
    {ReadVariable,               0,          kAll},
    {ReduceAll,                  0,          kBool,      0b10},
    {ReduceAny,                  0,          kBool,      0b10},
    {ReduceMax,                  kCodes,     kIntegers,  0b10},
    {ReduceMin,                  kCodes,     kIntegers,  0b10},
    {Relu,                       kCodes,     kIntegers},
    {Relu0To1,                   kCodes,     kCodes},
    {Relu6,                      kCodes,     kCodes},
    {ReluN1To1,                  kCodes,     kCodes},
    {Reshape,                    kIntegers,  kAll},
    {ResizeBilinear,             kCodes,     kCodes,     0b10},
    {ResizeNearestNeighbor,      kCodes,     kCodes,     0b10},
    {ReverseV2,                  0,          kAll,       0b10},
    {Rsqrt,                      kI8 | kI16, kI8 | kI16},
    {ScatterNd,                  0,          kAll,       0b101},
    {Select,                     0,          kAll},
    {SelectV2,                   0,          kAll},
    {OpCode::Shape,              kIntegers,  kAll},
    {Slice,                      kCodes,     kAll,       0b110},
    {Softmax,                    kCodes,     kCodes},
    {SpaceToBatchNd,             kCodes,     kCodes,     0b110},
    {Split,                      kCodes,     kAll,       0b1},
    {SplitV,                     kCodes,     kAll,       0b110},
    {SquaredDifference,          kCodes,     kCodes},
    {Squeeze,                    kIntegers,  kAll},
    {StridedSlice,               kCodes,     kAll,       0b1110},
    {Sub,                        kIntegers,  kIntegers},
    {Sum,                        kIntegers,  kIntegers,  0b10},
    {Tanh,                       kCodes,     kCodes},
    {Tile,                       kCodes,     kAll,       0b10},
    {Transpose,                  kIntegers,  kAll,       0b10},
    {TransposeConv,              kCodes,     kCodes,     0b1001},
    {UnidirectionalSequenceLstm, kI8 | kI16, kI8 | kI16},
    {Unpack,                     kCodes,     kAll},
    {VarHandle,                  0,          kAll},
};
// clang-format on

/// The NPU adds up a channel's products in a register that holds this much of its weights.
constexpr int64_t kMostWeightSum = int64_t{127} << 16;
constexpr int64_t kMostWideWeightSumOnU85 = int64_t{127} << 24;

/// Null for an op that this NPU lacks.
const NpuOp* npu_op(Runtime runtime, OpCode code) {
  const NpuOp* row = std::ranges::find(kNpuOps, code, &NpuOp::code);
  if (!is_ethos(runtime) || row == std::end(kNpuOps)) return nullptr;
  return runtime == Runtime::EthosU85 || row->u55 != 0 ? row : nullptr;
}

/// A variable's handle goes wherever the ops that use it go.
const Tensor* values_behind_handle(const StoredOp& stored) {
  for (const Operator& user : stored.subgraph.operators) {
    if (!std::ranges::contains(stored.op.outputs, user.input(0))) continue;
    if (user.code == AssignVariable && user.input(1) != kNoTensor)
      return &stored.subgraph.tensors[user.input(1)];
    if (user.code == ReadVariable && !user.outputs.empty())
      return &stored.subgraph.tensors[user.outputs[0]];
  }
  return nullptr;
}

const Tensor* activations_of(const StoredOp& stored) {
  if (stored.op.code == ReadVariable) return stored.output();
  if (stored.op.code == VarHandle) return values_behind_handle(stored);
  const OpRow* row = op_row(stored.op.code);
  return stored.input(row != nullptr ? row->data_input : 0);
}

bool has_dynamic_axis(const Tensor& tensor) {
  const auto& signature = tensor.shape_signature;
  // Vela sets a dynamic first axis to 1.
  return signature.size() > 1 &&
         std::any_of(signature.begin() + 1, signature.end(), [](int32_t size) { return size < 0; });
}

template <class Predicate>
bool any_operand(const StoredOp& stored, const Predicate& holds) {
  const auto holds_for = [&](TensorIndex index) {
    return index != kNoTensor && holds(stored.subgraph.tensors[index]);
  };
  return std::ranges::any_of(stored.op.inputs, holds_for) ||
         std::ranges::any_of(stored.op.outputs, holds_for);
}

/// The limits that the op would break however its tensors were stored.
NpuClause broken_form_limit(const StoredOp& stored, Runtime runtime, TensorType activations) {
  const uint8_t constants = npu_op(runtime, stored.op.code)->constant_inputs;
  for (size_t position = 0; (constants >> position) != 0; ++position) {
    const Tensor* input = stored.input(position);
    if ((constants >> position & 1) != 0 && input != nullptr && !stored.model.is_constant(*input))
      return concat("needs input ", position, " to be a constant");
  }
  if (any_operand(stored, has_dynamic_axis)) return "needs shapes that are fixed";
  const auto is_scalar = [&](const Tensor& tensor) {
    return tensor.shape.empty() && tensor.type != TensorType::Resource &&
           !stored.model.is_constant(tensor);
  };
  if (any_operand(stored, is_scalar)) return "takes a scalar only if it is a constant";
  return broken_npu_limit(stored, runtime, activations);
}

int64_t largest_weight_sum(const StoredOp& stored, const Tensor& weights) {
  const std::vector<int64_t> codes = integer_values(stored.model, weights);
  const bool is_depthwise = stored.op.code == DepthwiseConv2D;
  std::vector<int64_t> sums(is_depthwise ? weights.shape.back() : weights.shape.front());
  const size_t terms = codes.size() / sums.size();
  for (size_t at = 0; at < codes.size(); ++at)
    sums[is_depthwise ? at % sums.size() : at / terms] += std::abs(codes[at]);
  return std::ranges::max(sums);
}

NpuClause broken_weight_limit(const StoredOp& stored, Runtime runtime, TensorType activations) {
  const OpRow* row = op_row(stored.op.code);
  if (row == nullptr || row->weights.bias == kNoOperand) return std::nullopt;
  const Tensor* weights = stored.input(row->weights.input);
  if (weights == nullptr || !has_type(k8Bit, weights->type)) return "takes only 8-bit weights";
  const Tensor* bias = stored.input(row->weights.bias);
  if (bias != nullptr && bias->type == TensorType::Int64) {
    const int bits = npu_bias_bits(runtime);
    const auto fits = [&](int64_t code) { return code >> (bits - 1) == code >> 63; };
    if (!std::ranges::all_of(integer_values(stored.model, *bias), fits))
      return concat("takes biases of up to ", bits, " bits");
  }
  const bool is_wide = runtime == Runtime::EthosU85 && activations == TensorType::Int16;
  const int64_t most = is_wide ? kMostWideWeightSumOnU85 : kMostWeightSum;
  const int64_t count = element_count(weights->shape);
  // Most layers have too few terms to reach the limit, so their weights need not be read.
  if (count == 0 || weights->shape.empty() || !stored.model.is_constant(*weights) ||
      count / weights->shape[stored.op.code == DepthwiseConv2D ? weights->shape.size() - 1 : 0] <=
          most / -INT8_MIN ||
      largest_weight_sum(stored, *weights) <= most) {
    return std::nullopt;
  }
  return concat("takes a channel's weights only while their magnitudes add up to at most ", most);
}

NpuClause broken_storage_limit(const StoredOp& stored, Runtime runtime, TensorType activations) {
  const auto is_float = [](const Tensor& tensor) {
    return type_row(tensor.type).type_class == TypeClass::Float;
  };
  if (any_operand(stored, is_float)) return "neither reads nor writes floats";
  const auto lacks_scale = [](const Tensor& tensor) {
    return has_type(kCodes, tensor.type) && !tensor.quantization.is_quantized();
  };
  constexpr OpCode kIgnoreScales[] = {ArgMax, ExpandDims, Gather, MirrorPad, Pad, Padv2, Transpose};
  if (!std::ranges::contains(kIgnoreScales, stored.op.code) && any_operand(stored, lacks_scale))
    return "needs a scale for each 8-bit or 16-bit operand";
  if (stored.op.code == Maximum || stored.op.code == Minimum) {
    const auto differs = [&](const Tensor& tensor) {
      return encoding_of(tensor) != encoding_of(*stored.input(0));
    };
    if (any_operand(stored, differs)) return "needs one scale and zero point for all its operands";
  }
  return broken_weight_limit(stored, runtime, activations);
}

}  // namespace

bool is_compiled_for_ethos(const Model& model) {
  return std::ranges::any_of(model.subgraphs, [](const Subgraph& subgraph) {
    return std::ranges::contains(subgraph.operators, kEthosCustomCode, &Operator::custom_code);
  });
}

std::string vela_command(Runtime runtime) {
  return concat("vela MODEL --accelerator-config ", runtime == Runtime::EthosU55 ? "ethos-u55-128"
                                                    : runtime == Runtime::EthosU65
                                                        ? "ethos-u65-256"
                                                        : "ethos-u85-256");
}

bool npu_has_kernel(Runtime runtime, OpCode code, TensorType activations) {
  const NpuOp* row = npu_op(runtime, code);
  return row != nullptr &&
         has_type(runtime == Runtime::EthosU85 ? row->u85 : row->u55, activations);
}

bool npu_would_take(const StoredOp& stored, Runtime runtime, TensorType activations) {
  return npu_has_kernel(runtime, stored.op.code, activations) &&
         !broken_form_limit(stored, runtime, activations);
}

std::optional<std::string> why_off_npu(const StoredOp& stored, Runtime runtime) {
  const Operator& op = stored.op;
  if (op.custom_code == kEthosCustomCode) return std::nullopt;
  const std::string npu = concat("The ", name_of(runtime));
  const Tensor* data = activations_of(stored);
  if (npu_op(runtime, op.code) == nullptr || data == nullptr)
    return concat(npu, " has no ", op.name(), ".");
  if (!npu_has_kernel(runtime, op.code, data->type))
    return concat(npu, " has no ", name_of(data->type), " ", op.name(), ".");
  NpuClause clause = broken_form_limit(stored, runtime, data->type);
  if (!clause) clause = broken_storage_limit(stored, runtime, data->type);
  if (!clause) return std::nullopt;
  return concat(npu, "'s ", op.name(), " ", *clause, ".");
}

std::vector<SlowOp> ops_off_npu(const Model& model, SubgraphIndex subgraph, Runtime runtime) {
  // Vela has decided already about the ops of a model that it compiled.
  const bool is_compiled = is_compiled_for_ethos(model);
  std::vector<SlowOp> slow;
  for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
    const StoredOp stored(model, {subgraph, index});
    std::optional<std::string> reason = why_off_npu(stored, runtime);
    if (!reason && is_compiled && stored.op.custom_code != kEthosCustomCode)
      reason = "Vela left it to the CPU.";
    if (reason) slow.push_back({{subgraph, index}, std::move(*reason)});
  }
  return slow;
}

}  // namespace bitpress
