#include "core/graph/normalize/passed_constants.h"

#include <algorithm>
#include <map>

#include "core/format/model/graph.h"

namespace bitpress {
namespace {

template <class List>
void erase_at(List& list, size_t position) {
  list.erase(list.begin() + static_cast<ptrdiff_t>(position));
}

/// A subgraph with another caller, or one that users run, must keep its inputs.
std::map<SubgraphIndex, int> caller_counts(const Model& model) {
  std::map<SubgraphIndex, int> counts;
  for (const SubgraphIndex entry : entry_subgraphs(model)) ++counts[entry];
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      for (const SubgraphIndex called : called_subgraphs(op)) ++counts[called];
    }
  }
  return counts;
}

/// Whether a loop hands this operand on unchanged, and nothing reads it afterwards.
bool is_invariant(const Subgraph& caller, const Operator& loop, const Subgraph& body,
                  size_t position) {
  if (body.outputs.size() != body.inputs.size() || loop.outputs.size() != body.inputs.size())
    return false;
  const TensorIndex result = loop.outputs[position];
  const auto reads_it = [&](const Operator& op) {
    return std::ranges::contains(op.inputs, result);
  };
  return body.outputs[position] == body.inputs[position] && !is_output(caller, result) &&
         std::ranges::none_of(caller.operators, reads_it);
}

int move_into_callees(Model& model, OpRef ref) {
  Operator& op = model[ref];
  const Subgraph& caller = model.subgraphs[ref.subgraph];
  const std::vector<SubgraphIndex> called = called_subgraphs(op);
  const bool is_loop = op.code == OpCode::While;
  // An IF's first operand is its condition.
  const size_t first = is_loop ? 0 : 1;
  const auto takes_all = [&](SubgraphIndex callee) {
    return model.subgraphs[callee].inputs.size() + first == op.inputs.size();
  };
  if (called.size() != 2 || !std::ranges::all_of(called, takes_all)) return 0;
  int moved = 0;
  for (size_t position = op.inputs.size() - first; position-- > 0;) {
    if (op.inputs[first + position] == kNoTensor) continue;
    const Tensor& constant = caller.tensors[op.inputs[first + position]];
    const auto can_hold_it = [&](SubgraphIndex index) {
      const Subgraph& callee = model.subgraphs[index];
      const TensorIndex input = callee.inputs[position];
      const bool is_returned =
          std::ranges::count(callee.outputs, input) > (is_loop && index == called[1] ? 1 : 0);
      return callee.tensors[input].type == constant.type && !is_returned &&
             std::ranges::count(callee.inputs, input) == 1;
    };
    if (constant.type != TensorType::Float32 || !model.is_constant(constant) ||
        constant.is_variable || constant.sparsity || constant.shape.empty() ||
        !std::ranges::all_of(called, can_hold_it) ||
        (is_loop && !is_invariant(caller, op, model.subgraphs[called[1]], position))) {
      continue;
    }
    for (const SubgraphIndex index : called) {
      Subgraph& callee = model.subgraphs[index];
      Tensor& own = callee.tensors[callee.inputs[position]];
      own = {
          .name = own.name, .shape = constant.shape, .buffer = constant.buffer, .has_rank = true};
      erase_at(callee.inputs, position);
    }
    if (is_loop) {
      erase_at(model.subgraphs[called[1]].outputs, position);
      erase_at(op.outputs, position);
    }
    erase_at(op.inputs, first + position);
    ++moved;
  }
  return moved;
}

}  // namespace

int move_passed_constants(Model& model) {
  const std::map<SubgraphIndex, int> callers = caller_counts(model);
  int moved = 0;
  // A constant that has moved may be passed on to a nested subgraph, which may come earlier.
  for (int before = -1; before != moved;) {
    before = moved;
    for (const SubgraphIndex index : model.subgraphs.indices()) {
      for (const OpIndex position : model.subgraphs[index].operators.indices()) {
        const Operator& op = model[OpRef{index, position}];
        const auto is_own = [&](SubgraphIndex callee) {
          return callee != index && callers.at(callee) == 1;
        };
        if ((op.code == OpCode::If || op.code == OpCode::While) &&
            std::ranges::all_of(called_subgraphs(op), is_own))
          moved += move_into_callees(model, {index, position});
      }
    }
  }
  return moved;
}

}  // namespace bitpress
