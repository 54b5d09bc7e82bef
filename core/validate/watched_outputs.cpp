#include "core/validate/watched_outputs.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/graph/inspect/task_metadata.h"
#include "core/rules/ops/op_rows.h"
#include "core/run/runtime/kernel_table.h"

namespace bitpress {
namespace {

constexpr std::string_view kPostProcess = "TFLite_Detection_PostProcess";
/// A sort that picks fewer rows chooses among experts or neighbours, and lists no results.
constexpr int32_t kFewestSortedRows = 5;
constexpr int64_t kFewestScoredAnchors = 64;

bool has_kernel_here(const Operator& op) {
  static const std::vector<std::string> kNames = table_op_names();
  static const std::set<std::string> kKnown(kNames.begin(), kNames.end());
  return kKnown.contains(op.name());
}

bool sorts_boxes(const Operator& op) {
  return op.code == OpCode::NonMaxSuppressionV4 || op.code == OpCode::NonMaxSuppressionV5 ||
         op.custom_code == kPostProcess;
}

bool only_restates(OpCode code) {
  return only_reshapes(code) || code == OpCode::Quantize || code == OpCode::Dequantize ||
         code == OpCode::Cast;
}

bool picks_best(OpCode code) { return code == OpCode::ArgMax || code == OpCode::ArgMin; }
bool sorts(OpCode code) { return code == OpCode::TopkV2 || code == OpCode::StablehloSort; }

bool holds_reals(const Tensor& tensor) {
  return type_row(tensor.type).type_class == TypeClass::Float || tensor.quantization.is_quantized();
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

/// Reads what one entry subgraph says of its outputs.
class EntryWatcher {
 public:
  EntryWatcher(const Model& model, SubgraphIndex index, std::vector<WatchedOutput>& watched)
      : model_(model),
        index_(index),
        subgraph_(model.subgraphs[index]),
        connections_(subgraph_),
        watched_(watched),
        first_(watched.size()),
        first_sorts_(subgraph_.tensors.size(), kNoOp),
        last_sorts_(first_sorts_) {
    trace_sorts();
  }

  void add_all(std::span<const PortMetadata> metadata) {
    const auto is_past = ops_past_comparison(subgraph_, true);
    const std::vector<TensorIndex> inner = stand_ins(model_, index_);
    for (size_t position = 0; position < subgraph_.outputs.size(); ++position) {
      const TensorRef ref{index_, subgraph_.outputs[position]};
      if (!is_numeric(model_[ref].type)) continue;
      const OpIndex producer = connections_.producer[ref.tensor];
      OutputFacts facts = facts_of(ref.tensor);
      // A detector's metadata names classes too.
      const Shape& shape = model_[ref].shape;
      const bool has_one_row =
          !shape.empty() && shape.back() > 1 && element_count(shape) == shape.back();
      if (facts.role == OutputRole::Unknown && position < metadata.size() &&
          metadata[position].has_class_names && has_one_row) {
        facts.role = OutputRole::ClassScores;
      }
      watched_.push_back({ref, WatchedUse::Port, facts});
      if (inner.empty() || producer == kNoOp || !is_past[producer]) continue;
      watched_.back().facts = {OutputRole::Derived};
      if (std::ranges::none_of(subgraph_.operators, sorts_boxes))
        watched_.back().runtime_facts = facts;
    }
    for (const TensorIndex tensor : inner) {
      watched_.push_back({{index_, tensor}, WatchedUse::StandIn, facts_of(tensor)});
    }
    for (size_t place = first_, end = watched_.size(); place < end; ++place) {
      find_box_list(place, end);
      find_sources(place);
      find_offsets(place, end);
    }
  }

 private:
  /// A sort's values change by degrees, so only what follows from its indices counts as sorted.
  void trace_sorts() {
    for (const OpIndex position : subgraph_.operators.indices()) {
      const Operator& op = subgraph_.operators[position];
      const auto mark = [&](TensorIndex tensor, OpIndex first, OpIndex last) {
        if (first_sorts_[tensor] == kNoOp || first < first_sorts_[tensor])
          first_sorts_[tensor] = first;
        last_sorts_[tensor] = std::max(last_sorts_[tensor], last);
      };
      for (const TensorIndex input : op.inputs) {
        if (input == kNoTensor || first_sorts_[input] == kNoOp) continue;
        for (const TensorIndex output : op.outputs)
          mark(output, first_sorts_[input], last_sorts_[input]);
      }
      if (!sorts(op.code) || op.input(0) == kNoTensor) continue;
      for (size_t output = 1; output < op.outputs.size(); ++output) {
        mark(op.outputs[output], position, position);
      }
    }
  }

  /// The tensor that `tensor` only restates in another shape or type.
  TensorIndex origin_of(TensorIndex tensor) const {
    for (OpIndex later{INT32_MAX};;) {
      const OpIndex producer = connections_.producer[tensor];
      if (producer == kNoOp || producer >= later) return tensor;
      const Operator& op = subgraph_.operators[producer];
      if (!only_restates(op.code) || op.input(0) == kNoTensor) return tensor;
      tensor = op.input(0);
      later = producer;
    }
  }

  const Operator* maker_of(TensorIndex tensor) const {
    const OpIndex producer = connections_.producer[origin_of(tensor)];
    return producer == kNoOp ? nullptr : &subgraph_.operators[producer];
  }

  std::optional<int32_t> class_axis(const Operator& op) const {
    if (op.input(0) == kNoTensor || op.input(1) == kNoTensor) return std::nullopt;
    const Tensor& axis = subgraph_.tensors[op.input(1)];
    const bool is_whole = axis.type == TensorType::Int32 || axis.type == TensorType::Int64;
    if (!model_.is_constant(axis) || !is_whole || element_count(axis.shape) != 1)
      return std::nullopt;
    const auto rank = std::ssize(subgraph_.tensors[op.input(0)].shape);
    const int64_t value = integer_values(model_, axis).front();
    if (value < -rank || value >= rank) return std::nullopt;
    return static_cast<int32_t>(value < 0 ? value + rank : value);
  }

  /// How many items the tensor lists in a sort's order, or 0. A sum over them has no order.
  int32_t sorted_count(TensorIndex tensor) const {
    if (last_sorts_[tensor] == kNoOp) return 0;
    const Shape& picked =
        subgraph_.tensors[subgraph_.operators[last_sorts_[tensor]].outputs[1]].shape;
    const Tensor& own = subgraph_.tensors[tensor];
    if (picked.empty() || own.shape.empty()) return holds_reals(own) ? 0 : 1;
    const bool is_list = !holds_reals(own) || picked.back() >= kFewestSortedRows;
    return is_list && std::ranges::contains(own.shape, picked.back()) ? picked.back() : 0;
  }

  OutputFacts facts_of(TensorIndex index) const {
    const Tensor& tensor = subgraph_.tensors[index];
    const Operator* maker = maker_of(index);
    const OpCode code = maker ? maker->code : OpCode::Custom;
    if (code == OpCode::ArgMax) {
      if (const auto axis = class_axis(*maker)) return {OutputRole::BestClass, *axis};
    }
    if (const int32_t count = sorted_count(index))
      return {holds_reals(tensor) ? OutputRole::SortedRows : OutputRole::SortedIds, count};
    // Bytes are mostly a picture's levels, of which a neighbour is nearly as good.
    if (picks_best(code) || (!holds_reals(tensor) && tensor.type != TensorType::Uint8))
      return {OutputRole::Indices};
    if (scores_a_vocabulary(model_, {index_, index})) return {OutputRole::TokenScores};
    if (code == OpCode::Logistic) return {OutputRole::Probabilities};
    const Shape& scores = subgraph_.tensors[origin_of(index)].shape;
    const bool keeps_classes =
        origin_of(index) == index ||
        (!scores.empty() && !tensor.shape.empty() && scores.back() == tensor.shape.back());
    const bool is_softmax = code == OpCode::Softmax || code == OpCode::LogSoftmax;
    return {is_softmax && keeps_classes ? OutputRole::ClassScores : OutputRole::Unknown};
  }

  /// The post-processing op gives boxes, classes and scores, in that order.
  void find_box_list(size_t place, size_t end) {
    const Operator* op = maker_of(watched_[place].tensor.tensor);
    if (!op || op->custom_code != kPostProcess || op->outputs.size() < 3) return;
    std::vector<size_t> ports;
    for (const TensorIndex output : std::span(op->outputs).first(3)) {
      size_t port = first_;
      while (port < end && origin_of(watched_[port].tensor.tensor) != output) ++port;
      if (port == end) return;
      ports.push_back(port);
    }
    if (ports.front() != place) return;
    watched_[place].facts = {OutputRole::BoxList};
    watched_[place].companions = {ports[1], ports[2]};
    for (size_t other = first_; other < end; ++other) {
      WatchedOutput& input = watched_[other];
      if (input.use != WatchedUse::StandIn ||
          !std::ranges::contains(op->inputs, input.tensor.tensor))
        continue;
      input.use = WatchedUse::Source;
      watched_[place].sources.push_back(other);
    }
  }

  void find_sources(size_t place) {
    const TensorIndex tensor = watched_[place].tensor.tensor;
    const OutputRole role = watched_[place].facts.role;
    const bool is_best = role == OutputRole::BestClass;
    if (!is_best && role != OutputRole::SortedIds && role != OutputRole::SortedRows) return;
    const Operator& op = is_best ? *maker_of(tensor) : subgraph_.operators[first_sorts_[tensor]];
    if (!is_numeric(subgraph_.tensors[op.input(0)].type)) return;
    watched_[place].sources = {watched_.size()};
    if (is_best) watched_[place].companions = {watched_.size()};
    watched_.push_back({{index_, op.input(0)}, WatchedUse::Source});
  }

  /// Another output with a row of box offsets for each anchor that this one could score.
  void find_offsets(size_t place, size_t end) {
    const auto axes_of = [&](const WatchedOutput& output) {
      Shape axes = model_[output.tensor].shape;
      std::erase(axes, 1);
      return axes;
    };
    WatchedOutput& scores = watched_[place];
    if (scores.facts.role > OutputRole::Probabilities) return;
    const Shape own = axes_of(scores);
    for (size_t other = first_; other < end && scores.companions.empty(); ++other) {
      const WatchedOutput& offsets = watched_[other];
      Shape anchors = axes_of(offsets);
      if (other == place || offsets.use != scores.use ||
          offsets.facts.role != OutputRole::Unknown || anchors.size() < 2 || anchors.back() < 4) {
        continue;
      }
      anchors.pop_back();
      if (element_count(anchors) >= kFewestScoredAnchors && own.size() <= anchors.size() + 1 &&
          std::ranges::starts_with(own, anchors)) {
        scores.companions = {other};
      }
    }
  }

  const Model& model_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  Connections connections_;
  std::vector<WatchedOutput>& watched_;
  size_t first_;
  /// For each tensor, the earliest and the latest sorting op whose order it depends on.
  IndexedVector<TensorIndex, OpIndex> first_sorts_;
  IndexedVector<TensorIndex, OpIndex> last_sorts_;
};

bool is_called(const Model& model, TensorRef ref, std::string_view name) {
  const auto has_alias = [&](const Signature& signature) {
    return signature.subgraph == ref.subgraph &&
           std::ranges::any_of(signature.outputs, [&](const Signature::Port& port) {
             return port.tensor == ref.tensor && port.alias == name;
           });
  };
  return model[ref].name == name || short_name(model[ref].name) == name ||
         std::ranges::any_of(model.signatures, has_alias);
}

void apply_kinds(const Model& model, const OutputKinds& kinds,
                 std::vector<WatchedOutput>& watched) {
  for (const auto& [name, kind] : kinds) {
    bool is_known = name.empty();
    for (WatchedOutput& output : watched) {
      if (output.use > WatchedUse::StandIn) continue;
      const bool is_default = !output.chosen_kind && output.facts.role < OutputRole::State;
      if (name.empty() ? !is_default : !is_called(model, output.tensor, name)) continue;
      output.chosen_kind = kind;
      is_known = true;
    }
    if (is_known) continue;
    std::string names;
    for (const WatchedOutput& output : watched) {
      if (output.use == WatchedUse::Port)
        names += concat(names.empty() ? "" : ", ", quoted_name(model[output.tensor].name));
    }
    fail(ErrorKind::BadArgument, "A kind is given for ", in_quotes(name),
         ", but the model has no such output. It has ", names, ".");
  }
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
                 holds_reals(subgraph.tensors[input])) {
        tensors.push_back(input);
      }
    }
  }
  return tensors;
}

