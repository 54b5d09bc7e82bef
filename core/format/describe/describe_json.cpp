#include <memory>
#include <utility>

#include "core/base/json.h"
#include "core/format/describe/description.h"
#include "core/format/model/layout.h"
#include "core/format/model/options_io.h"
#include "core/format/model/options_json.h"
#include "core/format/model/zip.h"

namespace bitpress {
namespace {

/// Leaves out an empty list or text, as the description may.
template <class T>
void put(Json& json, const char* key, const T& value) {
  if (!value.empty()) json[key] = value;
}

void put_number(Json& json, const char* key, int64_t value, int64_t usual = 0) {
  if (value != usual) json[key] = value;
}

void put_reals(Json& json, const char* key, const std::vector<float>& values) {
  for (const float value : values) json[key].push_back(real_json(value));
}

Json code_json(OpCode code, const std::string& custom_code, int32_t version) {
  Json json;
  json["op"] = name_of(code);
  put(json, "customCode", custom_code);
  json["version"] = version;
  return json;
}

void put_index_vector(Json& json, const char* key,
                      const std::optional<Sparsity::IndexVector>& vector) {
  if (!vector) return;
  json[key]["type"] = name_of(vector->stored_as);
  json[key]["values"] = vector->values;
}

Json sparsity_json(const Sparsity& sparsity) {
  Json json;
  json["traversalOrder"] = sparsity.traversal_order;
  put(json, "blockMap", sparsity.block_map);
  Json& dimensions = json["dimensions"] = Json::array();
  for (const Sparsity::Dimension& dimension : sparsity.dimensions) {
    Json& entry = dimensions.emplace_back(Json::object());
    put_number(entry, "denseSize", dimension.dense_size);
    if (!dimension.compressed) continue;
    put_index_vector(entry, "segments", dimension.segments);
    put_index_vector(entry, "indices", dimension.indices);
  }
  return json;
}

Json blocks_json(const BlockQuantization& blocks) {
  Json json;
  json["scales"] = blocks.scales;
  put_number(json, "zeroPoints", std::to_underlying(blocks.zero_points), -1);
  json["blockSize"] = blocks.block_size;
  put(json, "blockShape", blocks.block_shape);
  if (blocks.axes) json["axes"] = *blocks.axes;
  return json;
}

Json signature_json(const Signature& signature) {
  const auto ports_json = [](const std::vector<Signature::Port>& ports) {
    Json list = Json::array();
    for (const Signature::Port& port : ports)
      list.push_back({{"name", port.alias}, {"tensor", port.tensor}});
    return list;
  };
  return {{"key", signature.key},
          {"subgraph", signature.subgraph},
          {"inputs", ports_json(signature.inputs)},
          {"outputs", ports_json(signature.outputs)}};
}

class Describer {
 public:
  explicit Describer(std::vector<Data>& attachments) : attachments_(attachments) {}

  Json model_json(const Model& model) {
    Json json;
    json["version"] = 1;
    put(json, "description", model.description);
    for (const OperatorCode& code : model.operator_codes)
      json["operatorCodes"].push_back(code_json(code.code, code.custom_code, code.version));
    for (const Subgraph& subgraph : model.subgraphs)
      json["subgraphs"].push_back(subgraph_json(subgraph));
    for (const Data& buffer : model.buffers) json["buffers"].push_back(attach(buffer));
    for (const Signature& signature : model.signatures)
      json["signatures"].push_back(signature_json(signature));
    for (const Metadata& entry : model.metadata)
      json["metadata"].push_back({{"name", entry.name}, {"buffer", entry.buffer}});
    put(json, "metadataBuffers", model.metadata_buffers);
    put(json, "externalBufferGroups", model.external_buffer_groups);
    for (const auto& [id, group, offset, length, packing] : model.external_buffers) {
      json["externalBuffers"].push_back({{"id", id},
                                         {"group", group},
                                         {"offset", offset},
                                         {"length", length},
                                         {"packing", packing}});
    }
    if (model.zip) {
      const auto archive = std::make_shared<Layout>();
      for (const Data& piece : zip_placed_at(*model.zip, 0)) archive->append(piece);
      json["zip"] = attach(Data(archive));
    }
    return json;
  }

 private:
  size_t attach(const Data& data) {
    attachments_.push_back(data);
    return attachments_.size() - 1;
  }

  Json quantization_json(const Quantization& quantization) {
    Json json = Json::object();
    put_reals(json, "scales", quantization.scales);
    put(json, "zeroPoints", quantization.zero_points);
    if (quantization.axis != 0 || quantization.scales.size() > 1) json["axis"] = quantization.axis;
    put_reals(json, "min", quantization.min);
    put_reals(json, "max", quantization.max);
    if (quantization.blocks) json["blocks"] = blocks_json(*quantization.blocks);
    if (quantization.custom) json["custom"] = attach(Data::copy_of(*quantization.custom));
    return json;
  }

  Json tensor_json(const Tensor& tensor) {
    Json json;
    json["name"] = tensor.name;
    json["type"] = name_of(tensor.type);
    json["shape"] = tensor.shape;
    put(json, "shapeSignature", tensor.shape_signature);
    put_number(json, "buffer", std::to_underlying(tensor.buffer));
    put(json, "quantization", quantization_json(tensor.quantization));
    if (tensor.sparsity) json["sparsity"] = sparsity_json(*tensor.sparsity);
    if (tensor.is_variable) json["isVariable"] = true;
    if (tensor.has_rank) json["hasRank"] = true;
    for (const VariantSubtype& subtype : tensor.variant_subtypes) {
      json["variantSubtypes"].push_back({{"shape", subtype.shape},
                                         {"type", name_of(subtype.type)},
                                         {"hasRank", subtype.has_rank}});
    }
    put_number(json, "externalBuffer", tensor.external_buffer);
    return json;
  }

  Json operator_json(const Operator& op) {
    Json json = code_json(op.code, op.custom_code, op.version);
    json["inputs"] = op.inputs;
    json["outputs"] = op.outputs;
    put(json, "intermediates", op.intermediates);
    put(json, "options", options_json(op.options));
    if (op.options.table != options_table_of(op.code)) json["optionsType"] = op.options.table;
    if (!op.custom_options.empty()) json["customOptions"] = attach(op.custom_options);
    for (const bool mutates : op.mutating_variable_inputs)
      json["mutatingVariableInputs"].push_back(mutates);
    put_number(json, "debugMetadataIndex", op.debug_metadata_index, -1);
    return json;
  }

  Json subgraph_json(const Subgraph& subgraph) {
    Json json{{"tensors", Json::array()}, {"operators", Json::array()}};
    put(json, "name", subgraph.name);
    for (const Tensor& tensor : subgraph.tensors) json["tensors"].push_back(tensor_json(tensor));
    for (const Operator& op : subgraph.operators) json["operators"].push_back(operator_json(op));
    json["inputs"] = subgraph.inputs;
    json["outputs"] = subgraph.outputs;
    put_number(json, "debugMetadataIndex", subgraph.debug_metadata_index, -1);
    return json;
  }

  std::vector<Data>& attachments_;
};

}  // namespace

Json describe_model(const Model& model, std::vector<Data>& attachments) {
  return Describer(attachments).model_json(model);
}

}  // namespace bitpress
