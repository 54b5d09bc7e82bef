#include "core/rules/target/xnnpack_ops.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/format/model/graph.h"
#include "core/rules/target/type_set.h"
#include "core/rules/target/xnnpack_limits.h"

namespace bitpress {
namespace {

using namespace type_sets;
using enum OpCode;

constexpr TypeSet kXnnFloat = kF32 | kF16;
constexpr TypeSet kXnnUsual = kXnnFloat | kI8 | kU8;
constexpr uint8_t kEveryInput = 0xFF;

struct RankRange {
  int8_t least = 0;
  int8_t most = 0;  ///< 0 where the delegate does not look at the shapes.
};
constexpr RankRange kUpToSixAxes{0, 6};
constexpr RankRange kOneToSixAxes{1, 6};
constexpr RankRange kImageAxes{4, 4};

/// In each mask, bit i stands for input i.
struct XnnpackOp {
  OpCode code{};
  TypeSet types = 0;  ///< Of the data inputs and the outputs.
  RankRange ranks{};  ///< Of the data inputs, as the file stores them.
  uint8_t data_inputs = 0b1;
  uint8_t constant_inputs = 0;  ///< Those that it needs, and reads before the model runs.
  uint8_t weight_inputs = 0;    ///< If present, constants or the DEQUANTIZE of one.
  std::string_view custom_code;
};

constexpr XnnpackOp kXnnpackOps[] = {
    {Abs, kXnnFloat, kUpToSixAxes},
    {Add, kXnnUsual, kUpToSixAxes, 0b11},
    {AssignVariable, kXnnUsual, {}, 0b10},
    {AveragePool2D, kXnnFloat},
    {BatchMatmul, kXnnUsual, {2, INT8_MAX}, 0b11},
    {Ceil, kXnnFloat, kUpToSixAxes},
    {Concatenation, kXnnUsual, {}, kEveryInput},
    {Conv2D, kXnnUsual, kImageAxes, 0b1, 0, 0b110},
    {Cos, kXnnFloat, kUpToSixAxes},
    {DepthToSpace, kXnnUsual},
    {DepthwiseConv2D, kXnnUsual, kImageAxes, 0b1, 0, 0b110},
    {Dequantize, kXnnUsual, kUpToSixAxes},
    {Div, kXnnFloat, kUpToSixAxes, 0b11},
    {Elu, kXnnFloat | kI8, kUpToSixAxes},
    {Exp, kXnnFloat, kUpToSixAxes},
    {Floor, kXnnFloat, kUpToSixAxes},
    {FullyConnected, kXnnUsual, {}, 0b1, 0, 0b110},
    {Gelu, kXnnFloat, kUpToSixAxes},
    {HardSwish, kXnnFloat, kUpToSixAxes},
    {LeakyRelu, kXnnUsual, kUpToSixAxes},
    {Log, kXnnFloat, kUpToSixAxes},
    {Logistic, kXnnUsual, kUpToSixAxes},
    {MaxPool2D, kF32 | kI8 | kU8},
    {Maximum, kXnnFloat, kUpToSixAxes, 0b11},
    {Mean, kXnnUsual, {}, 0b1, 0b10},
    {Minimum, kXnnFloat, kUpToSixAxes, 0b11},
    {Mul, kXnnUsual, kUpToSixAxes, 0b11},
    {Neg, kXnnFloat, kUpToSixAxes},
    {Pad, kXnnUsual, kOneToSixAxes, 0b1, 0b10},
    {Prelu, kXnnFloat, kUpToSixAxes, 0b11, 0, 0b10},
    {Quantize, kXnnUsual, kUpToSixAxes},
    {ReadVariable, kXnnUsual, {}, 0},
    {ReduceMax, kXnnUsual, {}, 0b1, 0b10},
    {ReduceMin, kXnnUsual, {}, 0b1, 0b10},
    {Relu, kXnnFloat, kUpToSixAxes},
    {Relu6, kXnnFloat, kUpToSixAxes},
    {ReluN1To1, kXnnFloat, kUpToSixAxes},
    {Reshape, kXnnUsual, kUpToSixAxes},
    {ResizeBilinear, kF32 | kI8 | kU8, kImageAxes, 0b1, 0b10},
    {Round, kXnnFloat, kUpToSixAxes},
    {Rsqrt, kXnnFloat, kUpToSixAxes},
    {Sin, kXnnFloat, kUpToSixAxes},
    {Slice, kXnnUsual, {}, 0b1, 0b110},
    {Softmax, kXnnFloat},
    {SpaceToDepth, kF32 | kI8 | kU8},
    {Split, kXnnUsual, {}, 0b10, 0b1},
    {Sqrt, kXnnFloat, kUpToSixAxes},
    {Square, kXnnFloat, kUpToSixAxes},
    {SquaredDifference, kXnnFloat, kUpToSixAxes, 0b11},
    {StridedSlice, kXnnUsual, {}, 0b1, 0b1110},
    {Sub, kXnnUsual, kUpToSixAxes, 0b11},
    {Sum, kXnnUsual, {}, 0b1, 0b10},
    {Tanh, kXnnUsual, kUpToSixAxes},
    {Transpose, kXnnUsual, kOneToSixAxes, 0b1, 0b10},
    {TransposeConv, kF32 | kI8 | kU8, kImageAxes, 0b100, 0b1, 0b1010},
    {VarHandle, kAny, {}, 0},
    {Custom, kF32, kImageAxes, 0b1, 0, 0b110, "Convolution2DTransposeBias"},
    {Custom, kF32, kImageAxes, 0b1, 0, 0, "MaxPoolingWithArgmax2D"},
    {Custom, kF32, kImageAxes, 0b1, 0, 0, "MaxUnpooling2D"},
    {Custom, kF32, {}, kEveryInput, 0, 0, "odml.scaled_dot_product_attention"},
};

const XnnpackOp* xnnpack_row(const Operator& op) {
  const bool is_composite = op.code == StablehloComposite;
  const OpCode code = is_composite ? Custom : op.code;
  const std::string name = is_composite ? op.options.text("name") : op.custom_code;
  for (const XnnpackOp& row : kXnnpackOps) {
    if (row.code == code && (code != Custom || row.custom_code == name)) return &row;
  }
  return nullptr;
}

bool names_input(uint8_t mask, size_t position) {
  return mask == kEveryInput || (position < 8 && (mask >> position & 1) != 0);
}

std::optional<std::string> why_not_type(const XnnpackOp& row, const Operator& op,
                                        const Tensor& tensor) {
  if (!has_type(row.types, tensor.type))
    return concat("XNNPACK has no ", name_of(tensor.type), " ", op.name(), ".");
  const Quantization& quantization = tensor.quantization;
  if (has_type(kI8 | kU8, tensor.type) &&
      (quantization.scales.size() != 1 || quantization.axis != 0)) {
    return concat("XNNPACK's ", op.name(), " needs one scale for each ", name_of(tensor.type),
                  " operand.");
  }
  return std::nullopt;
}

std::optional<std::string> why_not_shape(RankRange ranks, const Operator& op,
                                         const Tensor& tensor) {
  const auto& shape = tensor.shape;
  const auto rank = static_cast<int>(shape.size());
  if (ranks.most == 0) return std::nullopt;
  if (rank == 0 && ranks.least > 0)
    return concat("XNNPACK's ", op.name(), " needs shapes that the file does not store.");
  if (rank < ranks.least || rank > ranks.most)
    return concat("XNNPACK has no ", op.name(), " of ", rank, " axes.");
  if (std::ranges::contains(shape, 0)) return "XNNPACK takes no empty tensors.";
  return std::nullopt;
}

/// Follows the delegate's own pass over a subgraph, which expands constants when it loads them.
class XnnpackPass {
 public:
  XnnpackPass(const Model& model, SubgraphIndex index)
      : model_(model),
        index_(index),
        subgraph_(model.subgraphs[index]),
        connections_(subgraph_),
        expander_(subgraph_.tensors.size(), std::nullopt),
        reasons_(subgraph_.operators.size()) {}

