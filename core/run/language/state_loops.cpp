#include "core/run/language/state_loops.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/format/model/graph.h"

namespace bitpress {
namespace {

bool only_converts(const Operator& op) {
  constexpr OpCode kConversions[] = {OpCode::Quantize, OpCode::Dequantize, OpCode::Cast,
                                     OpCode::Reshape};
  return std::ranges::contains(kConversions, op.code) && op.input(0) != kNoTensor &&
         op.outputs.size() == 1;
}

class StateKinds {
 public:
  StateKinds(const Model& flat, const DecoderSignature& ports, size_t tokens)
      : model_(flat),
        subgraph_(flat.subgraphs[kMainSubgraph]),
        connections_(subgraph_),
        ports_(ports),
        tokens_(tokens) {}

  /// Whether the state only has a slice replaced, and has room for every token's slice.
  bool is_plain_cache(const DecoderInput& state) const {
    if (connections_.producer[state.updated] == kNoOp) return true;
    const Operator* write = sole_update(state, 0);
    if (write == nullptr || write->code != OpCode::DynamicUpdateSlice ||
        write->input(1) == kNoTensor || write->input(2) == kNoTensor ||
        model_.is_constant(subgraph_.tensors[write->inputs[2]])) {
      return false;
    }
    const auto size = [&](size_t position) -> uint64_t {
      return element_count(subgraph_.tensors[write->inputs[position]].shape);
    };
    return size(1) > 0 && size(0) / size(1) >= std::max<size_t>(tokens_, 2);
  }

  /// Whether the state is a ring that keeps all its slots but a selected one, and never wraps.
  bool is_written_once(const DecoderInput& state) const {
    const Operator* write = sole_update(state, 2);
    if (write == nullptr || write->code != OpCode::SelectV2 || write->outputs[0] != state.updated ||
        write->input(0) == kNoTensor) {
      return false;
    }
    const int64_t slots = element_count(subgraph_.tensors[write->inputs[0]].shape);
    return slots >= tokens_ && std::ranges::any_of(ports_.inputs, [&](const DecoderInput& input) {
             return input.role == PortRole::LocalMask &&
                    subgraph_.tensors[input.tensor].shape.back() == slots;
           });
  }

 private:
  /// The one op that reads the old state, at `position`, and gives the new one. Conversions on
  /// either side do not count.
  const Operator* sole_update(const DecoderInput& state, int position) const {
    TensorIndex updated = state.updated;
    const auto writer = [&] { return connections_.producer[updated]; };
    while (writer() != kNoOp && only_converts(subgraph_.operators[writer()]))
      updated = subgraph_.operators[writer()].inputs[0];
    for (TensorIndex old = state.tensor; connections_.consumers[old].size() == 1;) {
      const Use use = connections_.consumers[old].front();
      const Operator& op = subgraph_.operators[use.op];
      if (use.op == writer()) return use.position == position ? &op : nullptr;
      if (!only_converts(op)) break;
      old = op.outputs[0];
    }
    return nullptr;
  }

  const Model& model_;
  const Subgraph& subgraph_;
  Connections connections_;
  const DecoderSignature& ports_;
  size_t tokens_;
};

/// Where an op may run, relative to one state's loop.
enum class LoopPlace : uint8_t { Before, Inside, After };

/// The loop holds the readers of the old state, the writer of the new one, and what lies between.
std::vector<LoopPlace> loop_places(const Subgraph& subgraph, const CarriedState& state) {
  IndexedVector<TensorIndex, bool> is_marked(subgraph.tensors.size(), false);
  const auto has_mark = [&](const std::vector<TensorIndex>& tensors) {
    return std::ranges::any_of(
        tensors, [&](TensorIndex tensor) { return tensor != kNoTensor && is_marked[tensor]; });
  };
  const auto mark = [&](const std::vector<TensorIndex>& tensors) {
    for (const TensorIndex tensor : tensors) {
      if (tensor != kNoTensor) is_marked[tensor] = true;
    }
  };
  std::vector<LoopPlace> places;
  mark({state.input});
  for (const Operator& op : subgraph.operators) {
    const bool follows = has_mark(op.inputs) || std::ranges::contains(op.outputs, state.output);
    places.push_back(follows ? LoopPlace::After : LoopPlace::Before);
    if (follows) mark(op.outputs);
  }
  is_marked.assign(is_marked.size(), false);
  mark({state.output});
  for (int32_t at = std::ssize(places); at-- > 0;) {
    const Operator& op = subgraph.operators[OpIndex{at}];
    if (places[at] == LoopPlace::Before ||
        (!has_mark(op.outputs) && !std::ranges::contains(op.inputs, state.input))) {
      continue;
    }
    places[at] = LoopPlace::Inside;
    mark(op.inputs);
  }
  return places;
}

int32_t end_of_loop(const std::vector<LoopPlace>& places) {
  const auto last = std::ranges::find_last(places, LoopPlace::Inside);
  return last.empty() ? 0 : static_cast<int32_t>(last.begin() - places.begin()) + 1;
}

void make_loop_adjacent(Subgraph& subgraph, const CarriedState& state) {
  const std::vector<LoopPlace> places = loop_places(subgraph, state);
  const int32_t end = end_of_loop(places);
  std::vector<Operator> sorted;
  for (const LoopPlace place : {LoopPlace::Before, LoopPlace::Inside, LoopPlace::After}) {
    for (int32_t at = 0; at < end; ++at) {
      if (places[at] == place) sorted.push_back(std::move(subgraph.operators[OpIndex{at}]));
    }
  }
  std::ranges::move(sorted, subgraph.operators.begin());
}

}  // namespace

StateLoops gather_state_loops(Model& flat, const DecoderSignature& ports, size_t tokens) {
  Subgraph& subgraph = flat.subgraphs[kMainSubgraph];
  StateLoops loops;
  const StateKinds kinds(flat, ports, tokens);
  for (const DecoderInput& input : ports.inputs) {
    if (input.role != PortRole::State) continue;
    const Tensor& old = subgraph.tensors[input.tensor];
    const Tensor& updated = subgraph.tensors[input.updated];
    if (old.type != updated.type || element_count(old.shape) != element_count(updated.shape))
      refuse_layout(
          concat("the state ", in_quotes(input.name), " comes out in another size or type"));
    if (!kinds.is_plain_cache(input))
      loops.states.push_back({input.tensor, input.updated, kinds.is_written_once(input)});
  }
  for (const CarriedState& state : loops.states) make_loop_adjacent(subgraph, state);
  // Where two states feed each other, one loop may still have ops of the other in between.
  loops.is_looped.resize(subgraph.operators.size(), false);
  for (const CarriedState& state : loops.states) {
    const std::vector<LoopPlace> places = loop_places(subgraph, state);
    const int32_t end = end_of_loop(places);
    for (auto at = std::ranges::find(places, LoopPlace::Inside) - places.begin(); at < end; ++at)
      loops.is_looped[OpIndex{static_cast<int32_t>(at)}] = true;
  }
  return loops;
}

}  // namespace bitpress
