#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/json.h"
#include "core/format/model/file_kind.h"
#include "core/format/model/graph.h"
#include "core/format/model/options_json.h"
#include "core/format/model/parameter_grid.h"
#include "core/format/model/short_names.h"
#include "core/format/model/zip.h"
#include "core/graph/inspect/inspect.h"
#include "core/graph/inspect/task_metadata.h"
#include "core/graph/normalize/normalize.h"

namespace bitpress {
namespace {

constexpr size_t kLongestShownTextBytes = 256;
constexpr const char* kPrecisionNames[] = {"float", "quantized-weights", "mixed", "quantized"};

Json quantization_json(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  Json json;
  json["count"] =
      quantization.custom ? 0 : ParameterGrid(quantization, tensor.shape).parameter_count();
  if (quantization.custom) {
    json["granularity"] = "custom";
  } else if (quantization.blocks) {
    json["granularity"] = "block";
    json["blockSize"] = quantization.blocks->block_size;
  } else {
    const bool has_channels = quantization.scales.size() > 1;
    json["granularity"] = has_channels ? "channel" : "tensor";
    json["scale"] = real_json(quantization.scales[0]);
    json["zeroPoint"] = quantization.zero_points[0];
    if (has_channels) json["axis"] = quantization.axis;
  }
  return json;
}

/// Describes the tensors of one subgraph.
class TensorDescriber {
 public:
  TensorDescriber(const Model& model, SubgraphIndex subgraph, const ShortNames& short_names)
      : model_(model),
        index_(subgraph),
        subgraph_(model.subgraphs[subgraph]),
        short_names_(short_names),
        connections_(subgraph_),
        ends_(subgraph_.tensors.size()) {
    for (const TensorIndex index : subgraph_.outputs) ends_[index] = "output";
    for (const TensorIndex index : subgraph_.inputs) ends_[index] = "input";
  }

  Json tensor_json(TensorIndex index) const {
    const Tensor& tensor = subgraph_.tensors[index];
    Json json;
    json["index"] = index;
    json["name"] = tensor.name;
    json["shortName"] = short_names_[{index_, index}];
    json["type"] = name_of(tensor.type);
    json["shape"] = tensor.shape;
    if (!tensor.shape_signature.empty() && tensor.shape_signature != tensor.shape)
      json["shapeSignature"] = tensor.shape_signature;
    json["role"] = role_of(index);
    json["buffer"] = tensor.buffer;
    json["bytes"] = model_.is_constant(tensor)
                        ? model_.data_of(tensor).size()
                        : storage_bytes(tensor.type, element_count(tensor.shape));
    if (tensor.quantization.is_quantized()) json["quantization"] = quantization_json(tensor);
    if (tensor.sparsity) json["sparse"] = true;
    if (tensor.external_buffer != 0) json["external"] = true;
    if (connections_.producer[index] != kNoOp) json["producer"] = connections_.producer[index];
    Json& consumers = json["consumers"] = Json::array();
    for (const Use& use : connections_.consumers[index]) {
      if (consumers.empty() || consumers.back().get<OpIndex>() != use.op)
        consumers.push_back(use.op);
    }
    return json;
  }

 private:
  const char* role_of(TensorIndex index) const {
    const Tensor& tensor = subgraph_.tensors[index];
    if (ends_[index] != nullptr) return ends_[index];
    if (tensor.is_variable) return "variable";
    return model_.is_constant(tensor) || tensor.external_buffer != 0 ? "constant" : "activation";
  }

  const Model& model_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  const ShortNames& short_names_;
  Connections connections_;
  IndexedVector<TensorIndex, const char*> ends_;
};

Json code_json(size_t index, OpCode code, const std::string& custom_code, int32_t version) {
  Json json;
  json["index"] = index;
  json["op"] = code == OpCode::Custom ? custom_code : name_of(code);
  if (code == OpCode::Custom) json["custom"] = true;
  json["version"] = version;
  return json;
}

Json operator_json(size_t index, const Operator& op) {
  Json json = code_json(index, op.code, op.custom_code, op.version);
  json["inputs"] = op.inputs;
  json["outputs"] = op.outputs;
  if (!op.intermediates.empty()) json["intermediates"] = op.intermediates;
  json["options"] = options_json(op.options);
  if (!op.custom_options.empty()) json["customOptionsBytes"] = op.custom_options.size();
  for (const SubgraphIndex callee : called_subgraphs(op)) json["calls"].push_back(callee);
  return json;
}

Json subgraphs_json(const Model& model) {
  const ShortNames short_names(model);
  Json list = Json::array();
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    Json& json = list.emplace_back();
    json["index"] = index;
    json["name"] = subgraph.name;
    json["inputs"] = subgraph.inputs;
    json["outputs"] = subgraph.outputs;
    const TensorDescriber describer(model, index, short_names);
    Json& tensors = json["tensors"] = Json::array();
    for (const TensorIndex tensor : subgraph.tensors.indices())
      tensors.push_back(describer.tensor_json(tensor));
    Json& operators = json["operators"] = Json::array();
    for (const Operator& op : subgraph.operators)
      operators.push_back(operator_json(operators.size(), op));
  }
  return list;
}

Json operator_codes_json(const Model& model) {
  std::map<std::tuple<OpCode, std::string_view, int32_t>, int> uses;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) ++uses[{op.code, op.custom_code, op.version}];
  }
  Json list = Json::array();
  for (const auto& [code, custom_code, version] : model.operator_codes) {
    list.emplace_back(code_json(list.size(), code, custom_code, version))["uses"] =
        std::exchange(uses[{code, custom_code, version}], 0);
  }
  return list;
}

