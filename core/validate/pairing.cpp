#include "core/validate/pairing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

struct Port {
  const Tensor* tensor;
  std::string alias;
};

const Signature* signature_of(const Model& model, SubgraphIndex subgraph) {
  const auto found = std::ranges::find(model.signatures, subgraph, &Signature::subgraph);
  return found == model.signatures.end() ? nullptr : &*found;
}

std::vector<Port> ports_of(const Model& model, SubgraphIndex index, bool inputs) {
  const Subgraph& subgraph = model.subgraphs[index];
  const Signature* signature = signature_of(model, index);
  std::vector<Port> ports;
  for (const TensorIndex tensor : inputs ? subgraph.inputs : subgraph.outputs) {
    ports.push_back({&subgraph.tensors[tensor], ""});
    if (!signature) continue;
    for (const auto& port : inputs ? signature->inputs : signature->outputs) {
      if (port.tensor == tensor) ports.back().alias = port.alias;
    }
  }
  return ports;
}

/// For each of `ports`, the position of the one in `others` with the same key, if all have one.
std::optional<std::vector<size_t>> match_by(const std::vector<Port>& ports,
                                            const std::vector<Port>& others,
                                            const std::string& (*key)(const Port&)) {
  std::vector<size_t> positions;
  for (const Port& port : ports) {
    if (key(port).empty() || std::ranges::count(others, key(port), key) != 1) return std::nullopt;
    positions.push_back(std::ranges::find(others, key(port), key) - others.begin());
  }
  return positions;
}

/// A target may fix a dynamic extent, so those are not compared.
bool shapes_agree(const Tensor& a, const Tensor& b) {
  const auto is_dynamic = [](const Tensor& tensor) {
    return tensor.shape.empty() ||
           std::ranges::find(tensor.shape_signature, -1) != tensor.shape_signature.end();
  };
  return is_dynamic(a) || is_dynamic(b) || element_count(a.shape) == element_count(b.shape);
}

/// For each of the candidate's ports, the position of the reference's.
std::vector<size_t> match_ports(const std::vector<Port>& reference,
                                const std::vector<Port>& candidate, std::string_view role) {
  if (reference.size() != candidate.size()) {
    fail(ErrorKind::BadArgument, "The models cannot be compared: their counts of ", role, "s are ",
         reference.size(), " and ", candidate.size(), ".");
  }
  auto positions = match_by(candidate, reference,
                            [](const Port& port) -> const std::string& { return port.alias; });
  if (!positions) {
    positions = match_by(candidate, reference,
                         [](const Port& port) -> const std::string& { return port.tensor->name; });
  }
  if (!positions) {
    positions.emplace(candidate.size());
    std::iota(positions->begin(), positions->end(), 0);
  }
  for (size_t position = 0; position < candidate.size(); ++position) {
    const Tensor& expected = *reference[(*positions)[position]].tensor;
    const Tensor& found = *candidate[position].tensor;
    if (shapes_agree(expected, found)) continue;
    fail(ErrorKind::BadArgument, "The models cannot be compared: ", role, " ",
         quoted_name(expected.name), " is ", shape_text(expected.shape), " in the first and ",
         shape_text(found.shape), " in the second.");
  }
  return *positions;
}

SubgraphIndex partner_subgraph(const Model& reference, SubgraphIndex index,
                               const Model& candidate) {
  const Signature* signature = signature_of(reference, index);
  if (signature) {
    const auto same = std::ranges::find(candidate.signatures, signature->key, &Signature::key);
    if (same != candidate.signatures.end()) return same->subgraph;
  }
  if (index == kMainSubgraph) return index;
  fail(ErrorKind::BadArgument, "The models cannot be compared: the second has no signature ",
       in_quotes(signature->key), ".");
}

bool is_conversion(const Operator& op) {
  return (op.code == OpCode::Quantize || op.code == OpCode::Dequantize) && op.inputs.size() == 1 &&
         op.inputs[0] != kNoTensor && op.outputs.size() == 1;
}

bool holds_real_values(const Tensor& tensor) {
  return is_numeric(tensor.type) && (type_row(tensor.type).type_class == TypeClass::Float ||
                                     tensor.quantization.is_quantized());
}

/// Pairs the activations of one subgraph and its partner.
class SubgraphMatcher {
 public:
  SubgraphMatcher(const Model& reference, const Model& candidate, const EntryPair& entry)
      : reference_(reference),
        entry_(entry),
        ours_(reference.subgraphs[entry.reference]),
        theirs_(candidate.subgraphs[entry.candidate]),
        connections_(theirs_),
        partners_(ours_.tensors.size(), kNoTensor) {
    for (const TensorIndex tensor : theirs_.tensors.indices()) {
      if (connections_.producer[tensor] == kNoOp) continue;
      const auto [place, is_new] = by_name_.try_emplace(theirs_.tensors[tensor].name, tensor);
      if (!is_new) place->second = kNoTensor;
    }
  }

