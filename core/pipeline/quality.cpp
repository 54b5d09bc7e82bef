// The last gate: running the result.

#include <algorithm>

#include "core/format/model/graph.h"
#include "core/format/model/writer.h"
#include "core/pipeline/gates.h"
#include "core/propose/search/fast_path.h"
#include "core/rules/recipe/parse.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {
namespace {

constexpr size_t kNamedLayers = 3;

std::string worst_layers_text(const Validation& validation) {
  std::string text;
  for (const TensorComparison& layer : validation.worst_layers(kNamedLayers)) {
    text +=
        concat(text.empty() ? " The layers that lose most on their own are " : ", ",
               in_quotes(layer.short_name), " (", layer.op_name.empty() ? "input" : layer.op_name,
               ", ", snr_text(layer.own_snr_db), ")");
  }
  return text.empty() ? text : text + ".";
}

void warn_of_coarse_weights(Report& report) {
  const LayerReport* worst = nullptr;
  size_t count = 0;
  for (const LayerReport& layer : report.layers) {
    if (!layer.weight_snr_db || *layer.weight_snr_db >= kPoorWeightSnrDb) continue;
    ++count;
    if (worst == nullptr || *layer.weight_snr_db < *worst->weight_snr_db) worst = &layer;
  }
  if (worst == nullptr) return;
  report.warnings.push_back(
      {"coarse-weights",
       concat("The weights of ", count, count == 1 ? " op keep" : " ops keep", " less than ",
              kPoorWeightSnrDb, " dB; those of ", in_quotes(worst->short_name), " keep ",
              snr_text(*worst->weight_snr_db),
              ". Give samples to see what that does to the outputs.")});
}

/// Names the first op whose results cannot be computed here.
std::string stop_text(const Model& model) {
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    const auto is_past = ops_past_comparison(model.subgraphs[subgraph], false);
    for (const OpIndex op : is_past.indices()) {
      if (is_past[op])
        return concat(" The rest lies behind ", describe(model, OpRef{subgraph, op}), ".");
    }
  }
  return {};
}

/// The first built-in recipe that passes where the result failed.
std::string passing_recipe(const Judgement& judgement, const QuantizeOptions& options) {
  const Candidate& start = judgement.start;
  const bool is_integer = requires_integers(options.target);
  if (options.thresholds.has_metric || (is_integer && start.statistics.tensors.empty())) return {};
  const std::vector<std::string> names =
      is_integer
          ? std::vector<std::string>{"static_wi8_ai8", "static_wi8_ai16"}
          : std::vector<std::string>{"dynamic_wi8_afp32", "weight_only_wi8_afp32", "float16"};
  const Check& check = judgement.check;
  const auto fails = [&](const Validation& validation) {
    return judge(validation, check.grounds(), options.thresholds).standing <= Standing::Over;
  };
  for (const std::string& name : names) {
    try {
      const Model model =
          build({start.model, built_in_recipe(name), start.statistics}, options, BuildDetail::Model)
              .model;
      if (count_slowed_ops(start.model, model, options.target) > 0) continue;
      if (written_size(model) >= judgement.original_bytes && !is_integer) continue;
      const std::optional<Validation> validation = check.measure(model, fails).validation;
      if (validation && !fails(*validation)) return name;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
    }
  }
  return {};
}

std::string advice_text(const Report& report) {
  const std::string layers = report.validation ? worst_layers_text(*report.validation) : "";
  if (!report.passing_recipe.empty()) {
    return concat(layers, " --recipe ", report.passing_recipe, " passes on the same samples.",
                  report.search ? "" : " --widen keeps as much of this recipe as passes.");
  }
  if (report.automatic)
    return concat(layers, " ", report.automatic->summary,
                  candidate_lines(report.automatic->candidates));
  return concat(layers, " --recipe auto looks for a mix of types that passes.");
}

}  // namespace

std::optional<std::string> judge_quality(const Judgement& judgement, const Model& result,
                                         const QuantizeOptions& options, Report& report) {
  const Check& check = judgement.check;
  Measurement measurement =
      judgement.measurement ? *judgement.measurement : check.measure(result, nullptr);
  Verdict& verdict = report.verdict = check.verdict(measurement, judgement.thresholds);
  const bool has_samples = check.basis() < Basis::Synthetic;
  if (has_samples && measurement.validation && !measurement.validation->outputs.empty()) {
    report.validation = std::move(measurement.validation);
    report.validation->tensors = check.compare_layers(result);
  } else if (verdict.transcripts.empty()) {
    warn_of_coarse_weights(report);
  }
  if (judgement.was_given_samples &&
      (report.validation ? report.validation->is_partial : verdict.transcripts.empty()) &&
      verdict.status != Verdict::Status::Fail) {
    report.warnings.push_back(
        {"not-validated",
         concat(verdict.summary, check.can_run() ? stop_text(check.original()) : "")});
  }
  std::string advice;
  if (!judgement.unfit_ranges.empty()) {
    verdict.status = Verdict::Status::Fail;
    verdict.headline = "Computing in integers needs ranges, and these samples cannot give them.";
    verdict.summary = concat(verdict.headline, " ", judgement.unfit_ranges);
  } else if (verdict.fails()) {
    if (has_samples && !report.automatic)
      report.passing_recipe = passing_recipe(judgement, options);
    advice = advice_text(report);
  }
  return refuse_or_warn(verdict, advice, {options.allow_degraded, !report.automatic},
                        report.warnings);
}

}  // namespace bitpress
