#include "core/propose/language/signature_graph.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {

void set_constant(Model& model, ConstantUse use, BufferIndex values) {
  Subgraph& subgraph = model.subgraphs[use.op.subgraph];
  const auto readers = std::ranges::count_if(subgraph.operators, [&](const Operator& op) {
    return std::ranges::contains(op.inputs, use.tensor);
  });
  TensorIndex own = use.tensor;
  if (readers > 1) {
    Tensor copy = subgraph.tensors[use.tensor];
    copy.name += concat("_", use.op.op);
    own = subgraph.tensors.add(std::move(copy));
    std::ranges::replace(model[use.op].inputs, use.tensor, own);
  }
  subgraph.tensors[own].buffer = values;
}

SignatureGraph::SignatureGraph(const Model& source, SubgraphIndex subgraph)
    : FlatGraph(flatten(source, subgraph)),
      GraphView(FlatGraph::subgraph()),
      index_(subgraph),
      own_tensors_(source.subgraphs[subgraph].tensors.size()) {}

size_t SignatureGraph::width(TensorIndex tensor) const {
  const Shape& shape = (*this)[tensor].shape;
  return shape.empty() ? 1 : shape.back();
}

BufferIndex SignatureGraph::matrix_at(const Operator& op, size_t position) const {
  if (op.input(position) == kNoTensor || op.outputs.size() != 1) return kEmptyBuffer;
  const Tensor& matrix = (*this)[op.inputs[position]];
  const bool is_plain = matrix.type == TensorType::Float32 && matrix.shape.size() == 2 &&
                        model.data_of(matrix).size() == element_count(matrix.shape) * sizeof(float);
  return is_plain && model.is_constant(matrix) ? matrix.buffer : kEmptyBuffer;
}

BufferIndex SignatureGraph::layer_weights(OpIndex index) const {
  const Operator& op = (*this)[index];
  if (op.code != OpCode::FullyConnected || matrix_at(op, 1) == kEmptyBuffer) return kEmptyBuffer;
  const bool is_plain = op.options.activation() == Activation::None && op.inputs[0] != kNoTensor &&
                        width(op.inputs[0]) == width(op.inputs[1]) &&
                        (op.input(2) == kNoTensor || channel_constant(index, 2));
  return is_plain ? matrix_at(op, 1) : kEmptyBuffer;
}

BufferIndex SignatureGraph::table(OpIndex index) const {
  const Operator& op = (*this)[index];
  if (op.code == OpCode::EmbeddingLookup) return matrix_at(op, 1);
  return op.code == OpCode::Gather && op.options.integer("axis") == 0 ? matrix_at(op, 0)
                                                                      : kEmptyBuffer;
}

TensorIndex SignatureGraph::rows_passed_by(OpIndex index) const {
  using enum OpCode;
  const Operator& op = (*this)[index];
  if (op.outputs.size() != 1 || op.input(0) == kNoTensor) return kNoTensor;
  const size_t channels = width(op.outputs[0]);
  const auto is_rows = [&](size_t position) { return width(op.inputs[position]) == channels; };
  if (only_reshapes(op.code) || op.code == Slice) return is_rows(0) ? op.inputs[0] : kNoTensor;
  if ((op.code != Mul && op.code != Div) || op.input(1) == kNoTensor ||
      op.options.activation() != Activation::None) {
    return kNoTensor;
  }
  if (is_rows(0) && width(op.inputs[1]) == 1) return op.inputs[0];
  return op.code == Mul && is_rows(1) && width(op.inputs[0]) == 1 ? op.inputs[1] : kNoTensor;
}

std::optional<ConstantUse> SignatureGraph::channel_constant(OpIndex index, size_t position) const {
  const Operator& op = (*this)[index];
  const TensorIndex input = op.input(position);
  if (input == kNoTensor || static_cast<size_t>(input) >= own_tensors_) return std::nullopt;
  const Tensor& tensor = (*this)[input];
  const size_t channels = width(op.outputs[0]);
  // A composite may read it a second time inside.
  const auto uses_in_source = std::ranges::count(readers(input), sources[index],
                                                 [&](const Use& use) { return sources[use.op]; });
  if (tensor.type != TensorType::Float32 || width(input) != channels || uses_in_source != 1 ||
      model.data_of(tensor).size() != channels * sizeof(float)) {
    return std::nullopt;
  }
  return ConstantUse{{index_, sources[index]}, input};
}

std::optional<ConstantUse> SignatureGraph::gains_of(OpIndex index) const {
  const Operator& op = (*this)[index];
  if (op.code != OpCode::Mul || op.outputs.size() != 1 ||
      op.options.activation() != Activation::None) {
    return std::nullopt;
  }
  const auto second = channel_constant(index, 1);
  return second ? second : channel_constant(index, 0);
}

std::vector<OpIndex> SignatureGraph::layers_behind(TensorIndex tensor) const {
  std::vector<OpIndex> layers;
  for (std::vector<TensorIndex> pending{tensor}; !pending.empty();) {
    const TensorIndex rows = pending.back();
    pending.pop_back();
    if (is_output(subgraph(), rows)) return {};
    for (const auto [op, position] : readers(rows)) {
      if (position == 0 && layer_weights(op) != kEmptyBuffer) {
        layers.push_back(op);
      } else if (rows_passed_by(op) == rows) {
        pending.push_back((*this)[op].outputs[0]);
      } else {
        return {};
      }
    }
  }
  return layers;
}

std::vector<SignatureGraph> signature_graphs(const Model& model) {
  std::vector<SignatureGraph> graphs;
  for (const SubgraphIndex subgraph : entry_subgraphs(model)) graphs.emplace_back(model, subgraph);
  return graphs;
}

std::map<BufferIndex, size_t> buffer_uses(std::span<const SignatureGraph> graphs) {
  std::map<BufferIndex, size_t> counts;
  for (const SignatureGraph& graph : graphs) {
    for (const Operator& op : graph.subgraph().operators) {
      for (const TensorIndex input : op.inputs) {
        if (input != kNoTensor) ++counts[graph[input].buffer];
      }
    }
  }
  return counts;
}

}  // namespace bitpress
