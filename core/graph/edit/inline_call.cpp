#include "core/graph/edit/inline_call.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/graph.h"

namespace bitpress {

TensorIndex OpCopier::copy(TensorIndex source) {
  if (source == kNoTensor) return source;
  if (const auto known = copies_.find(source); known != copies_.end()) return known->second;
  Tensor tensor = from_[TensorRef{source_, source}];
  if (!shares_buffers_)
    tensor.buffer =
        from_.is_constant(tensor) ? to_.buffers.add(from_.data_of(tensor)) : kEmptyBuffer;
  if (auto& blocks = tensor.quantization.blocks) {
    blocks->scales = copy(blocks->scales);
    blocks->zero_points = copy(blocks->zero_points);
  }
  return copies_[source] = to_.subgraphs[destination_].tensors.add(std::move(tensor));
}

Operator OpCopier::copy(Operator op) {
  for (auto* operands : {&op.inputs, &op.outputs, &op.intermediates}) {
    for (TensorIndex& tensor : *operands) tensor = copy(tensor);
  }
  return op;
}

void OpCopier::append_inlined(const Operator& op, int depth) {
  const std::vector<SubgraphIndex> called = called_subgraphs(op);
  if (called.empty()) return to_.subgraphs[destination_].operators.push_back(op);
  const auto refuse = [](std::string_view reason) {
    fail(ErrorKind::Unsupported, "This model cannot be run as one graph: ", reason, ".");
  };
  if (op.code != OpCode::StablehloComposite || depth == limits::kNestingDepth)
    refuse(concat("it has a ", op.name(), " op"));
  const Subgraph& callee = from_.subgraphs[called.front()];
  if (callee.inputs.size() != op.inputs.size() || callee.outputs.size() != op.outputs.size())
    refuse("a composite op has other operands than its decomposition");
  OpCopier inner(from_, called.front(), to_, destination_, shares_buffers_);
  for (size_t position = 0; position < op.inputs.size(); ++position)
    inner.bind(callee.inputs[position], op.inputs[position]);
  for (size_t position = 0; position < op.outputs.size(); ++position) {
    if (is_input(callee, callee.outputs[position]))
      refuse("a composite op passes an input through");
    inner.bind(callee.outputs[position], op.outputs[position]);
  }
  for (const Operator& part : callee.operators) inner.append_inlined(inner.copy(part), depth + 1);
}

}  // namespace bitpress
