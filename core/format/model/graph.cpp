#include "core/format/model/graph.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

constexpr std::string_view kSubgraphOptions[] = {
    "cond_subgraph_index",
    "body_subgraph_index",
    "then_subgraph_index",
    "else_subgraph_index",
    "init_subgraph_index",
    "decomposition_subgraph_index",
    "comparator_subgraph_index",
    "update_computation_subgraph_index",
    "subgraph",
    "branch_subgraph_indices",
    "called_computations",
};

std::string place_of(SubgraphIndex subgraph) {
  return subgraph == kMainSubgraph ? std::string() : concat(" of subgraph ", subgraph);
}

}  // namespace

Connections::Connections(const Subgraph& subgraph)
    : producer(subgraph.tensors.size(), kNoOp), consumers(subgraph.tensors.size()) {
  for (const OpIndex index : subgraph.operators.indices()) {
    const Operator& op = subgraph.operators[index];
    for (const TensorIndex output : op.outputs) producer[output] = index;
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      if (op.inputs[position] != kNoTensor)
        consumers[op.inputs[position]].push_back({index, static_cast<int>(position)});
    }
  }
}

bool is_input(const Subgraph& subgraph, TensorIndex tensor) {
  return std::ranges::contains(subgraph.inputs, tensor);
}

bool is_output(const Subgraph& subgraph, TensorIndex tensor) {
  return std::ranges::contains(subgraph.outputs, tensor);
}

std::vector<SubgraphIndex> called_subgraphs(const Operator& op) {
  std::vector<SubgraphIndex> callees;
  for (const std::string_view name : kSubgraphOptions) {
    const OptionValue* value = op.options.find(name);
    if (value == nullptr) continue;
    const auto* single = std::get_if<int64_t>(value);
    for (const int64_t index :
         single != nullptr ? std::vector{*single} : op.options.integers(name)) {
      callees.push_back(SubgraphIndex{static_cast<int32_t>(index)});
    }
  }
  return callees;
}

std::vector<SubgraphIndex> entry_subgraphs(const Model& model) {
  std::vector<SubgraphIndex> entries{kMainSubgraph};
  IndexedVector<SubgraphIndex, bool> is_listed(model.subgraphs.size());
  is_listed[kMainSubgraph] = true;
  for (const Signature& signature : model.signatures) {
    if (!is_listed[signature.subgraph]) entries.push_back(signature.subgraph);
    is_listed[signature.subgraph] = true;
  }
  return entries;
}

const Data* find_metadata(const Model& model, std::string_view name) {
  const auto found = std::ranges::find(model.metadata, name, &Metadata::name);
  return found == model.metadata.end() ? nullptr : &model.buffers[found->buffer];
}

std::string describe(const Model& model, TensorRef ref) {
  return concat("tensor ", ref.tensor, ' ', quoted_name(model[ref].name), place_of(ref.subgraph));
}

std::string describe(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  const auto& tensors = model.subgraphs[ref.subgraph].tensors;
  const bool has_output = !op.outputs.empty() && tensors.contains(op.outputs[0]);
  const std::string output = has_output ? ' ' + quoted_name(tensors[op.outputs[0]].name) : "";
  // A custom op's name is the file's own text, and unquoted, so it must not start a line.
  std::string name = op.name();
  std::ranges::replace(name, '\n', ' ');
  return concat("op ", ref.op, " (", name, output, ')', place_of(ref.subgraph));
}

}  // namespace bitpress
