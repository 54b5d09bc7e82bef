#include "core/propose/compress/candidates.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/target/micro_ops.h"

namespace bitpress {
namespace {

bool is_weight_input(const Operator& op, int position) {
  if (op.code == OpCode::UnidirectionalSequenceLstm) return position >= 1 && position <= 8;
  if (op.code == OpCode::Svdf) return position == 1 || position == 2;
  const OpRow* row = op_row(op.code);
  return row != nullptr && row->weights.input == position;
}

/// In the metadata form each kernel decodes for itself, and only these do.
bool decodes_own_input(const Operator& op, int position) {
  switch (op.code) {
    case OpCode::FullyConnected:
    case OpCode::Conv2D:
    case OpCode::DepthwiseConv2D: return position >= 1;
    case OpCode::TransposeConv: return position == 1 || position == 3;
    case OpCode::AssignVariable: return position == 1;
    case OpCode::Concatenation: return true;
    default: return false;
  }
}

std::optional<std::string> tensor_obstacle(const Model& model, TensorRef ref, LutForm form) {
  const Tensor& tensor = model[ref];
  if (!can_hold_tables(tensor.type)) return concat("tables cannot hold ", name_of(tensor.type));
  if (tensor.sparsity || tensor.quantization.blocks) return "it is sparse or quantized in blocks";
  if (tensor.is_variable) return "it is a variable";
  if (tensor.shape.empty() || element_count(tensor.shape) == 0) return "it is a scalar or empty";
  if (is_output(model.subgraphs[ref.subgraph], ref.tensor)) return "it is an output";
  const int axis = runtime_table_axis(tensor).value_or(0);
  if (axis != 0 && static_cast<size_t>(axis) + 1 != tensor.shape.size()) {
    return concat("its scales run along axis ", axis, ", and tables only along the first or last");
  }
  if (form == LutForm::Metadata && ref.subgraph != kMainSubgraph) {
    return "the metadata form is written for the main subgraph only";
  }
  return std::nullopt;
}

std::optional<std::string> use_obstacle(const Operator& op, int position, LutForm form) {
  if (form == LutForm::Metadata && !decodes_own_input(op, position)) {
    return concat(op.name(), " cannot read input ", position, " in the metadata form");
  }
  const MicroOp* row = micro_op(op.code, op.custom_code);
  if (row != nullptr && row->needs_constant(position)) {
    return concat(op.name(), " needs input ", position, " to stay a plain constant");
  }
  if (!called_subgraphs(op).empty())
    return concat("a decoded tensor does not last through ", op.name());
  return std::nullopt;
}

}  // namespace

std::vector<Constant> find_candidates(const Model& model, LutForm form) {
  std::vector<Constant> candidates;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    const Connections connections(subgraph);
    for (const TensorIndex tensor : subgraph.tensors.indices()) {
      const std::vector<Use>& uses = connections.consumers[tensor];
      if (uses.empty() || !model.is_constant(subgraph.tensors[tensor])) continue;
      Constant candidate{
          {index, tensor}, uses, true, tensor_obstacle(model, {index, tensor}, form)};
      for (const Use& use : uses) {
        const Operator& op = subgraph.operators[use.op];
        candidate.is_weight &= is_weight_input(op, use.position);
        if (!candidate.obstacle) candidate.obstacle = use_obstacle(op, use.position, form);
      }
      candidates.push_back(std::move(candidate));
    }
  }
  return candidates;
}

}  // namespace bitpress
