#include "core/graph/normalize/npu_forms.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/graph/edit/op_builder.h"

namespace bitpress {
namespace {

/// Empty unless the op's second input is a float32 constant.
std::vector<float> second_constant(const Model& model, OpRef op) {
  const TensorRef ref{op.subgraph, model[op].input(1)};
  const bool is_constant = ref.tensor != kNoTensor && model[ref].type == TensorType::Float32 &&
                           model.is_constant(model[ref]) && !model[ref].is_variable;
  return is_constant ? real_values(model, ref) : std::vector<float>();
}

void use_npu_form(Model& model, OpRef ref, NameSet& names) {
  Operator& op = model[ref];
  if (op.input(0) == kNoTensor || op.outputs.size() != 1) return;
  OpBuilder builder(model, ref.subgraph, names);
  if (builder.tensor(op.input(0)).type != TensorType::Float32) return;
  const auto become = [&](OpCode code, TensorIndex second) {
    Options options{code == OpCode::Mul ? "MulOptions" : "AddOptions"};
    options.set("fused_activation_function", static_cast<int64_t>(op.options.activation()));
    builder.add_op(code, {op.input(0), second}, op.outputs[0], std::move(options));
    op = builder.take_ops().front();
  };
  const bool keeps_shape = builder.tensor(op.input(0)).shape == builder.tensor(op.outputs[0]).shape;
  if (op.code == OpCode::Square ||
      (op.code == OpCode::Pow && keeps_shape && second_constant(model, ref) == std::vector{2.0F})) {
    become(OpCode::Mul, op.input(0));
  } else if (op.code == OpCode::AddN && op.inputs.size() == 2) {
    become(OpCode::Add, op.input(1));
  } else if (op.code == OpCode::Div) {
    std::vector<float> factors = second_constant(model, ref);
    for (float& factor : factors) factor = 1 / factor;
    if (factors.empty() ||
        !std::ranges::all_of(factors, [](float one) { return std::isnormal(one); }))
      return;
    become(OpCode::Mul,
           builder.constant(op.input(1), builder.tensor(op.input(1)).shape, factors, "/inverse"));
  }
}

}  // namespace

void use_npu_forms(Model& model) {
  NameSet names(model);
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices())
      use_npu_form(model, {subgraph, op}, names);
  }
}

}  // namespace bitpress
