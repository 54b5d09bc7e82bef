#include <algorithm>

#include "core/base/json.h"
#include "core/validate/verdict.h"

namespace bitpress {
namespace {

constexpr std::string_view kBasisNames[] = {"held-out", "given",     "calibration",
                                            "random",   "synthetic", "none"};

template <class Comparison>
Json comparison_json(const Comparison& comparison) {
  const TensorRef ref = comparison.tensor;
  const Metrics& metrics = comparison.metrics;
  return {{"name", comparison.name},
          {"shortName", comparison.short_name},
          {"subgraph", ref.subgraph},
          {"tensor", ref.tensor},
          {"mse", metrics.mse},
          {"snrDb", metrics.snr_db},
          {"cosineSimilarity", metrics.cosine_similarity},
          {"klDivergence", metrics.kl_divergence},
          {"medianDiffRatio", metrics.median_diff_ratio}};
}

Json output_json(const OutputComparison& output) {
  Json json = comparison_json(output);
  json["silent"] = output.is_silent;
  if (output.top1_agreement) json["top1Agreement"] = *output.top1_agreement;
  return json;
}

Json tensor_json(const TensorComparison& tensor) {
  Json json = comparison_json(tensor);
  if (tensor.op) {
    json["op"] = *tensor.op;
    json["opName"] = tensor.op_name;
  }
  json["quantizedSubgraph"] = tensor.candidate.subgraph;
  json["quantizedTensor"] = tensor.candidate.tensor;
  json["quantizedType"] = name_of(tensor.candidate_type);
  json["ownSnrDb"] = tensor.own_snr_db;
  json["inheritedSnrDb"] = tensor.inherited_snr_db;
  return json;
}

Json output_verdict_json(const OutputVerdict& output) {
  constexpr const char* kKinds[] = {"classes", "embedding", "values",  "indices",
                                    "tokens",  "state",     "derived", "silent"};
  const OutputFigures& figures = output.figures;
  Json json = {{"name", figures.name},
               {"shortName", figures.short_name},
               {"kind", kKinds[static_cast<size_t>(figures.kind)]},
               {"passed", output.margin_db >= 0},
               {"finding", output.finding},
               {"marginDb", output.margin_db},
               {"snrDb", figures.snr_db}};
  if (figures.answers > 0) json["agreement"] = figures.agreement;
  if (figures.kind == OutputKind::Classes) json["softmaxKl"] = figures.divergence;
  if (figures.kind == OutputKind::Tokens) {
    json["softmaxKl"] = figures.divergence;
    json["perplexity"] = {{"reference", figures.perplexity.first},
                          {"quantized", figures.perplexity.second}};
  }
  if (figures.kind == OutputKind::Embedding) json["cosine"] = figures.cosine;
  if (figures.column_snr_db) json["columnSnrDb"] = *figures.column_snr_db;
  return json;
}

}  // namespace

Basis basis_named(std::string_view name) {
  const auto* found = std::ranges::find(kBasisNames, name);
  return found == std::end(kBasisNames) ? Basis::None : static_cast<Basis>(found - kBasisNames);
}

void to_json(Json& json, const Verdict& verdict) {
  constexpr const char* kStatuses[] = {"pass", "fail", "unproven"};
  json = {{"status", kStatuses[static_cast<size_t>(verdict.status)]},
          {"basis", kBasisNames[static_cast<size_t>(verdict.basis)]},
          {"samples", verdict.samples},
          {"summary", verdict.summary},
          {"outputs", Json::array()},
          {"worstSamples", is_real(verdict.basis) ? Json(verdict.worst_samples) : Json::array()}};
  for (const auto& output : verdict.outputs) json["outputs"].push_back(output_verdict_json(output));
  if (!verdict.state.empty()) json["state"] = verdict.state;
  if (const auto& metric = verdict.metric) {
    json["metric"] = {{"reference", metric->reference}, {"quantized", metric->candidate}};
  }
}

void from_json(const Json& json, MetricScores& scores) {
  scores = {json.at("reference"), json.at("quantized")};
}

void from_json(const Json& json, Thresholds& thresholds) {
  const auto number = [&](const char* key) {
    return json.contains(key) ? std::optional(json[key].get<double>()) : std::nullopt;
  };
  thresholds = {.min_snr_db = number("minSnr"),
                .min_cosine = number("minCosine"),
                .max_divergence = number("maxKl"),
                .max_accuracy_drop = number("maxAccuracyDrop"),
                .has_metric = json.value("hasMetric", false),
                .max_metric_drop = number("maxMetricDrop")};
  if (json.contains("metricScores")) thresholds.metric = json["metricScores"].get<MetricScores>();
}

void to_json(Json& json, const Validation& validation) {
  json = {{"version", 1},
          {"samples", validation.samples},
          {"snrDb", validation.snr_db},
          {"worstSnrDb", validation.worst_snr_db},
          {"outputs", Json::array()},
          {"tensors", Json::array()}};
  for (const auto& output : validation.outputs) json["outputs"].push_back(output_json(output));
  for (const auto& tensor : validation.tensors) json["tensors"].push_back(tensor_json(tensor));
  if (const auto& accuracy = validation.accuracy) {
    json["accuracy"] = {{"samples", accuracy->samples},
                        {"reference", accuracy->reference},
                        {"quantized", accuracy->candidate}};
  }
}

}  // namespace bitpress
