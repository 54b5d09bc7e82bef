#include <algorithm>
#include <map>

#include "core/base/json.h"
#include "core/format/model/options_json.h"
#include "core/graph/inspect/inspect.h"
#include "core/graph/inspect/task_metadata.h"

namespace bitpress {
namespace {

void add_metadata(Json& port, const PortMetadata& metadata) {
  if (!metadata.mean.empty() && !metadata.std.empty()) {
    port["normalization"]["mean"] = metadata.mean;
    port["normalization"]["std"] = metadata.std;
  }
  if (!metadata.min.empty() && !metadata.max.empty()) {
    port["range"]["min"] = metadata.min;
    port["range"]["max"] = metadata.max;
  }
  if (!metadata.color_space.empty()) port["colorSpace"] = metadata.color_space;
  if (metadata.sample_rate > 0) {
    port["audio"]["sampleRate"] = metadata.sample_rate;
    port["audio"]["channels"] = metadata.channels;
  }
  if (!metadata.description.empty()) port["description"] = metadata.description;
}

Json ports_json(const Subgraph& subgraph, const std::vector<TensorIndex>& tensors,
                const std::vector<Signature::Port>& aliases,
                const std::vector<PortMetadata>& metadata) {
  std::map<TensorIndex, const std::string*> alias_of;
  for (const Signature::Port& port : aliases) alias_of.emplace(port.tensor, &port.alias);
  Json ports = Json::array();
  for (const TensorIndex index : tensors) {
    const Tensor& tensor = subgraph.tensors[index];
    const auto alias = alias_of.find(index);
    Json port;
    port["name"] = alias == alias_of.end() ? tensor.name : *alias->second;
    port["tensorName"] = tensor.name;
    port["tensor"] = index;
    port["type"] = name_of(tensor.type);
    port["shape"] = tensor.shape;
    if (!tensor.shape_signature.empty() && tensor.shape_signature != tensor.shape)
      port["shapeSignature"] = tensor.shape_signature;
    if (!tensor.quantization.scales.empty() &&
        type_row(tensor.type).type_class != TypeClass::Float) {
      port["scale"] = real_json(tensor.quantization.scales[0]);
      port["zeroPoint"] = tensor.quantization.zero_points[0];
    }
    if (ports.size() < metadata.size()) add_metadata(port, metadata[ports.size()]);
    ports.push_back(std::move(port));
  }
  return ports;
}

Json ends_json(const Model& model, const Signature& signature, const TaskMetadata& of_main) {
  const Subgraph& subgraph = model.subgraphs[signature.subgraph];
  const TaskMetadata none;
  const TaskMetadata& metadata = signature.subgraph == kMainSubgraph ? of_main : none;
  Json ends;
  ends["inputs"] = ports_json(subgraph, subgraph.inputs, signature.inputs, metadata.inputs);
  ends["outputs"] = ports_json(subgraph, subgraph.outputs, signature.outputs, metadata.outputs);
  return ends;
}

}  // namespace

Json interface_json(const Model& model) {
  const TaskMetadata metadata = read_task_metadata(model);
  const auto main = std::ranges::find(model.signatures, kMainSubgraph, &Signature::subgraph);
  Json result = ends_json(model, main == model.signatures.end() ? Signature() : *main, metadata);
  Json& signatures = result["signatures"] = Json::array();
  for (const Signature& signature : model.signatures) {
    Json& entry = signatures.emplace_back(ends_json(model, signature, metadata));
    entry["key"] = signature.key;
    entry["subgraph"] = signature.subgraph;
  }
  return result;
}

}  // namespace bitpress
