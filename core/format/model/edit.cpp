#include "core/format/model/edit.h"

#include <algorithm>
#include <utility>

namespace bitpress {
namespace {

constexpr std::string_view kMetadataByIndex[] = {"OfflineMemoryAllocation",
                                                 "model_control_dependencies"};

void repoint(Model& model, TensorRef from, TensorIndex to,
             std::vector<TensorIndex> Subgraph::* side,
             std::vector<Signature::Port> Signature::* ports) {
  std::ranges::replace(model.subgraphs[from.subgraph].*side, from.tensor, to);
  for (Signature& signature : model.signatures) {
    if (signature.subgraph != from.subgraph) continue;
    for (Signature::Port& port : signature.*ports) {
      if (port.tensor == from.tensor) port.tensor = to;
    }
  }
}

}  // namespace

NameSet::NameSet(const Model& model) {
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) taken_.emplace(tensor.name, 0);
  }
}

std::string NameSet::claim(std::string_view wanted) {
  std::string name(wanted);
  const auto [entry, is_free] = taken_.emplace(name, 0);
  if (is_free) return name;
  int& suffix = entry->second;
  do {
    name = concat(wanted, '_', ++suffix);
  } while (!taken_.emplace(name, 0).second);
  return name;
}

TensorIndex add_constant(Model& model, SubgraphIndex subgraph, Tensor tensor, Data data) {
  tensor.buffer = model.buffers.add(std::move(data));
  return model.subgraphs[subgraph].tensors.add(std::move(tensor));
}

Operator unary_op(OpCode code, TensorIndex input, TensorIndex output) {
  return {.code = code, .inputs = {input}, .outputs = {output}};
}

void repoint_input(Model& model, TensorRef from, TensorIndex to) {
  repoint(model, from, to, &Subgraph::inputs, &Signature::inputs);
}

void repoint_output(Model& model, TensorRef from, TensorIndex to) {
  repoint(model, from, to, &Subgraph::outputs, &Signature::outputs);
}

void set_metadata(Model& model, std::string_view name, Data data) {
  const BufferIndex buffer = model.buffers.add(std::move(data));
  const auto found = std::ranges::find(model.metadata, name, &Metadata::name);
  if (found == model.metadata.end()) {
    model.metadata.push_back({std::string(name), buffer});
  } else {
    std::ranges::replace(model.metadata_buffers, BufferIndex{found->buffer}, buffer);
    found->buffer = buffer;
  }
}

void remove_metadata(Model& model, std::string_view name) {
  for (const Metadata& entry : model.metadata) {
    if (entry.name == name) std::erase(model.metadata_buffers, entry.buffer);
  }
  std::erase_if(model.metadata, [&](const Metadata& entry) { return entry.name == name; });
}

std::vector<Warning> drop_stale_metadata(Model& model) {
  std::vector<Warning> warnings;
  for (const std::string_view name : kMetadataByIndex) {
    if (find_metadata(model, name) == nullptr) continue;
    remove_metadata(model, name);
    warnings.push_back(
        {"stale-metadata", concat("The metadata entry ", in_quotes(name),
                                  " was dropped: it describes the graph as it was before.")});
  }
  return warnings;
}

}  // namespace bitpress
