#include "core/propose/gains/channel_flow.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/quantize/plan/ranges.h"

namespace bitpress {
namespace {

using Flows = std::optional<std::vector<ChannelFlow>>;

class FlowFinder {
 public:
  FlowFinder(const Model& model, OpRef ref)
      : model_(model),
        subgraph_(model.subgraphs[ref.subgraph]),
        op_(model[ref]),
        constant_(scaled_constant(model, ref)) {}

  Flows find() const {
    if (op_.outputs.size() != 1 || output_channels() == 0 || !has_linear_pieces(op_)) return {};
    switch (op_.code) {
      case OpCode::Relu:
      case OpCode::Relu6:
      case OpCode::LeakyRelu:
      case OpCode::Prelu:
      case OpCode::MaxPool2D:
      case OpCode::AveragePool2D:
      case OpCode::ResizeBilinear:
      case OpCode::ResizeNearestNeighbor:
      case OpCode::SpaceToBatchNd:
      case OpCode::BatchToSpaceNd: return straight({0});
      case OpCode::Add:
      case OpCode::Sub: return through_sum();
      case OpCode::Maximum:
      case OpCode::Minimum: return straight({0, 1});
      case OpCode::Mul: return through_product();
      case OpCode::Mean:
      case OpCode::Sum:
      case OpCode::ReduceMax: return reduces_channels() ? Flows() : straight({0});
      case OpCode::Transpose: return keeps_channels_last() ? straight({0}) : Flows();
      case OpCode::Reshape:
      case OpCode::Squeeze:
      case OpCode::ExpandDims:
      case OpCode::SpaceToDepth: return through_reshape();
      case OpCode::Pad: return through_pad();
      case OpCode::Slice:
      case OpCode::MirrorPad: return straight({0});
      case OpCode::Concatenation: return through_concatenation();
      default: return {};
    }
  }

 private:
  /// 0 for anything but a float activation.
  size_t channels_of(TensorIndex index) const {
    if (index == kNoTensor) return 0;
    const Tensor& tensor = subgraph_.tensors[index];
    const bool is_activation = tensor.type == TensorType::Float32 && !model_.is_constant(tensor);
    return is_activation && !tensor.shape.empty() ? std::max(tensor.shape.back(), 0) : 0;
  }
  size_t output_channels() const { return channels_of(op_.outputs[0]); }
  int64_t rank() const {
    return static_cast<int64_t>(subgraph_.tensors[op_.inputs[0]].shape.size());
  }

  /// The second input, when the first is an activation and the second a constant of integers.
  std::vector<int64_t> parameters() const {
    if (channels_of(op_.input(0)) == 0 || op_.input(1) == kNoTensor) return {};
    const Tensor& tensor = subgraph_.tensors[op_.input(1)];
    const bool is_integer = tensor.type == TensorType::Int32 || tensor.type == TensorType::Int64;
    if (!is_integer || !model_.is_constant(tensor)) return {};
    return integer_values(model_, tensor);
  }

  Flows straight(std::initializer_list<size_t> positions) const {
    std::vector<ChannelFlow> flows;
    for (const size_t position : positions) {
      if (channels_of(op_.input(position)) != output_channels()) return {};
      flows.push_back({op_.input(position), 0, output_channels()});
    }
    return flows;
  }

  Flows through_sum() const {
    if (constant_ == kNoTensor) return straight({0, 1});
    return constant_ == op_.input(0) ? straight({1}) : straight({0});
  }

  /// The factor goes with the larger operand; the other is a gate or a constant.
  Flows through_product() const {
    if (op_.input(0) == op_.input(1)) return {};
    const auto size_at = [&](size_t position) {
      const TensorIndex input = op_.input(position);
      return channels_of(input) == 0 ? 0 : element_count(subgraph_.tensors[input].shape);
    };
    return size_at(1) > size_at(0) ? straight({1}) : straight({0});
  }

  bool reduces_channels() const {
    const std::vector<int64_t> axes = parameters();
    return axes.empty() || std::ranges::contains(axes, -1) ||
           std::ranges::contains(axes, rank() - 1);
  }

  bool keeps_channels_last() const {
    const std::vector<int64_t> order = parameters();
    return !order.empty() && order.back() == rank() - 1;
  }

  Flows through_reshape() const {
    const size_t channels = channels_of(op_.input(0));
    if (channels == 0 || output_channels() % channels != 0) return {};
    return std::vector<ChannelFlow>{{op_.input(0), 0, channels}};
  }

  Flows through_pad() const {
    const std::vector<int64_t> amounts = parameters();
    if (amounts.empty() || amounts.size() != 2 * rank() || op_.inputs.size() > 2) return {};
    const int64_t before = amounts[amounts.size() - 2];
    if (before < 0 || before + channels_of(op_.input(0)) > output_channels()) return {};
    return std::vector<ChannelFlow>{{op_.input(0), static_cast<size_t>(before), output_channels()}};
  }

  Flows through_concatenation() const {
    if (channels_of(op_.input(0)) == 0) return {};
    const int64_t axis = op_.options.integer("axis");
    const bool joins_channels = axis == -1 || axis == rank() - 1;
    std::vector<ChannelFlow> flows;
    size_t first = 0;
    for (const TensorIndex input : op_.inputs) {
      const size_t channels = channels_of(input);
      if (channels == 0 || first + channels > output_channels()) return {};
      flows.push_back({input, first, output_channels()});
      if (joins_channels) first += channels;
    }
    return flows;
  }

  const Model& model_;
  const Subgraph& subgraph_;
  const Operator& op_;
  TensorIndex constant_;
};

}  // namespace

std::optional<std::vector<ChannelFlow>> channel_flows(const Model& model, OpRef op) {
  return FlowFinder(model, op).find();
}

TensorIndex looked_up_table(const Model& model, SubgraphIndex subgraph, const Operator& op) {
  const bool gathers_rows = op.code == OpCode::Gather && op.options.integer("axis") == 0;
  if (op.code != OpCode::EmbeddingLookup && !gathers_rows) return kNoTensor;
  const TensorIndex index = op.input(gathers_rows ? 0 : 1);
  if (index == kNoTensor) return kNoTensor;
  const Tensor& table = model[TensorRef{subgraph, index}];
  return is_float_constant(model, table) && table.shape.size() == 2 ? index : kNoTensor;
}

TensorIndex scaled_constant(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  if ((op.code != OpCode::Add && op.code != OpCode::Sub) || op.outputs.size() != 1) {
    return looked_up_table(model, ref.subgraph, op);
  }
  const Shape& sum = model[TensorRef{ref.subgraph, op.outputs[0]}].shape;
  for (const TensorIndex input : op.inputs) {
    if (input == kNoTensor) continue;
    const Tensor& term = model[TensorRef{ref.subgraph, input}];
    if (is_float_constant(model, term) && !term.shape.empty() && !sum.empty() &&
        term.shape.back() == sum.back() && sum.back() > 1) {
      return input;
    }
  }
  return kNoTensor;
}

float clamp_of(const Operator& op) {
  if (op.options.activation() == Activation::ReluN1To1) return 1;
  return op.code == OpCode::Relu6 || op.options.activation() == Activation::Relu6 ? 6 : INFINITY;
}

bool has_linear_pieces(const Operator& op) {
  const Activation activation = op.options.activation();
  return activation != Activation::Tanh && activation != Activation::SignBit;
}

}  // namespace bitpress
