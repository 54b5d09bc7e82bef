#include "core/base/json.h"
#include "core/graph/normalize/normalize.h"
#include "core/run/calibrate/state_links.h"
#include "core/run/statistics/align.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

Statistics read_statistics(const Call& call, const std::string& name = "statistics") {
  const auto text = call.file(name.c_str()).load();
  return parse_statistics({reinterpret_cast<const char*>(text->data()), text->size()});
}

/// Statistics go by the names that normalization gives.
Model named_model(const Call& call) { return normalize(*call.main_model()).model; }

Json object_option(const Call& call, const char* key) {
  Json value = call.options().value(key, Json());
  if (!value.is_object()) fail(ErrorKind::BadArgument, "The ", key, " must be an object");
  return value;
}

Range read_range(const Json& json) {
  const auto end = [&](const char* key) {
    if (!json.contains(key) || !json[key].is_number()) {
      fail(ErrorKind::BadArgument, "A range is an object with a finite min and max");
    }
    return json[key].get<float>();
  };
  return {end("min"), end("max")};
}

std::vector<TensorRef> named_ports(const Call& call, const Model& model) {
  const Json signatures = object_option(call, "ports");
  std::vector<PortName> ports;
  for (const auto& [signature, aliases] : signatures.items()) {
    for (const Json& alias : aliases) {
      if (!alias.is_string()) fail(ErrorKind::BadArgument, "Inputs and outputs go by name");
      ports.push_back({signature, alias.get<std::string>()});
    }
  }
  return tensors_behind(model, ports);
}

void merge_files(Call& call) {
  if (!call.has_file("statistics 1")) fail(ErrorKind::BadArgument, "There are no statistics");
  Statistics merged = read_statistics(call, "statistics 1");
  for (int i = 2; call.has_file(concat("statistics ", i).c_str()); ++i) {
    merge(merged, read_statistics(call, concat("statistics ", i)));
  }
  call.reply_json_text(statistics_text(merged));
}

void set_ranges(Call& call) {
  const Model model = named_model(call);
  std::map<std::string_view, size_t> ranks;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) ranks[tensor.name] = tensor.shape.size();
  }
  Statistics statistics = read_statistics(call);
  const Json ranges = object_option(call, "ranges");
  for (const auto& [name, range] : ranges.items()) {
    if (!ranks.contains(name)) {
      fail(ErrorKind::BadArgument, "The model has no tensor ", in_quotes(name));
    }
    set_range(statistics, name, read_range(range), static_cast<int32_t>(ranks[name]));
  }
  call.reply_json_text(statistics_text(statistics));
}

void align_ports(Call& call) {
  const Model model = named_model(call);
  Statistics statistics = read_statistics(call);
  const Range range = align_ranges(model, named_ports(call, model), statistics);
  call.reply_json_text(concat(R"({"min":)", json_text(range.min), R"(,"max":)",
                              json_text(range.max), R"(,"statistics":)",
                              statistics_text(statistics), "}"));
}

void update_ports(Call& call) {
  const Model model = named_model(call);
  Statistics statistics = read_statistics(call);
  pin_ranges(model, named_ports(call, model), read_range(object_option(call, "range")), statistics);
  call.reply_json_text(statistics_text(statistics));
}

void suggest(Call& call) {
  const Model model = named_model(call);
  std::vector<StateLink> links;
  for (const Json& link : call.options().value("links", Json::array())) {
    links.push_back({link.value("output", ""), link.value("input", "")});
  }
  const StateFeedback feedback(model, links);
  std::vector<LinkedPair> pairs;
  for (const auto& [output, input] : feedback.pairs()) pairs.emplace_back(output, input);

  Json sets = Json::array();
  for (const auto& ports : suggest_alignments(model, pairs)) {
    Json& set = sets.emplace_back();
    for (const auto& [signature, alias] : ports) set[signature].push_back(alias);
  }
  call.reply(sets);
}

}  // namespace

EMSCRIPTEN_BINDINGS(statistics) {
  export_call<merge_files>("mergeStatistics");
  export_call<set_ranges>("setRanges");
  export_call<align_ports>("alignQuantStats");
  export_call<update_ports>("updateQuantStats");
  export_call<suggest>("suggestAlignments");
}

}  // namespace bitpress::bindings