std::vector<TensorIndex> ranked_tensors(const Subgraph& subgraph) {
  std::vector<TensorIndex> tensors;
  for (const Operator& op : subgraph.operators) {
    if ((op.code == OpCode::ArgMax || sorts(op.code)) && op.input(0) != kNoTensor)
      tensors.push_back(op.input(0));
  }
  return tensors;
}

std::vector<SubgraphIndex> weighted_branches(const Model& model) {
  const auto has_weights = [&](const Operator& op) {
    const OpRow* row = op_row(op.code);
    return row != nullptr && row->weights.input >= 0;
  };
  std::set<SubgraphIndex> branches;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      if (op.code != OpCode::If && op.code != OpCode::StablehloCase) continue;
      for (const SubgraphIndex branch : called_subgraphs(op)) {
        if (std::ranges::any_of(model.subgraphs[branch].operators, has_weights))
          branches.insert(branch);
      }
    }
  }
  return {branches.begin(), branches.end()};
}

std::vector<WatchedOutput> watched_outputs(const Model& model, std::span<const StateLink> links,
                                           const OutputKinds& kinds) {
  const StateFeedback feedback(model, links);
  const std::vector<PortMetadata> metadata = read_task_metadata(model).outputs;
  std::vector<WatchedOutput> watched;
  for (const SubgraphIndex index : entry_subgraphs(model)) {
    EntryWatcher(model, index, watched)
        .add_all(index == kMainSubgraph ? metadata : std::span<const PortMetadata>());
  }
  for (WatchedOutput& output : watched) {
    if (std::ranges::contains(feedback.pairs(), output.tensor, &StateFeedback::Pair::output))
      output.facts = {OutputRole::State};
  }
  apply_kinds(model, kinds, watched);
  for (const SubgraphIndex branch : weighted_branches(model)) {
    watched.push_back({{branch, kNoTensor}, WatchedUse::Branch});
  }
  return watched;
}

int64_t scored_tokens(const Model& model) {
  const std::vector<WatchedOutput> outputs = watched_outputs(model, {}, {});
  if (outputs.size() != 1 || outputs[0].facts.role != OutputRole::TokenScores) return 0;
  const Shape& shape = model[outputs[0].tensor].shape;
  return element_count(shape) / shape.back();
}

}  // namespace bitpress
