#include "core/graph/normalize/normalize.h"

#include <algorithm>
#include <utility>

#include "core/format/lut/stored.h"
#include "core/format/model/edit.h"
#include "core/graph/normalize/fold.h"
#include "core/graph/normalize/passed_constants.h"

namespace bitpress {
namespace {

constexpr size_t kLstmIntermediates = 5;

void add_signature(Model& model) {
  const Subgraph& main = model.subgraphs[kMainSubgraph];
  const auto ports_of = [&](const std::vector<TensorIndex>& tensors) {
    NameSet aliases;
    std::vector<Signature::Port> ports;
    for (const TensorIndex index : tensors)
      ports.push_back({aliases.claim(main.tensors[index].name), index});
    return ports;
  };
  model.signatures.push_back(
      {"serving_default", kMainSubgraph, ports_of(main.inputs), ports_of(main.outputs)});
}

/// The integer LSTM keeps the scales of its gates on empty tensors, which calibration finds by
/// name.
void add_lstm_intermediates(Model& model) {
  NameSet names(model);
  for (Subgraph& subgraph : model.subgraphs) {
    for (Operator& op : subgraph.operators) {
      if (op.code != OpCode::UnidirectionalSequenceLstm || op.outputs.empty()) continue;
      if (subgraph.tensors[op.outputs[0]].type != TensorType::Float32) continue;
      while (op.intermediates.size() < kLstmIntermediates) {
        const std::string name =
            concat(subgraph.tensors[op.outputs[0]].name, "_intermediate_", op.intermediates.size());
        op.intermediates.push_back(subgraph.tensors.add({.name = names.claim(name), .shape = {0}}));
      }
    }
  }
}

std::pair<size_t, size_t> tensor_and_op_counts(const Model& model) {
  std::pair<size_t, size_t> counts;
  for (const Subgraph& subgraph : model.subgraphs) {
    counts.first += subgraph.tensors.size();
    counts.second += subgraph.operators.size();
  }
  return counts;
}

std::vector<Warning> warnings_for(const Normalized& result) {
  std::vector<Warning> warnings;
  if (result.quantized_weights > 0) {
    warnings.push_back({"weights-were-quantized",
                        concat(result.quantized_weights,
                               " weight tensors were already quantized. They were turned back into "
                               "float32, which does not restore the precision they lost.")});
  }
  if (!result.model.external_buffers.empty()) {
    warnings.push_back(
        {"external-weights", concat(result.model.external_buffers.size(),
                                    " constants are stored in other files, which Bitpress "
                                    "does not read. They stay as they are.")});
  }
  return warnings;
}

}  // namespace

int give_unique_names(Model& model) {
  std::vector<TensorRef> ends;
  std::vector<TensorRef> others;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    IndexedVector<TensorIndex, bool> is_end(subgraph.tensors.size());
    for (const TensorIndex tensor : subgraph.inputs) is_end[tensor] = true;
    for (const TensorIndex tensor : subgraph.outputs) is_end[tensor] = true;
    for (const TensorIndex tensor : subgraph.tensors.indices())
      (is_end[tensor] ? ends : others).push_back({index, tensor});
  }
  ends.insert(ends.end(), others.begin(), others.end());

  NameSet seen;
  NameSet all(model);
  int renamed = 0;
  for (const TensorRef ref : ends) {
    std::string& name = model[ref].name;
    if (!name.empty() && seen.insert(name)) continue;
    name = all.claim(name.empty() ? concat("tensor_", ref.subgraph, '_', ref.tensor) : name);
    ++renamed;
  }
  return renamed;
}

Normalized normalize(Model model) {
  const std::vector<Warning> dropped = decompress(model);
  const auto counts_before = tensor_and_op_counts(model);
  Normalized result{.model = std::move(model)};
  fold_weights(result);
  result.moved_constants = move_passed_constants(result.model);
  compact(result.model);
  const bool lost_tensors = tensor_and_op_counts(result.model) != counts_before;
  result.renamed_tensors = give_unique_names(result.model);
  add_lstm_intermediates(result.model);
  result.added_signature = result.model.signatures.empty();
  if (result.added_signature) add_signature(result.model);

  result.warnings = warnings_for(result);
  result.warnings.append_range(dropped);
  if (lost_tensors || tensor_and_op_counts(result.model) != counts_before) {
    result.warnings.append_range(drop_stale_metadata(result.model));
  }
  return result;
}

}  // namespace bitpress
