// Two kinds of op have integer kernels, yet must not use them.

#include <algorithm>

#include "core/quantize/plan/planning.h"

namespace bitpress {
namespace {

/// Attention masks add -1e9 or minus infinity, and older ones -1e4, just before a SOFTMAX.
constexpr float kMaskMagnitude = 9e8F;
constexpr float kMaskedLogit = -5e3F;

/// These only compare a mask value with others, so the lowest or highest code can stand for it.
bool saturates_safely(OpCode code) {
  return code == OpCode::Padv2 || code == OpCode::Maximum || code == OpCode::Minimum;
}

bool passes_masks_on(OpCode code) {
  if (code == OpCode::Add || code == OpCode::Sub || code == OpCode::Mul || code == OpCode::Div) {
    return true;
  }
  const OpRow* row = op_row(code);
  return row != nullptr && code != OpCode::MaxPool2D && code != OpCode::ReduceMax &&
         (row->constraint == Constraint::SameAsInput ||
          row->constraint == Constraint::SameAsOutput);
}

/// Follows mask values through a subgraph. Statistics leave sentinels out, so only the graph tells
/// where those go.
class MaskTracker {
 public:
  MaskTracker(Planning& planning, SubgraphIndex subgraph)
      : planning_(planning),
        subgraph_(subgraph),
        masked_(planning.model.subgraphs[subgraph].tensors.size(), false) {
    for (const Operator& op : planning.model.subgraphs[subgraph].operators) {
      if (op.code != OpCode::Softmax || !planning.is_float(subgraph, op.input(0))) continue;
      masked_[op.input(0)] = planning.ranges.extremes({subgraph, op.input(0)}).min <= kMaskedLogit;
    }
  }

  /// Call in run order.
  bool touches_mask(OpIndex index) {
    const Operator& op = planning_.model[OpRef{subgraph_, index}];
    const OpRow* row = op_row(op.code);
    if (row == nullptr) return false;
    bool reads_mask = false;
    bool writes_mask = false;
    for (const TensorIndex operand : planning_.activation_operands({subgraph_, index})) {
      if (saturates_safely(op.code) && planning_.is_constant({subgraph_, operand})) continue;
      if (!holds_mask(operand)) continue;
      (std::ranges::contains(op.outputs, operand) ? writes_mask : reads_mask) = true;
    }
    if (reads_mask && passes_masks_on(op.code)) {
      for (const TensorIndex output : op.outputs) masked_[output] = true;
    }
    return reads_mask || writes_mask;
  }

 private:
  bool holds_mask(TensorIndex tensor) {
    const TensorRef ref{subgraph_, tensor};
    if (masked_[tensor] || planning_.ranges.holds_sentinel(ref)) return true;
    const Range range = planning_.ranges.extremes(ref);
    return range.min <= -kMaskMagnitude || range.max >= kMaskMagnitude;
  }

  Planning& planning_;
  SubgraphIndex subgraph_;
  IndexedVector<TensorIndex, bool> masked_;
};

/// Walks back from tensors of one subgraph to the inputs that they depend on.
class LoopSlice {
 public:
  LoopSlice(Planning& planning, SubgraphIndex subgraph)
      : planning_(planning),
        subgraph_(subgraph),
        seen_(planning.model.subgraphs[subgraph].tensors.size(), false) {}

  /// Leaves every op behind `start` in float, and adds the positions of the inputs newly reached.
  void protect(TensorIndex start, std::vector<size_t>& positions) {
    const Subgraph& subgraph = planning_.model.subgraphs[subgraph_];
    for (std::vector<TensorIndex> pending{start}; !pending.empty();) {
      const TensorIndex tensor = pending.back();
      pending.pop_back();
      if (tensor == kNoTensor || seen_[tensor]) continue;
      seen_[tensor] = true;
      const OpIndex producer = planning_.connections[subgraph_].producer[tensor];
      if (producer == kNoOp) {
        const auto input = std::ranges::find(subgraph.inputs, tensor);
        if (input != subgraph.inputs.end()) positions.push_back(input - subgraph.inputs.begin());
        continue;
      }
      const Operator& op = subgraph.operators[producer];
      if (op.code == OpCode::Shape || op.code == OpCode::Rank) continue;
      if (planning_.plan[OpRef{subgraph_, producer}].is_static()) {
        planning_.leave_in_float({subgraph_, producer},
                                 {FloatCause::Operands, "it decides when a loop ends"});
      }
      pending.insert(pending.end(), op.inputs.begin(), op.inputs.end());
    }
  }

 private:
  Planning& planning_;
  SubgraphIndex subgraph_;
  IndexedVector<TensorIndex, bool> seen_;
};

/// A rounded counter or tolerance changes how often the loop runs, or keeps it from ending.
void protect_loop(Planning& planning, SubgraphIndex condition, SubgraphIndex body) {
  std::vector<size_t> positions;
  LoopSlice condition_slice(planning, condition);
  for (const TensorIndex output : planning.model.subgraphs[condition].outputs) {
    condition_slice.protect(output, positions);
  }
  LoopSlice body_slice(planning, body);
  const std::vector<TensorIndex>& results = planning.model.subgraphs[body].outputs;
  while (!positions.empty()) {
    const size_t position = positions.back();
    positions.pop_back();
    if (position >= results.size()) continue;
    planning.float_ports.insert({body, results[position]});
    body_slice.protect(results[position], positions);
  }
}

}  // namespace

void protect_masks(Planning& planning) {
  for (const SubgraphIndex subgraph : planning.model.subgraphs.indices()) {
    const auto& forms = planning.plan.subgraphs[subgraph].operators;
    if (std::ranges::none_of(forms, &OpPlan::is_static)) continue;
    MaskTracker tracker(planning, subgraph);
    for (const OpIndex op : forms.indices()) {
      if (tracker.touches_mask(op) && forms[op].is_static()) {
        planning.leave_in_float({subgraph, op},
                                {FloatCause::Operands,
                                 "it handles huge values, such as a mask's, that would leave "
                                 "no codes for the others"});
      }
    }
  }
}

void protect_loop_conditions(Planning& planning) {
  std::set<std::vector<SubgraphIndex>> loops;
  for (const Subgraph& subgraph : planning.model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      if (op.code == OpCode::While) loops.insert(called_subgraphs(op));
    }
  }
  for (const auto& called : loops) {
    if (called.size() == 2) protect_loop(planning, called[0], called[1]);
  }
}

}  // namespace bitpress
