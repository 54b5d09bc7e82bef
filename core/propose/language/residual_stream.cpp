#include "core/propose/language/residual_stream.h"

#include <algorithm>
#include <set>

#include "core/format/model/decode.h"

namespace bitpress {
namespace {

class StreamFinder {
 public:
  explicit StreamFinder(const SignatureGraph& graph) : graph_(graph) {}

  std::optional<ResidualStream> from(TensorIndex start) && {
    stream_.width = graph_.width(start);
    bool is_sound = join(start);
    while (is_sound && !pending_.empty()) {
      const TensorIndex tensor = pending_.back();
      pending_.pop_back();
      is_sound = visit_writer(tensor) && std::ranges::all_of(graph_.readers(tensor), [&](Use use) {
                   return visit_use(tensor, use);
                 });
    }
    return is_sound ? std::optional(std::move(stream_)) : std::nullopt;
  }

 private:
  bool join(TensorIndex tensor) {
    if (tensor == kNoTensor || graph_.width(tensor) != stream_.width ||
        graph_.model.is_constant(graph_[tensor]) || is_output(graph_.subgraph(), tensor)) {
      return false;
    }
    if (members_.insert(tensor).second) pending_.push_back(tensor);
    return true;
  }

  static bool is_sum(const Operator& op) {
    return (op.code == OpCode::Add || op.code == OpCode::Sub) && op.outputs.size() == 1 &&
           op.options.activation() == Activation::None;
  }

  bool visit_writer(TensorIndex tensor) {
    const OpIndex writer = graph_.writer(tensor);
    if (writer == kNoOp) return std::exchange(stream_.input, tensor) == kNoTensor;
    const Operator& op = graph_[writer];
    if (is_sum(op)) return join(op.input(0)) && join(op.input(1));
    if (graph_.table(writer) != kEmptyBuffer) {
      stream_.lookups.push_back(writer);
    } else if (graph_.layer_weights(writer) != kEmptyBuffer) {
      stream_.writers.push_back(writer);
    } else {
      return join(graph_.rows_passed_by(writer));
    }
    return true;
  }

  /// Whether only the sum of each row is taken, which for squares no rotation changes.
  bool is_summed_by_row(TensorIndex squares) const {
    return std::ranges::all_of(graph_.readers(squares), [&](Use use) {
      const Operator& op = graph_[use.op];
      if (graph_.rows_passed_by(use.op) == squares) return is_summed_by_row(op.outputs[0]);
      if ((op.code != OpCode::Mean && op.code != OpCode::Sum) || op.input(1) == kNoTensor ||
          !graph_.model.is_constant(graph_[op.inputs[1]])) {
        return false;
      }
      const int64_t last = std::ssize(graph_[squares].shape) - 1;
      return std::ranges::any_of(integer_values(graph_.model, graph_[op.inputs[1]]),
                                 [&](int64_t axis) { return axis == -1 || axis == last; });
    });
  }

  bool visit_use(TensorIndex tensor, Use use) {
    const Operator& op = graph_[use.op];
    if (is_sum(op) || graph_.rows_passed_by(use.op) == tensor) return join(op.outputs[0]);
    if (op.code == OpCode::Square || (op.code == OpCode::Mul && op.input(0) == op.input(1)))
      return op.outputs.size() == 1 && is_summed_by_row(op.outputs[0]);
    if (use.position == 0 && graph_.layer_weights(use.op) != kEmptyBuffer) {
      stream_.readers.push_back({use.op});
      return true;
    }
    const std::optional<ConstantUse> gains = graph_.gains_of(use.op);
    if (!gains) return false;
    const std::vector<OpIndex> layers = graph_.layers_behind(op.outputs[0]);
    for (const OpIndex layer : layers) stream_.readers.push_back({layer, gains});
    return !layers.empty();
  }

  const SignatureGraph& graph_;
  ResidualStream stream_;
  std::set<TensorIndex> members_;
  std::vector<TensorIndex> pending_;
};

}  // namespace

std::optional<ResidualStream> find_residual_stream(const SignatureGraph& graph) {
  // The first sum that takes a layer's output ends the first block.
  for (const OpIndex index : graph.subgraph().operators.indices()) {
    if (graph.layer_weights(index) == kEmptyBuffer) continue;
    TensorIndex rows = graph[index].outputs[0];
    while (graph.readers(rows).size() == 1 &&
           graph.rows_passed_by(graph.readers(rows)[0].op) == rows)
      rows = graph[graph.readers(rows)[0].op].outputs[0];
    if (graph.readers(rows).size() == 1 && graph[graph.readers(rows)[0].op].code == OpCode::Add)
      return StreamFinder(graph).from(rows);
  }
  return std::nullopt;
}

}  // namespace bitpress
