#include "core/run/statistics/align.h"

#include <algorithm>
#include <map>

#include "core/base/disjoint_sets.h"
#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

class Tracer {
 public:
  explicit Tracer(const Model& model) : model_(model) {}

  /// Appends `ref`, and the tensors that it takes its scale from.
  void trace(TensorRef ref, std::vector<TensorRef>& into) {
    const Subgraph& subgraph = model_.subgraphs[ref.subgraph];
    const Connections& connections = connections_.try_emplace(ref.subgraph, subgraph).first->second;
    for (auto later = static_cast<OpIndex>(subgraph.operators.size());;) {
      into.push_back(ref);
      const OpIndex producer = connections.producer[ref.tensor];
      if (producer == kNoOp || producer >= later) return;
      const Operator& op = subgraph.operators[producer];
      const OpRow* row = op_row(op.code);
      if (!row || row->constraint != Constraint::SameAsInput) return;
      ref.tensor = op.input(row->data_input);
      if (ref.tensor == kNoTensor) return;
      later = producer;
    }
  }

 private:
  const Model& model_;
  std::map<SubgraphIndex, Connections> connections_;
};

struct Port {
  PortName name;
  TensorRef tensor;
};

std::vector<Port> ports_of(const Signature& signature) {
  std::vector<Port> ports;
  for (const auto* side : {&signature.inputs, &signature.outputs}) {
    for (const auto& [alias, tensor] : *side) {
      ports.push_back({{signature.key, alias}, {signature.subgraph, tensor}});
    }
  }
  return ports;
}

const Signature& signature_named(const Model& model, std::string_view key) {
  std::string keys;
  for (const Signature& signature : model.signatures) {
    if (signature.key == key) return signature;
    keys += concat(keys.empty() ? "" : ", ", in_quotes(signature.key));
  }
  fail(ErrorKind::BadArgument, "The model has no signature ", in_quotes(key), ", only ", keys);
}

struct AlignmentSet {
  std::vector<PortName> ports;
  std::vector<TensorRef> tensors;
  bool is_wanted = false;
};

std::vector<AlignmentSet> alignment_sets(const Model& model, std::span<const LinkedPair> links,
                                         bool across_signatures) {
  std::vector<Port> ports;
  for (const Signature& signature : model.signatures) {
    for (Port& port : ports_of(signature)) {
      if (model[port.tensor].type == TensorType::Float32) ports.push_back(std::move(port));
    }
  }
  DisjointSets partition(ports.size());
  std::vector<AlignmentSet> own(ports.size());
  const auto pair_up = [&](size_t a, size_t b) {
    partition.unite(b, a);
    own[a].is_wanted = own[b].is_wanted = true;
  };

  std::map<std::pair<std::string_view, Shape>, size_t> namesakes;
  std::map<TensorRef, size_t> by_tensor;
  for (size_t i = 0; i < ports.size(); ++i) {
    by_tensor.emplace(ports[i].tensor, i);
    const size_t first =
        namesakes.try_emplace({ports[i].name.alias, model[ports[i].tensor].shape}, i).first->second;
    if (across_signatures && ports[first].tensor != ports[i].tensor) pair_up(first, i);
  }
  for (const auto& [output, input] : links) {
    if (by_tensor.contains(output) && by_tensor.contains(input)) {
      pair_up(by_tensor[output], by_tensor[input]);
    }
  }

  Tracer tracer(model);
  std::map<TensorRef, size_t> owners;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!own[i].is_wanted) continue;
    tracer.trace(ports[i].tensor, own[i].tensors);
    for (const TensorRef ref : own[i].tensors) {
      partition.unite(owners.try_emplace(ref, i).first->second, i);
    }
  }
  std::vector<AlignmentSet> sets(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!own[i].is_wanted) continue;
    AlignmentSet& set = sets[partition.set_of(i)];
    if (set.ports.empty() || set.ports.back() != ports[i].name) set.ports.push_back(ports[i].name);
    set.tensors.insert(set.tensors.end(), own[i].tensors.begin(), own[i].tensors.end());
  }
  std::erase_if(sets, [](const AlignmentSet& set) { return set.ports.empty(); });
  return sets;
}

Range union_of(const Model& model, std::span<const TensorRef> tensors,
               const Statistics& statistics) {
  Range range;
  for (const TensorRef ref : tensors) {
    if (const TensorStatistics* seen = statistics.find(model[ref].name)) range.include(seen->range);
  }
  return range;
}

}  // namespace

std::vector<TensorRef> tensors_behind(const Model& model, std::span<const PortName> ports) {
  if (ports.empty()) fail(ErrorKind::BadArgument, "Name at least one input or output");
  Tracer tracer(model);
  std::vector<TensorRef> tensors;
  for (const PortName& wanted : ports) {
    const size_t before = tensors.size();
    std::string aliases;
    for (const Port& port : ports_of(signature_named(model, wanted.signature))) {
      if (port.name == wanted) tracer.trace(port.tensor, tensors);
      if (aliases.size() < 200) aliases += concat(aliases.empty() ? "" : ", ", port.name.alias);
    }
    if (tensors.size() == before) {
      fail(ErrorKind::BadArgument, "Signature ", in_quotes(wanted.signature),
           " has no input or output ", in_quotes(wanted.alias), ". Its names include ", aliases);
    }
  }
  return tensors;
}

Range align_ranges(const Model& model, std::span<const TensorRef> tensors, Statistics& statistics) {
  const Range range = union_of(model, tensors, statistics);
  if (range.empty()) {
    fail(ErrorKind::BadData, "The statistics have no range for ", describe(model, tensors.front()),
         " or any tensor that it is to be aligned with");
  }
  pin_ranges(model, tensors, range, statistics);
  return range;
}

void pin_ranges(const Model& model, std::span<const TensorRef> tensors, Range range,
                Statistics& statistics) {
  for (const TensorRef ref : tensors) {
    set_range(statistics, model[ref].name, range, static_cast<int32_t>(model[ref].shape.size()));
  }
}

std::vector<std::vector<PortName>> suggest_alignments(const Model& model,
                                                      std::span<const LinkedPair> links) {
  std::vector<std::vector<PortName>> suggestions;
  for (AlignmentSet& set : alignment_sets(model, links, true)) {
    suggestions.push_back(std::move(set.ports));
  }
  return suggestions;
}

void align_automatically(const Model& model, std::span<const LinkedPair> links,
                         bool across_signatures, Statistics& statistics) {
  for (const AlignmentSet& set : alignment_sets(model, links, across_signatures)) {
    const Range range = union_of(model, set.tensors, statistics);
    if (!range.empty()) pin_ranges(model, set.tensors, range, statistics);
  }
}

}  // namespace bitpress
