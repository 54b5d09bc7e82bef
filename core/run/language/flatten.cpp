#include "core/run/language/flatten.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/format/model/edit.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

/// `op` has the flat graph's tensors already.
void append_op(const Model& model, const Operator& op, bool shares_buffers, int depth,
               Model& flat) {
  const std::vector<SubgraphIndex> called = called_subgraphs(op);
  if (called.empty()) return flat.subgraphs[kMainSubgraph].operators.push_back(op);
  if (op.code != OpCode::StablehloComposite || depth == limits::kNestingDepth)
    refuse_layout(concat("it has a ", op.name(), " op"));
  const Subgraph& callee = model.subgraphs[called.front()];
  if (callee.inputs.size() != op.inputs.size() || callee.outputs.size() != op.outputs.size())
    refuse_layout("a composite op has other operands than its decomposition");
  OpCopier copier(model, called.front(), flat, shares_buffers);
  for (size_t position = 0; position < op.inputs.size(); ++position)
    copier.bind(callee.inputs[position], op.inputs[position]);
  for (size_t position = 0; position < op.outputs.size(); ++position) {
    if (is_input(callee, callee.outputs[position]))
      refuse_layout("a composite op passes an input through");
    copier.bind(callee.outputs[position], op.outputs[position]);
  }
  for (const Operator& part : callee.operators)
    append_op(model, copier.copy(part), shares_buffers, depth + 1, flat);
}

/// Gives the tensor of token ids.
TensorIndex append_embedder(const Model& embedder, const DecoderInput& port, Model& flat) {
  const TensorIndex embeddings = port.tensor;
  const Tensor wanted = flat[TensorRef{kMainSubgraph, embeddings}];
  for (const SubgraphIndex index : entry_subgraphs(embedder)) {
    const Subgraph& subgraph = embedder.subgraphs[index];
    if (subgraph.inputs.size() != 1 || subgraph.outputs.size() != 1) continue;
    const Tensor& ids = subgraph.tensors[subgraph.inputs[0]];
    const Tensor& output = subgraph.tensors[subgraph.outputs[0]];
    if (ids.type != TensorType::Int32 || element_count(ids.shape) != 1 ||
        output.type != wanted.type || element_count(output.shape) != element_count(wanted.shape)) {
      continue;
    }
    OpCopier copier(embedder, index, flat, false);
    copier.bind(subgraph.outputs[0], embeddings);
    for (const Operator& op : subgraph.operators)
      append_op(embedder, copier.copy(op), false, 0, flat);
    return copier.copy(subgraph.inputs[0]);
  }
  refuse_layout(
      concat("no signature of its embedder turns one token into the input ", in_quotes(port.name)));
}

TensorIndex add_real_twin(Subgraph& subgraph, TensorIndex quantized) {
  const Tensor& tensor = subgraph.tensors[quantized];
  return subgraph.tensors.add({.name = tensor.name, .shape = tensor.shape});
}

}  // namespace

TensorIndex OpCopier::copy(TensorIndex source) {
  if (source == kNoTensor) return source;
  if (const auto known = copies_.find(source); known != copies_.end()) return known->second;
  Tensor tensor = from_[TensorRef{subgraph_, source}];
  if (!shares_buffers_)
    tensor.buffer =
        from_.is_constant(tensor) ? to_.buffers.add(from_.data_of(tensor)) : kEmptyBuffer;
  if (auto& blocks = tensor.quantization.blocks) {
    blocks->scales = copy(blocks->scales);
    blocks->zero_points = copy(blocks->zero_points);
  }
  return copies_[source] = to_.subgraphs[kMainSubgraph].tensors.add(std::move(tensor));
}

Operator OpCopier::copy(Operator op) {
  for (auto* operands : {&op.inputs, &op.outputs, &op.intermediates}) {
    for (TensorIndex& tensor : *operands) tensor = copy(tensor);
  }
  return op;
}

FlatGraph flatten(const Model& model, SubgraphIndex index) {
  FlatGraph flat{.model = {.subgraphs = {model.subgraphs[index]}, .buffers = model.buffers}};
  flat.model.subgraphs[kMainSubgraph].operators.clear();
  for (const OpIndex op : model.subgraphs[index].operators.indices()) {
    append_op(model, model[OpRef{index, op}], true, 0, flat.model);
    flat.sources.resize(flat.subgraph().operators.size(), op);
  }
  return flat;
}

Model flatten_decode(const LanguageModel& model, DecoderSignature& ports) {
  Model flat = flatten(model.decoder, ports.subgraph).model;
  Subgraph& subgraph = flat.subgraphs[kMainSubgraph];
  const std::vector<Operator> body = std::exchange(subgraph.operators, {});
  std::vector<Operator> conversions;
  for (DecoderInput& input : ports.inputs) {
    if (input.role != PortRole::State &&
        subgraph.tensors[input.tensor].quantization.is_quantized()) {
      const TensorIndex real = add_real_twin(subgraph, input.tensor);
      conversions.push_back(unary_op(OpCode::Quantize, real, std::exchange(input.tensor, real)));
    }
    if (!is_embedded(input.role)) continue;
    const std::optional<Model>& embedder = input.role == PortRole::Embeddings
                                               ? model.companions.embedder
                                               : model.companions.per_layer_embedder;
    if (!embedder)
      refuse_layout(concat("it takes ", in_quotes(input.name), ", and comes with no embedder"));
    input.updated = input.tensor;
    input.tensor = append_embedder(*embedder, input, flat);
    input.role = PortRole::Tokens;
  }
  subgraph.operators.append_range(conversions);
  subgraph.operators.append_range(body);
  if (subgraph.tensors[ports.logits].type != TensorType::Float32) {
    const TensorIndex real = add_real_twin(subgraph, ports.logits);
    subgraph.operators.push_back(
        unary_op(OpCode::Dequantize, std::exchange(ports.logits, real), real));
  }
  subgraph.inputs.clear();
  for (const DecoderInput& input : ports.inputs) subgraph.inputs.push_back(input.tensor);
  plan_memory(flat, kMainSubgraph, false);  // Refuses ops that are out of order.
  return flat;
}

}  // namespace bitpress