Json buffers_json(const Model& model) {
  Json list = Json::array();
  for (const BufferIndex index : model.buffers.indices()) {
    Json& json = list.emplace_back();
    json["index"] = index;
    json["bytes"] = model.buffers[index].size();
    json["tensors"] = Json::array();
  }
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const TensorIndex tensor : model.subgraphs[subgraph].tensors.indices()) {
      const BufferIndex buffer = model[TensorRef{subgraph, tensor}].buffer;
      if (buffer == kEmptyBuffer) continue;
      Json& user = list[static_cast<size_t>(buffer)]["tensors"].emplace_back();
      user["subgraph"] = subgraph;
      user["tensor"] = tensor;
    }
  }
  return list;
}

/// Empty unless the bytes are a short line of ASCII, perhaps padded with NULs.
std::string plain_text_of(const Data& data) {
  if (data.size() > kLongestShownTextBytes) return {};
  std::string text = head_of(data, kLongestShownTextBytes);
  text.erase(text.find_last_not_of('\0') + 1);
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })
             ? text
             : "";
}

void add_attached(const Model& model, Json& json) {
  json["metadata"] = Json::array();
  for (const auto& [name, buffer] : model.metadata) {
    const std::string text = plain_text_of(model.buffers[buffer]);
    Json& entry = json["metadata"].emplace_back(
        Json{{"name", name}, {"buffer", buffer}, {"bytes", model.buffers[buffer].size()}});
    if (text.empty()) continue;
    entry["text"] = text;
    if (name == "min_runtime_version") json["minRuntimeVersion"] = text;
  }
  for (const auto& [key, text] : read_task_metadata(model).about) json["about"][key] = text;
  json["files"] = Json::array();
  if (!model.zip) return;
  for (const auto& [name, size_bytes] : zip_entries(*model.zip))
    json["files"].push_back({{"name", name}, {"bytes", size_bytes}});
}

}  // namespace

Json inspection_json(const Model& model, uint64_t file_bytes) {
  Json json = interface_json(model);
  json["version"] = 1;
  json["bytes"] = file_bytes;
  json["description"] = model.description;
  json["precision"] = kPrecisionNames[static_cast<size_t>(precision_of(model))];
  json["subgraphs"] = subgraphs_json(model);
  json["operatorCodes"] = operator_codes_json(model);
  json["buffers"] = buffers_json(model);
  add_attached(model, json);
  return json;
}

Json container_json(const std::vector<Section>& sections, size_t chosen) {
  Json list = Json::array();
  for (const Section& section : sections) {
    Json json{{"index", list.size()},
              {"dataType", section.data_type},
              {"offset", section.offset},
              {"bytes", section.data.size()}};
    if (!section.model_type.empty()) json["modelType"] = section.model_type;
    list.push_back(std::move(json));
  }
  return {{"section", chosen}, {"sections", list}};
}

Json tensor_detail_json(const Model& model, TensorRef ref, const TensorValues& values) {
  Json json = TensorDescriber(model, ref.subgraph, ShortNames(model)).tensor_json(ref.tensor);
  json["subgraph"] = ref.subgraph;
  json["elements"] = element_count(model[ref].shape);
  json["start"] = values.start;
  if (!values.not_decodable.empty()) {
    json["notDecodable"] = values.not_decodable;
  } else if (model[ref].type == TensorType::String) {
    json["stored"] = values.strings;
  }
  if (const auto& summary = values.summary) {
    json["statistics"] = {
        {"min", summary->range.min}, {"max", summary->range.max},
        {"mean", summary->mean},     {"standardDeviation", summary->standard_deviation},
        {"zeros", summary->zeros},   {"nonFinite", summary->non_finite}};
    json["histogram"] = {{"min", summary->histogram_range.min},
                         {"max", summary->histogram_range.max},
                         {"counts", summary->histogram}};
    if (!summary->channel_min.empty()) json["channels"]["axis"] = summary->channel_axis;
  }
  return json;
}

}  // namespace bitpress