  void append_pairs(std::vector<TensorPair>& pairs) {
    for (size_t position = 0; position < entry_.input_sources.size(); ++position) {
      pair(ours_.inputs[entry_.input_sources[position]], after_quantize(theirs_.inputs[position]),
           pairs);
    }
    for (const Operator& op : ours_.operators) {
      if (is_conversion(op) && reference_.is_constant(ours_.tensors[op.inputs[0]])) continue;
      if (op.code == OpCode::Densify) continue;
      for (size_t position = 0; position < op.outputs.size(); ++position) {
        const TensorIndex named = partner_by_name(op.outputs[position]);
        pair(op.outputs[position], named != kNoTensor ? named : partner_by_place(op, position),
             pairs);
      }
    }
  }

 private:
  void pair(TensorIndex ours, TensorIndex theirs, std::vector<TensorPair>& pairs) {
    if (theirs == kNoTensor || !shapes_agree(ours_.tensors[ours], theirs_.tensors[theirs])) return;
    if (partners_[ours] != kNoTensor || !taken_.insert(theirs).second) return;
    partners_[ours] = theirs;
    if (holds_real_values(ours_.tensors[ours]) && holds_real_values(theirs_.tensors[theirs])) {
      pairs.push_back({{entry_.reference, ours}, {entry_.candidate, theirs}});
    }
  }

  /// A float input's error arises in the QUANTIZE that is its only reader.
  TensorIndex after_quantize(TensorIndex input) const {
    const auto& readers = connections_.consumers[input];
    if (readers.size() != 1) return input;
    const Operator& reader = theirs_.operators[readers[0].op];
    return is_conversion(reader) ? reader.outputs[0] : input;
  }

  /// An output's name goes with its DEQUANTIZE, but its layer's result is the tensor before.
  TensorIndex partner_by_name(TensorIndex tensor) const {
    const auto found = by_name_.find(ours_.tensors[tensor].name);
    if (found == by_name_.end() || found->first.empty() || found->second == kNoTensor) {
      return kNoTensor;
    }
    const Operator& producer = theirs_.operators[connections_.producer[found->second]];
    const bool steps_back = is_conversion(producer) && !taken_.contains(producer.inputs[0]) &&
                            connections_.producer[producer.inputs[0]] != kNoOp;
    return steps_back ? producer.inputs[0] : found->second;
  }

  TensorIndex partner_by_place(const Operator& op, size_t output) const {
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      if (op.inputs[position] == kNoTensor || partners_[op.inputs[position]] == kNoTensor) continue;
      std::vector<TensorIndex> forms = {partners_[op.inputs[position]]};
      // The bound ends the walk in a damaged graph whose conversions form a loop.
      for (size_t next = 0; next < forms.size() && next < 8; ++next) {
        for (const auto& use : connections_.consumers[forms[next]]) {
          const Operator& reader = theirs_.operators[use.op];
          if (is_conversion(reader)) forms.push_back(reader.outputs[0]);
          if (reader.code != op.code || use.position != position) continue;
          if (output >= reader.outputs.size() || taken_.contains(reader.outputs[output])) continue;
          if (shapes_agree(ours_.tensors[op.outputs[output]],
                           theirs_.tensors[reader.outputs[output]])) {
            return reader.outputs[output];
          }
        }
      }
    }
    return kNoTensor;
  }

  const Model& reference_;
  const EntryPair& entry_;
  const Subgraph& ours_;
  const Subgraph& theirs_;
  Connections connections_;
  IndexedVector<TensorIndex, TensorIndex> partners_;
  std::map<std::string_view, TensorIndex> by_name_;
  std::set<TensorIndex> taken_;
};

}  // namespace

std::vector<EntryPair> pair_entries(const Model& reference, const Model& candidate) {
  std::vector<EntryPair> entries;
  for (const SubgraphIndex ours : entry_subgraphs(reference)) {
    const SubgraphIndex theirs = partner_subgraph(reference, ours, candidate);
    EntryPair entry{ours, theirs};
    entry.input_sources =
        match_ports(ports_of(reference, ours, true), ports_of(candidate, theirs, true), "input");
    const std::vector<size_t> sources =
        match_ports(ports_of(reference, ours, false), ports_of(candidate, theirs, false), "output");
    for (size_t source = 0; source < sources.size(); ++source) {
      const size_t position = std::ranges::find(sources, source) - sources.begin();
      if (position == sources.size()) continue;
      const TensorPair pair{{ours, reference.subgraphs[ours].outputs[source]},
                            {theirs, candidate.subgraphs[theirs].outputs[position]}};
      if (is_numeric(reference[pair.reference].type) &&
          is_numeric(candidate[pair.candidate].type)) {
        entry.outputs.push_back(pair);
      }
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<TensorPair> pair_tensors(const Model& reference, const Model& candidate,
                                     const std::vector<EntryPair>& entries) {
  std::vector<TensorPair> pairs;
  for (const SubgraphIndex index : reference.subgraphs.indices()) {
    const auto entry = std::ranges::find(entries, index, &EntryPair::reference);
    if (entry != entries.end()) {
      SubgraphMatcher(reference, candidate, *entry).append_pairs(pairs);
    } else if (candidate.subgraphs.contains(index)) {
      const EntryPair called{index, index};
      SubgraphMatcher(reference, candidate, called).append_pairs(pairs);
    }
  }
  return pairs;
}

}  // namespace bitpress
