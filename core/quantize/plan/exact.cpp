// Token ids, coordinates and mask values travel as floats in many models. An id that is off by one
// step picks another row, or none.

#include <algorithm>

#include "core/quantize/plan/large_constants.h"
#include "core/quantize/plan/planning.h"

namespace bitpress {
namespace {

/// Their integers are valid positions whatever the rounding.
bool finds_positions(OpCode code) {
  using enum OpCode;
  constexpr OpCode kFinders[] = {ArgMax,
                                 ArgMin,
                                 TopkV2,
                                 Where,
                                 OpCode::Shape,
                                 Rank,
                                 Multinomial,
                                 NonMaxSuppressionV4,
                                 NonMaxSuppressionV5,
                                 Custom};
  return std::ranges::contains(kFinders, code);
}

/// Whether integers at this input say where or how many, rather than being data.
bool takes_index(const Operator& op, int position) {
  using enum OpCode;
  constexpr OpCode kOthers[] = {OneHot, Range, SparseToDense, EmbeddingLookupSparse};
  constexpr OpCode kAfterData[] = {SegmentSum,         UnsortedSegmentSum,  UnsortedSegmentMax,
                                   UnsortedSegmentMin, UnsortedSegmentProd, StablehloGather,
                                   StablehloScatter};
  if (std::ranges::contains(kOthers, op.code)) return true;
  if (std::ranges::contains(kAfterData, op.code)) return position > 0;
  if (op.code == ScatterNd) return position != 1;
  if (op.code == DynamicUpdateSlice) return position == 2;
  const OpRow* row = op_row(op.code);
  return row != nullptr && row->constraint == Constraint::SameAsInput &&
         position != row->data_input;
}

bool moves_values(const Operator& op) {
  const OpRow* row = op_row(op.code);
  return row != nullptr && (row->constraint == Constraint::SameAsInput ||
                            op.code == OpCode::Concatenation || op.code == OpCode::Pack);
}

class ExactValues {
 public:
  explicit ExactValues(Planning& planning) : planning_(planning), model_(planning.model) {
    for (const OpRef op : planning.all_ops()) {
      for (const SubgraphIndex callee : called_subgraphs(model_[op]))
        callers_[callee].push_back(op);
    }
  }

  /// Walks back to the model's inputs, or to a learned layer, whose results were never exact.
  void protect_index(TensorRef start) {
    for (pending_ = {start}; !pending_.empty();) {
      const TensorRef tensor = pending_.back();
      pending_.pop_back();
      if (tensor.tensor == kNoTensor || !seen_.insert(tensor).second) continue;
      const Operator* op = planning_.producer(tensor);
      if (op != nullptr &&
          (is_learned(writer_of(tensor)) || (finds_positions(op->code) && !is_float(tensor)))) {
        continue;
      }
      if (is_float(tensor)) planning_.exact.insert(tensor);
      if (op == nullptr) {
        follow_callers(tensor);
      } else if (called_subgraphs(*op).empty()) {
        keep(writer_of(tensor), kBecomesIndex);
        for (const TensorIndex input : op->inputs) pending_.push_back({tensor.subgraph, input});
      } else {
        follow_call(tensor);
      }
    }
  }

  /// A value that is looked for, such as the one that marks padding, is not found once rounded.
  void protect_match(OpRef ref) {
    const std::vector<TensorIndex>& inputs = model_[ref].inputs;
    const auto is_constant = [&](TensorIndex input) {
      return input != kNoTensor && planning_.is_constant({ref.subgraph, input});
    };
    if (inputs.size() != 2 || is_constant(inputs[0]) == is_constant(inputs[1])) return;
    protect_matched(ref, inputs[is_constant(inputs[0]) ? 1 : 0]);
  }

  /// WHERE looks for zeros, and rounding makes more of them.
  void protect_zeros(OpRef ref) {
    const TensorRef input{ref.subgraph, model_[ref].input(0)};
    if (!planning_.plan[ref].is_static()) return;
    const Range range = planning_.ranges.extremes(input);
    const float step = activation_encoding(range, *planning_.setting(ref).activations).scale;
    if (range.min < 2 * step && range.max > -2 * step) protect_matched(ref, input.tensor);
  }

