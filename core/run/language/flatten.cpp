#include "core/run/language/flatten.h"

#include <algorithm>

#include "core/format/model/edit.h"
#include "core/graph/edit/inline_call.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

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
    OpCopier copier(embedder, index, flat, kMainSubgraph, false);
    copier.bind(subgraph.outputs[0], embeddings);
    for (const Operator& op : subgraph.operators) copier.append_inlined(copier.copy(op));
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

FlatGraph flatten(const Model& model, SubgraphIndex index) {
  FlatGraph flat{.model = {.subgraphs = {model.subgraphs[index]}, .buffers = model.buffers}};
  flat.model.subgraphs[kMainSubgraph].operators.clear();
  OpCopier copier(model, index, flat.model, kMainSubgraph, true);
  for (const OpIndex op : model.subgraphs[index].operators.indices()) {
    copier.append_inlined(model[OpRef{index, op}]);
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
