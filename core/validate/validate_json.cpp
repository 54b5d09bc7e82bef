#include <algorithm>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/validate/verdict.h"

namespace bitpress {
namespace {

constexpr std::string_view kBasisNames[] = {"held-out", "given",     "calibration",
                                            "random",   "synthetic", "none"};

constexpr std::string_view kStatusNames[] = {"fail", "unproven", "pass"};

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
  Json json = {
      {"name", output.name},          {"shortName", output.short_name},
      {"kind", name_of(output.kind)}, {"passed", output.standing != Standing::Beyond},
      {"finding", output.finding},    {"snrDb", output.fidelity.value_or(Fidelity()).snr_db}};
  if (output.is_measured()) json["marginDb"] = output.margin_db;
  for (const OutputKind kind : output.other_kinds) json["alsoJudgedAs"].push_back(name_of(kind));
  if (output.agreement) json["agreement"] = *output.agreement;
  if (output.divergence) json["softmaxKl"] = *output.divergence;
  if (output.word_errors) json["wordErrors"] = *output.word_errors;
  if (output.perplexity) {
    json["perplexity"] = {{"reference", output.perplexity->first},
                          {"quantized", output.perplexity->second}};
  }
  if (output.kind == OutputKind::Embedding && output.fidelity)
    json["cosine"] = output.fidelity->cosine;
  if (output.column_snr_db) json["columnSnrDb"] = *output.column_snr_db;
  return json;
}

OutputKinds kinds_from(const Json& json) {
  const auto kind_of = [](const Json& name) {
    const auto kind = output_kind_named(name.get<std::string>());
    if (!kind || *kind >= OutputKind::Tokens)
      fail(ErrorKind::BadArgument, json_text(name), " is no kind of output.");
    return *kind;
  };
  if (json.is_string()) return {{"", kind_of(json)}};
  OutputKinds kinds;
  for (const auto& [name, kind] : json.items()) kinds.push_back({name, kind_of(kind)});
  return kinds;
}

}  // namespace

Basis basis_named(std::string_view name) {
  const auto* found = std::ranges::find(kBasisNames, name);
  return found == std::end(kBasisNames) ? Basis::None : static_cast<Basis>(found - kBasisNames);
}

void to_json(Json& json, const Verdict& verdict) {
  json = {{"status", kStatusNames[static_cast<size_t>(verdict.status)]},
          {"basis", kBasisNames[static_cast<size_t>(verdict.basis)]},
          {"samples", verdict.samples},
          {"headline", verdict.headline},
          {"summary", verdict.summary},
          {"outputs", Json::array()},
          {"worstSamples", is_real(verdict.basis) ? Json(verdict.worst_samples) : Json::array()}};
  for (const auto& output : verdict.outputs) json["outputs"].push_back(output_verdict_json(output));
  // The tokenizer is in TypeScript, which turns these into `transcripts`.
  for (const TranscriptPair& pair : verdict.transcripts) {
    json["transcriptIds"].push_back({{"sample", pair.sample},
                                     {"origin", pair.origin},
                                     {"reference", pair.reference},
                                     {"quantized", pair.candidate}});
  }
  if (!verdict.state.empty()) json["state"] = verdict.state;
  if (const auto& metric = verdict.metric) {
    json["metric"] = {{"reference", metric->reference}, {"quantized", metric->candidate}};
  }
}

void from_json(const Json& json, Verdict& verdict) {
  const auto* status = std::ranges::find(kStatusNames, json.at("status").get<std::string>());
  verdict = {.status = static_cast<Verdict::Status>(status - kStatusNames),
             .headline = json.at("headline"),
             .summary = json.at("summary")};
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
  if (json.contains("outputKind")) thresholds.kinds = kinds_from(json["outputKind"]);
  if (json.contains("metricScores")) thresholds.metric = json["metricScores"].get<MetricScores>();
}

void from_json(const Json& json, SampleFlaws& flaws) {
  flaws = {.is_one_scene = json.value("oneScene", false),
           .is_at_chance = json.value("atChance", false)};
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