  std::vector<SlowOp> run() {
    for (const OpIndex index : subgraph_.operators.indices()) {
      const StoredOp stored(model_, {index_, index});
      if (expands_constant(stored)) {
        expander_[stored.op.outputs[0]] = index;
      } else if (auto reason = why_not(stored)) {
        refuse(index, std::move(*reason));
      }
    }
    std::vector<SlowOp> slow;
    for (const OpIndex index : reasons_.indices()) {
      if (!reasons_[index].empty()) slow.push_back({{index_, index}, std::move(reasons_[index])});
    }
    return slow;
  }

 private:
  void refuse(OpIndex index, std::string reason) {
    reasons_[index] = std::move(reason);
    const Operator& op = subgraph_.operators[index];
    for (const TensorIndex input : op.inputs) {
      if (input == kNoTensor || !expander_[input]) continue;
      reasons_[*expander_[input]] =
          concat("It feeds ", op.name(), ", which XNNPACK does not take.");
    }
  }

  bool is_known_at_load(const StoredOp& stored, size_t position) const {
    return stored.has_constant_input(position) || expander_[stored.op.input(position)];
  }

  bool expands_constant(const StoredOp& stored) const {
    const Tensor* input = stored.input(0);
    if (input == nullptr || stored.output() == nullptr || !is_known_at_load(stored, 0))
      return false;
    if (stored.op.code == Densify) return has_type(kXnnFloat | kI8, input->type);
    return stored.op.code == Dequantize && has_type(kF16 | kI8, input->type) && !input->sparsity &&
           stored.output()->type == TensorType::Float32;
  }

