#include "core/validate/watched_outputs.h"

#include <algorithm>
#include <set>

#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/run/runtime/kernel_table.h"

namespace bitpress {
namespace {

bool has_kernel_here(const Operator& op) {
  static const std::vector<std::string> kNames = table_op_names();
  static const std::set<std::string> kKnown(kNames.begin(), kNames.end());
  return kKnown.contains(op.name());
}

bool sorts_boxes(const Operator& op) {
  return op.code == OpCode::NonMaxSuppressionV4 || op.code == OpCode::NonMaxSuppressionV5 ||
         op.custom_code == "TFLite_Detection_PostProcess";
}

bool only_restates(OpCode code) {
  return code == OpCode::Reshape || code == OpCode::Squeeze || code == OpCode::ExpandDims ||
         code == OpCode::Quantize || code == OpCode::Dequantize;
}

bool is_behind_softmax(const Subgraph& subgraph, const Connections& connections,
                       TensorIndex output) {
  const Shape& shape = subgraph.tensors[output].shape;
  OpIndex later{static_cast<int32_t>(subgraph.operators.size())};
  for (TensorIndex tensor = output; tensor != kNoTensor;) {
    const OpIndex producer = connections.producer[tensor];
    if (producer == kNoOp || producer >= later) return false;
    const Operator& op = subgraph.operators[producer];
    if (op.code == OpCode::Softmax || op.code == OpCode::LogSoftmax) {
      const Shape& scores = subgraph.tensors[tensor].shape;
      return tensor == output ||
             (!shape.empty() && !scores.empty() && shape.back() == scores.back());
    }
    if (!only_restates(op.code)) return false;
    tensor = op.input(0);
    later = producer;
  }
  return false;
}

/// A table of positions may be as long as the hidden states are wide, so only the longest counts.
bool scores_a_vocabulary(const Model& model, TensorRef output) {
  const Shape& shape = model[output].shape;
  int32_t longest = 0;
  for (const Operator& op : model.subgraphs[output.subgraph].operators) {
    longest = std::max(longest, table_rows(model, output.subgraph, op));
  }
  return longest > 2 && !shape.empty() && shape.back() == longest;
}

OutputRole role_in_graph(const Model& model, const Connections& connections, TensorRef ref) {
  const Tensor& tensor = model[ref];
  if (type_row(tensor.type).type_class != TypeClass::Float && !tensor.quantization.is_quantized()) {
    // Bytes are mostly a picture's levels, of which a neighbour is nearly as good.
    return tensor.type == TensorType::Uint8 ? OutputRole::Unknown : OutputRole::Indices;
  }
  if (scores_a_vocabulary(model, ref)) return OutputRole::TokenScores;
  return is_behind_softmax(model.subgraphs[ref.subgraph], connections, ref.tensor)
             ? OutputRole::ClassScores
             : OutputRole::Unknown;
}

}  // namespace

int32_t table_rows(const Model& model, SubgraphIndex subgraph, const Operator& op) {
  if (op.code != OpCode::Gather && op.code != OpCode::EmbeddingLookup) return 0;
  const TensorIndex table = op.input(op.code == OpCode::Gather ? 0 : 1);
  const TensorIndex ids = op.input(op.code == OpCode::Gather ? 1 : 0);
  if (table == kNoTensor || ids == kNoTensor) return 0;
  const Tensor& tensor = model[TensorRef{subgraph, table}];
  const bool is_lookup =
      model.is_constant(tensor) && !model.is_constant(model[TensorRef{subgraph, ids}]);
  return is_lookup && tensor.shape.size() > 1 ? tensor.shape[0] : 0;
}

IndexedVector<OpIndex, bool> ops_past_comparison(const Subgraph& subgraph, bool reordering) {
  IndexedVector<OpIndex, bool> is_past(subgraph.operators.size(), false);
  IndexedVector<TensorIndex, bool> follows(subgraph.tensors.size(), false);
  for (const OpIndex index : subgraph.operators.indices()) {
    const Operator& op = subgraph.operators[index];
    is_past[index] = !has_kernel_here(op) || (reordering && sorts_boxes(op)) ||
                     std::ranges::any_of(op.inputs, [&](TensorIndex input) -> bool {
                       return input != kNoTensor && follows[input];
                     });
    for (const TensorIndex output : op.outputs) follows[output] = is_past[index];
  }
  return is_past;
}

std::vector<TensorIndex> stand_ins(const Model& model, SubgraphIndex index) {
  const Subgraph& subgraph = model.subgraphs[index];
  const auto is_past = ops_past_comparison(subgraph, true);
  IndexedVector<TensorIndex, bool> is_computed(subgraph.tensors.size(), false);
  for (const TensorIndex input : subgraph.inputs) is_computed[input] = true;
  std::vector<TensorIndex> tensors;
  for (const OpIndex position : subgraph.operators.indices()) {
    const Operator& op = subgraph.operators[position];
    for (const TensorIndex input : op.inputs) {
      if (input == kNoTensor || !is_computed[input]) continue;
      if (!is_past[position]) {
        for (const TensorIndex output : op.outputs) is_computed[output] = true;
      } else if ((!has_kernel_here(op) || sorts_boxes(op)) &&
                 subgraph.tensors[input].type == TensorType::Float32) {
        tensors.push_back(input);
      }
    }
  }
  return tensors;
}

std::vector<WatchedOutput> watched_outputs(const Model& model, std::span<const StateLink> links) {
  const StateFeedback feedback(model, links);
  std::vector<WatchedOutput> watched;
  for (const SubgraphIndex index : entry_subgraphs(model)) {
    const Subgraph& subgraph = model.subgraphs[index];
    const Connections connections(subgraph);
    const auto is_past = ops_past_comparison(subgraph, true);
    const std::vector<TensorIndex> inner = stand_ins(model, index);
    for (const TensorIndex output : subgraph.outputs) {
      const TensorRef ref{index, output};
      if (!is_numeric(model[ref].type)) continue;
      const OpIndex producer = connections.producer[output];
      OutputRole role = role_in_graph(model, connections, ref);
      if (!inner.empty() && producer != kNoOp && is_past[producer]) role = OutputRole::Derived;
      if (std::ranges::contains(feedback.pairs(), ref, &StateFeedback::Pair::output)) {
        role = OutputRole::State;
      }
      watched.push_back({ref, role});
    }
    for (const TensorIndex tensor : inner) {
      watched.push_back(
          {{index, tensor}, role_in_graph(model, connections, {index, tensor}), false});
    }
  }
  return watched;
}

int64_t scored_tokens(const Model& model) {
  const std::vector<WatchedOutput> outputs = watched_outputs(model, {});
  if (outputs.size() != 1 || outputs[0].role != OutputRole::TokenScores) return 0;
  const Shape& shape = model[outputs[0].tensor].shape;
  return element_count(shape) / shape.back();
}

}  // namespace bitpress