  /// Call in run order. The scale of ids would wipe out the features that are sliced from beside
  /// them, and that of coordinates the fractions that are left by subtracting them.
  void protect_reader(OpRef ref) {
    const Operator& op = model_[ref];
    const bool moves = moves_values(op);
    if (!planning_.plan[ref].is_static() ||
        (!moves && op.code != OpCode::Sub && !is_comparison(op.code))) {
      return;
    }
    bool reads_exact = false;
    for (const TensorIndex input : op.inputs) {
      const TensorRef tensor{ref.subgraph, input};
      if (!is_float(tensor) || planning_.is_constant(tensor)) continue;
      if (!planning_.exact.contains(tensor)) return;
      reads_exact = true;
    }
    if (!reads_exact) return;
    keep(ref, "it reads values that must stay exact");
    if (!moves) return;
    for (const TensorIndex output : op.outputs) planning_.exact.insert({ref.subgraph, output});
  }

 private:
  static constexpr const char* kBecomesIndex = "its values become indices";
  static constexpr const char* kIsMatched = "its values are tested for equality with a constant";

  bool is_float(TensorRef ref) const { return planning_.is_float(ref.subgraph, ref.tensor); }

  OpRef writer_of(TensorRef ref) const {
    return {ref.subgraph, planning_.connections[ref.subgraph].producer[ref.tensor]};
  }

  bool is_learned(OpRef ref) const {
    const OpRow* row = op_row(model_[ref].code);
    if (row == nullptr || (!row->has_static_weights() && row->constraint != Constraint::Recurrent))
      return false;
    const TensorRef weights{ref.subgraph, model_[ref].input(row->weights.input)};
    return weights.tensor != kNoTensor && model_.is_constant(model_[weights]) &&
           element_count(model_[weights].shape) >= kLargeConstantElements;
  }

  void keep(OpRef ref, const char* reason) {
    const OpPrecision precision = planning_.plan[ref].precision;
    if (precision != OpPrecision::Float32 && precision != OpPrecision::Other)
      planning_.leave_in_float(ref, {FloatCause::Operands, reason});
  }

  void protect_matched(OpRef ref, TensorIndex input) {
    keep(ref, kIsMatched);
    TensorRef tensor{ref.subgraph, input};
    while (is_float(tensor) && planning_.exact.insert(tensor).second) {
      const Operator* op = planning_.producer(tensor);
      if (op == nullptr || !moves_values(*op)) return;
      keep(writer_of(tensor), kIsMatched);
      tensor.tensor = op->input(op_row(op->code)->data_input);
    }
  }

  void follow_results(OpRef call, size_t position) {
    for (const SubgraphIndex callee : called_subgraphs(model_[call])) {
      const std::vector<TensorIndex>& results = model_.subgraphs[callee].outputs;
      if (position < results.size()) pending_.push_back({callee, results[position]});
    }
  }

  void follow_call(TensorRef result) {
    const OpRef call = writer_of(result);
    const Operator& op = model_[call];
    const size_t position = std::ranges::find(op.outputs, result.tensor) - op.outputs.begin();
    if (is_float(result)) keep(call, kBecomesIndex);
    follow_results(call, position);
    if (op.code == OpCode::While) pending_.push_back({call.subgraph, op.input(position)});
  }

  void follow_callers(TensorRef port) {
    const std::vector<TensorIndex>& inputs = model_.subgraphs[port.subgraph].inputs;
    const size_t position = std::ranges::find(inputs, port.tensor) - inputs.begin();
    if (position == inputs.size()) return;
    for (const OpRef call : callers_[port.subgraph]) {
      const Operator& op = model_[call];
      if (is_float(port)) keep(call, kBecomesIndex);
      pending_.push_back({call.subgraph, op.input(position + (op.code == OpCode::If ? 1 : 0))});
      if (op.code == OpCode::While) follow_results(call, position);
    }
  }

  Planning& planning_;
  const Model& model_;
  std::map<SubgraphIndex, std::vector<OpRef>> callers_;
  std::set<TensorRef> seen_;
  std::vector<TensorRef> pending_;
};

}  // namespace

void protect_indices(Planning& planning) {
  ExactValues values(planning);
  const std::vector<OpRef> ops = planning.all_ops();
  for (const OpRef ref : ops) {
    const Operator& op = planning.model[ref];
    if (op.code == OpCode::Equal || op.code == OpCode::NotEqual) values.protect_match(ref);
    if (op.code == OpCode::Where) values.protect_zeros(ref);
    for (int position = 0; position < op.inputs.size(); ++position) {
      if (takes_index(op, position) && !planning.is_float(ref.subgraph, op.inputs[position]))
        values.protect_index({ref.subgraph, op.inputs[position]});
    }
  }
  for (const OpRef ref : ops) values.protect_reader(ref);
}

}  // namespace bitpress
