#include <cmath>

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/format/model/short_names.h"
#include "core/graph/inspect/inspect.h"
#include "core/run/language/encoder_decoder.h"
#include "core/run/language/window_graph.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

/// The file's model, or that of one of its sections.
struct Opened {
  std::shared_ptr<const Model> model;
  Json container;
};

Opened open(const Call& call) {
  const Data file = call.file("model");
  if (!is_container(file)) {
    if (call.integer("section")) fail(ErrorKind::BadArgument, "Only a .litertlm file has sections");
    return {call.model()};
  }
  const std::vector<Section> sections = read_sections(file);
  const size_t chosen = choose_model_section(sections, call.integer("section"));
  return {std::make_shared<const Model>(read_section_model(sections, chosen)),
          container_json(sections, chosen)};
}

/// What text needs to know of the file's main model.
void add_language(Json& json, const Call& call) {
  const Data file = call.file("model");
  for (const Section& section : is_container(file) ? read_sections(file) : std::vector<Section>()) {
    const bool is_json = section.data_type == "HF_Tokenizer_Zlib";
    if (!is_json && section.data_type != "SP_Tokenizer") continue;
    json["tokenizer"] = {{"format", is_json ? "huggingface-zlib" : "sentencepiece"},
                         {"offset", section.offset},
                         {"bytes", section.data.size()}};
  }
  const std::shared_ptr<const Model> model = call.main_model();
  if (const auto ports = find_encoder_decoder(*model)) {
    json["encoderDecoder"] = {{"encoder", ports->encoder},
                              {"decoder", ports->decoder},
                              {"context", ports->length},
                              {"vocabulary", ports->vocabulary}};
  }
  if (!is_decoder(*model)) return;
  if (const auto graph = window_graph_of({*model, call.companions()})) {
    json["language"] = {{"context", graph->context()}, {"vocabulary", graph->vocabulary()}};
  } else {
    json["languageObstacle"] = graph.error();
  }
}

void model_interface(Call& call) {
  Json json = interface_json(*call.main_model());
  add_language(json, call);
  call.reply(json);
}

void inspect(Call& call) {
  const Opened opened = open(call);
  Json json = inspection_json(*opened.model, call.file("model").size());
  if (!opened.container.is_null()) json["container"] = opened.container;
  add_language(json, call);
  call.reply(json);
}

TensorRef chosen_tensor(const Call& call, const Model& model) {
  const auto subgraph = call.integer("subgraph");
  if (subgraph && !model.subgraphs.contains(SubgraphIndex{*subgraph})) {
    fail(ErrorKind::BadArgument, "There is no subgraph ", *subgraph, ": the model has ",
         model.subgraphs.size());
  }
  if (const auto name = call.text("name")) {
    const ShortNames short_names(model);
    for (const SubgraphIndex index : model.subgraphs.indices()) {
      if (subgraph && index != SubgraphIndex{*subgraph}) continue;
      for (const TensorIndex tensor : model.subgraphs[index].tensors.indices()) {
        const TensorRef ref{index, tensor};
        if (model[ref].name == *name || short_names[ref] == *name) return ref;
      }
    }
    fail(ErrorKind::BadArgument, "No tensor is called ", in_quotes(*name));
  }
  const TensorRef ref{SubgraphIndex{subgraph.value_or(0)},
                      TensorIndex{call.integer("tensor").value_or(-1)}};
  const auto& tensors = model.subgraphs[ref.subgraph].tensors;
  if (!tensors.contains(ref.tensor)) {
    fail(ErrorKind::BadArgument, "There is no tensor ", ref.tensor, ": the subgraph has ",
         tensors.size());
  }
  return ref;
}

uint64_t element_option(const Call& call, const char* key, uint64_t absent) {
  const auto value = call.number(key);
  if (!value) return absent;
  if (*value < 0 || *value != std::floor(*value)) {
    fail(ErrorKind::BadArgument, "The option ", in_quotes(key), " must be a whole number, not ",
         *value);
  }
  return static_cast<uint64_t>(std::min(*value, static_cast<double>(limits::kTensorElements)));
}

ValueRequest value_request(const Call& call) {
  ValueRequest request;
  request.bins = call.integer("bins").value_or(request.bins);
  request.start = element_option(call, "start", request.start);
  request.count = element_option(call, "count", request.count);
  if (const Json range = call.options().value("range", Json()); !range.is_null()) {
    request.histogram_range = Range{range.at(0).get<float>(), range.at(1).get<float>()};
  }
  return request;
}

/// The arrays are scales and zero points; then, as far as the tensor has them, stored values, real
/// values, and the channels' minima and maxima.
void inspect_tensor(Call& call) {
  const auto model = open(call).model;
  const TensorRef ref = chosen_tensor(call, *model);
  const TensorValues values = read_tensor_values(*model, ref, value_request(call));
  call.reply(tensor_detail_json(*model, ref, values));
  call.reply_array(TensorType::Float32, {}, bytes_of(values.scales));
  call.reply_array(TensorType::Int32, {}, bytes_of(values.zero_points));
  if (!values.not_decodable.empty() || (*model)[ref].type == TensorType::String) return;
  call.reply_array({values.stored_type, {}, values.stored});
  if (!values.summary) return;
  call.reply_array({TensorType::Float32, {}, values.real});
  call.reply_array(TensorType::Float32, {}, bytes_of(values.summary->channel_min));
  call.reply_array(TensorType::Float32, {}, bytes_of(values.summary->channel_max));
}

}  // namespace

EMSCRIPTEN_BINDINGS(inspection) {
  export_call<model_interface>("modelInterface");
  export_call<inspect>("inspect");
  export_call<inspect_tensor>("inspectTensor");
}

}  // namespace bitpress::bindings
