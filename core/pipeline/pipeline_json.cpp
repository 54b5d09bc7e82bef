#include <map>

#include "core/base/json.h"
#include "core/pipeline/options.h"
#include "core/pipeline/report.h"
#include "core/propose/language/steps.h"
#include "core/quantize/weights/transforms.h"
#include "core/rules/recipe/parse.h"
#include "core/rules/target/target_json.h"

namespace bitpress {
namespace {

constexpr int kReportVersion = 1;

const Json* field(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? nullptr : &*found;
}

std::optional<TensorType> port_type(const Json& json, const char* key) {
  const Json* value = field(json, key);
  return value != nullptr ? tensor_type_named(value->get<std::string>()) : std::nullopt;
}

Json weights_json(const LayerReport& layer) {
  constexpr const char* kGranularities[] = {"tensor", "channel", "block"};
  const WeightFormat& format = *layer.weights;
  Json json;
  json["type"] = name_of(format.type);
  json["granularity"] = kGranularities[static_cast<size_t>(format.granularity)];
  if (format.granularity == Granularity::Block) json["blockSize"] = format.block_size;
  if (layer.weight_snr_db) json["snrDb"] = *layer.weight_snr_db;
  return json;
}

Json layer_json(const LayerReport& layer) {
  Json json;
  json["subgraph"] = static_cast<int>(layer.place.subgraph);
  json["index"] = static_cast<int>(layer.place.op);
  if (layer.float_index != kInsertedOp) json["floatIndex"] = static_cast<int>(layer.float_index);
  json["op"] = layer.op;
  json["name"] = layer.name;
  json["shortName"] = layer.short_name;
  json["scope"] = layer.scope;
  json["precision"] = name_of(layer.precision);
  json["floatBytes"] = layer.float_bytes;
  json["bytes"] = layer.bytes;
  if (layer.weights) json["weights"] = weights_json(layer);
  if (layer.precision == OpPrecision::Float32) {
    json["cause"] = name_of(layer.reason.cause);
    json["reason"] = layer.reason.text;
  }
  return json;
}

Json ports_json(const std::vector<PortReport>& ports) {
  Json list = Json::array();
  for (const PortReport& port : ports) {
    Json& json = list.emplace_back();
    json["subgraph"] = static_cast<int>(port.subgraph);
    json["name"] = port.name;
    json["type"] = name_of(port.type);
    json["shape"] = port.shape;
    if (!port.encoding.is_quantized()) continue;
    json["scale"] = port.encoding.scale;
    json["zeroPoint"] = port.encoding.zero_point;
  }
  return list;
}

Json auto_json(const AutoReport& report) {
  Json json = {{"summary", report.summary}, {"tuned", report.is_tuned}};
  for (const AutoCandidate& candidate : report.candidates) {
    Json& entry = json["candidates"].emplace_back();
    entry["name"] = candidate.name;
    entry["chosen"] = candidate.chosen;
    entry["finding"] = candidate.finding;
    if (candidate.bytes) entry["bytes"] = *candidate.bytes;
    if (candidate.speed) entry["expectedSpeed"] = *candidate.speed;
    if (candidate.snr_db) entry["worstSnrDb"] = *candidate.snr_db;
    if (candidate.recipe) entry["recipe"] = *candidate.recipe;
    if (candidate.is_tuned) entry["tuned"] = true;
  }
  return json;
}

void count_precisions(const Report& report, std::map<std::string, int>& counts) {
  for (const LayerReport& layer : report.layers) ++counts[std::string(name_of(layer.precision))];
  for (const Report::Section& section : report.sections) count_precisions(section.report, counts);
}

}  // namespace

void from_json(const Json& json, QuantizeOptions& options) {
  options.input_type = port_type(json, "inputType");
  options.output_type = port_type(json, "outputType");
  if (const Json* target = field(json, "target")) from_json(*target, options.target);
  options.target.is_litert_lm = json.value("isForLiteRtLm", false);
  from_json(json, options.search);
  from_json(json, options.state);
  from_json(json, options.thresholds);
  // Here it is the search's goal, which holds beside the usual limits.
  options.thresholds.promised_snr_db = std::exchange(options.thresholds.min_snr_db, std::nullopt);
  if (const Json* names = field(json, "ruledOut")) names->get_to(options.feedback.ruled_out);
  if (const Json* scores = field(json, "candidateScores")) {
    scores->get_to(options.feedback.metric_scores);
  }
  options.align = json.value("align", false);
  options.allow_degraded = json.value("allowDegraded", false);
}

void to_json(Json& json, const Report& report) {
  std::map<std::string, int> precisions;
  count_precisions(report, precisions);
  json["version"] = kReportVersion;
  json["originalBytes"] = report.original_bytes;
  json["bytes"] = report.bytes;
  json["minRuntimeVersion"] = report.min_runtime_version;
  json["precisions"] = precisions;
  json["conversions"] = report.conversions;
  Json& layers = json["layers"] = Json::array();
  for (const LayerReport& layer : report.layers) layers.push_back(layer_json(layer));
  json["inputs"] = ports_json(report.inputs);
  json["outputs"] = ports_json(report.outputs);
  json["warnings"] = report.warnings;
  if (report.recipe) json["recipe"] = *report.recipe;
  if (report.validation) json["validation"] = *report.validation;
  json["verdict"] = report.verdict;
  if (!report.passing_recipe.empty()) json["passingRecipe"] = report.passing_recipe;
  Json& slow_ops = json["slowOps"] = Json::array();
  for (const SlowLayer& slow : report.slow_ops) {
    slow_ops.push_back({{"subgraph", slow.place.subgraph},
                        {"op", slow.place.op},
                        {"opName", slow.op},
                        {"name", slow.name},
                        {"shortName", slow.short_name},
                        {"reason", slow.reason}});
  }
  if (report.expected_speed) json["expectedSpeed"] = *report.expected_speed;
  if (report.footprint) json["footprint"] = *report.footprint;
  if (report.int8_footprint) json["int8Footprint"] = *report.int8_footprint;
  if (report.automatic) json["auto"] = auto_json(*report.automatic);
  if (report.search) json["search"] = *report.search;
  if (report.suggests_four_bits) {
    json["advice"] = {{"text", concat("For 4 bits and about half the size, give text and --recipe ",
                                      kFourBitRecipe, " --effort best.")},
                      {"options", {{"recipe", kFourBitRecipe}, {"effort", "best"}}}};
  }
  for (const Report::Section& section : report.sections) {
    Json& entry = json["sections"].emplace_back();
    entry["index"] = section.index;
    entry["modelType"] = section.model_type;
    entry["report"] = section.report;
  }
}

}  // namespace bitpress
