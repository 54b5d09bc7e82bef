#include "core/propose/search/fast_path.h"

#include <algorithm>
#include <map>

#include "core/format/model/graph.h"

namespace bitpress {
namespace {

std::set<OpRef> slow_places(const Model& model, const Target& target) {
  std::set<OpRef> places;
  if (target.avoids_float()) return places;
  for (const SlowOp& slow : ops_off_fast_path(model, target)) places.insert(slow.op);
  return places;
}

/// A table's scales are picked beside its rows, at a fraction of their cost.
bool picks_row_scales(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  if (op.code != OpCode::Gather || op.input(0) == kNoTensor) return false;
  const Shape& shape = model[TensorRef{ref.subgraph, op.inputs[0]}].shape;
  const auto& ops = model.subgraphs[ref.subgraph].operators;
  return shape.size() == 2 && shape[1] == 1 &&
         std::any_of(ops.begin(), ops.begin() + static_cast<ptrdiff_t>(ref.op),
                     [&](const Operator& other) {
                       return other.code == OpCode::Gather && other.input(1) == op.input(1);
                     });
}

}  // namespace

FastPath::FastPath(const Model& model, const Target& target)
    : model_(model), target_(target), slow_in_float_(slow_places(model, target)) {}

std::set<OpRef> FastPath::left_in(const Rewritten& rewritten) const {
  const std::set<OpRef> slow = slow_places(rewritten.model, target_);
  std::set<OpRef> left;
  for (const SubgraphIndex subgraph : model_.subgraphs.indices()) {
    for (const OpIndex op : model_.subgraphs[subgraph].operators.indices()) {
      if (slow.contains({subgraph, rewritten.op_positions[subgraph][op]}) &&
          !slow_in_float_.contains({subgraph, op})) {
        left.insert({subgraph, op});
      }
    }
  }
  return left;
}

std::set<OpRef> FastPath::left_under(const ResolvedRecipe& settings,
                                     const Statistics* statistics) const {
  if (target_.avoids_float()) return {};
  const Statistics none;
  return left_in(rewrite(model_, make_plan({.model = model_,
                                            .settings = settings,
                                            .statistics = statistics ? *statistics : none,
                                            .target = target_,
                                            .sizes_only = statistics == nullptr})));
}

std::vector<SlowOp> added_slow_ops(const Model& original, const Model& result,
                                   const Target& target) {
  // No op of a float model is on an NPU, so every op that is off it counts.
  if (is_ethos(target.runtime)) return ops_off_fast_path(result, target);
  std::multiset<std::pair<std::string, std::string>> by_name;
  std::map<std::string, int> unmatched;
  const auto key_of = [](const Model& model, OpRef ref) {
    return std::pair(model[ref].name(), scope_of(model.subgraphs[ref.subgraph], model[ref]));
  };
  for (const SlowOp& slow : ops_off_fast_path(original, target)) {
    by_name.insert(key_of(original, slow.op));
    ++unmatched[original[slow.op].name()];
  }
  std::vector<SlowOp> added = ops_off_fast_path(result, target);
  std::erase_if(added, [&](const SlowOp& slow) {
    if (by_name.extract(key_of(result, slow.op)).empty()) return false;
    --unmatched[result[slow.op].name()];
    return true;
  });
  std::erase_if(added, [&](const SlowOp& slow) { return picks_row_scales(result, slow.op); });
  // An op beside a conversion hands its tensor's name on to that.
  std::erase_if(added, [&](const SlowOp& slow) { return unmatched[result[slow.op].name()]-- > 0; });
  return added;
}

size_t count_slowed_ops(const Model& original, const Model& result, const Target& target) {
  if (target.avoids_float()) return 0;
  return std::ranges::count_if(added_slow_ops(original, result, target), [&](const SlowOp& slow) {
    return result[slow.op].code != OpCode::Quantize && result[slow.op].code != OpCode::Dequantize;
  });
}

}  // namespace bitpress