  /// Float16 weights and biases that nothing else reads reach the layers as they are stored.
  bool keeps_float16(TensorIndex tensor) const {
    if (tensor == kNoTensor || !expander_[tensor]) return false;
    const StoredOp expander(model_, {index_, *expander_[tensor]});
    return expander.op.code == Dequantize && expander.has_input_of(0, TensorType::Float16) &&
           std::ranges::all_of(connections_.consumers[tensor], [&](const Use& use) {
             const OpCode code = subgraph_.operators[use.op].code;
             return use.position > 0 &&
                    (code == FullyConnected || code == Conv2D || code == DepthwiseConv2D);
           });
  }

  std::optional<std::string> why_not(const StoredOp& stored) const {
    const Operator& op = stored.op;
    const XnnpackOp* row = xnnpack_row(op);
    if (row == nullptr) return concat("XNNPACK has no ", op.name(), ".");
    for (size_t position = 0; position < std::max<size_t>(op.inputs.size(), 4); ++position) {
      if (auto reason = why_not_input(*row, stored, position)) return reason;
    }
    if (op.outputs.empty() && op.code != AssignVariable) return "It has no output.";
    for (const TensorIndex output : op.outputs) {
      const Tensor& tensor = subgraph_.tensors[output];
      if (auto reason = why_not_type(*row, op, tensor)) return reason;
      if (row->ranks.least != kImageAxes.least && op.code != Pad && op.code != Reshape) continue;
      if (auto reason = why_not_shape(row->ranks, op, tensor)) return reason;
    }
    if (keeps_float16(op.input(2)) && stored.has_input_of(1, TensorType::Float32) &&
        !keeps_float16(op.input(1)))
      return concat("XNNPACK's ", op.name(), " takes a float16 bias only with float16 weights.");
    if (const auto clause = broken_xnnpack_limit(stored))
      return concat("XNNPACK's ", op.name(), " ", *clause, ".");
    return std::nullopt;
  }

  std::optional<std::string> why_not_input(const XnnpackOp& row, const StoredOp& stored,
                                           size_t position) const {
    const Operator& op = stored.op;
    const Tensor* input = stored.input(position);
    const bool is_data = names_input(row.data_inputs, position) &&
                         (row.data_inputs != kEveryInput || position < op.inputs.size());
    const bool is_weight = input != nullptr && names_input(row.weight_inputs, position);
    if ((names_input(row.constant_inputs, position) && !stored.has_constant_input(position)) ||
        (is_weight && !is_known_at_load(stored, position))) {
      return concat("XNNPACK's ", op.name(), " needs input ", position,
                    " to be a constant, or the DEQUANTIZE of a float16 or int8 one.");
    }
    if (!is_data) return std::nullopt;
    if (input == nullptr) return concat("It has no input ", position, ".");
    // The right operand of a product may have a scale for each column.
    if (op.code != BatchMatmul || position == 0) {
      if (auto reason = why_not_type(row, op, *input)) return reason;
    }
    return why_not_shape(row.ranks, op, *input);
  }

  const Model& model_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  Connections connections_;
  IndexedVector<TensorIndex, std::optional<OpIndex>> expander_;
  IndexedVector<OpIndex, std::string> reasons_;
};

}  // namespace

std::vector<SlowOp> ops_off_xnnpack(const Model& model, SubgraphIndex subgraph) {
  return XnnpackPass(model, subgraph).run();
}

}  // namespace bitpress
