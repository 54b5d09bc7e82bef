#include "core/pipeline/assemble.h"

#include <algorithm>

#include "core/format/model/writer.h"
#include "core/pipeline/batch_size.h"
#include "core/pipeline/gates.h"
#include "core/pipeline/layers.h"
#include "core/rules/ops/versions.h"
#include "core/rules/recipe/parse.h"
#include "core/run/statistics/align.h"

namespace bitpress {
namespace {

void warn_if_random(const QuantizeJob& job, const Recipe& recipe, Report& report) {
  if (!job.statistics.from_random_samples || !needs_statistics(recipe, job.options)) return;
  report.warnings.push_back(
      {"random-statistics",
       "The ranges come from random samples, and seldom suit real data. Calibrate on real ones."});
}

void warn_if_not_smaller(Report& report) {
  const bool quantizes_weights = std::ranges::any_of(
      report.layers, [](const LayerReport& layer) { return layer.weights.has_value(); });
  if (!quantizes_weights || report.bytes < report.original_bytes) return;
  report.warnings.push_back({"not-smaller", concat("The result, of ", report.bytes,
                                                   " bytes, is no smaller than the original, of ",
                                                   report.original_bytes, ".")});
}

/// For a microcontroller: what the result takes there, and what it would take without int16.
void describe_footprint(const Candidate& candidate, const QuantizeOptions& options,
                        const Model& result, Report& report) {
  const Target& target = options.target;
  report.footprint = footprint_on(result, target.runtime);
  if (!report.footprint ||
      !std::ranges::contains(report.layers, OpPrecision::Int16, &LayerReport::precision)) {
    return;
  }
  const Candidate plain{candidate.model, built_in_recipe("static_wi8_ai8"), candidate.statistics};
  Model int8 = build(plain, {.target = {.runtime = target.runtime}}, BuildDetail::Model).model;
  if (target.batch_size) fix_batch_size(int8, *target.batch_size);
  report.int8_footprint = footprint_on(int8, target.runtime);
}

/// The rules of `auto` are no reason that the caller would know. An op that a plain recipe would
/// leave in float too gets that recipe's reason.
void explain_float_layers(const Candidate& candidate, const Target& target,
                          std::vector<LayerReport>& layers) {
  const auto is_by_rule = [](const LayerReport& layer) {
    return layer.precision == OpPrecision::Float32 && layer.reason.cause == FloatCause::Recipe &&
           layer.float_index != kInsertedOp;
  };
  if (std::ranges::none_of(layers, is_by_rule)) return;
  const bool is_static = std::ranges::contains(layers, OpPrecision::Int8, &LayerReport::precision);
  const ResolvedRecipe settings = resolve_recipe(
      built_in_recipe(is_static ? "static_wi8_ai8" : "weight_only_wi8_afp32"), candidate.model);
  Target lenient = target;
  lenient.integer_only = false;
  const Plan plain = make_plan({.model = candidate.model,
                                .settings = settings,
                                .statistics = candidate.statistics,
                                .target = lenient,
                                .sizes_only = true});
  for (LayerReport& layer : layers) {
    if (!is_by_rule(layer)) continue;
    const OpPlan& form = plain[OpRef{layer.place.subgraph, layer.float_index}];
    layer.reason = form.precision == OpPrecision::Float32
                       ? form.reason
                       : FloatReason{FloatCause::Recipe,
                                     "quantizing it would gain little, or cost accuracy or speed"};
  }
}

bool have_one_scale(const Model& result, std::span<const PortName> names) {
  std::vector<Quantization> found;
  for (const Signature& signature : result.signatures) {
    for (const auto* ports : {&signature.inputs, &signature.outputs}) {
      for (const Signature::Port& port : *ports) {
        if (std::ranges::contains(names, PortName{signature.key, port.alias}))
          found.push_back(result[TensorRef{signature.subgraph, port.tensor}].quantization);
      }
    }
  }
  return std::ranges::adjacent_find(found, std::not_equal_to()) == found.end();
}

void warn_if_not_aligned(const Model& source, const Model& result, Report& report) {
  for (const std::vector<PortName>& ports : suggest_alignments(source, {})) {
    if (have_one_scale(result, ports)) continue;
    report.warnings.push_back(
        {"signatures-not-aligned",
         concat(in_quotes(ports[0].alias),
                " appears more than once among the signatures' inputs and outputs, and each has "
                "its own scale. If values pass from one to another, as a KV cache's do, turn on "
                "the option 'align'.")});
    return;
  }
}

}  // namespace

Basis basis_of(const QuantizeJob& job, bool is_fitted) {
  if (job.grounds.basis == Basis::Calibration && !is_fitted) return Basis::HeldOut;
  return job.grounds.basis;
}

Quantized assemble(const Model& original, const Normalized& normalized, const Candidate& candidate,
                   const QuantizeJob& job, Report report) {
  const QuantizeOptions& options = job.options;
  warn_if_random(job, candidate.recipe, report);
  Built built = build(candidate, options, BuildDetail::Report, job.progress);
  refuse_if_unchanged(original, normalized, candidate.recipe, built);
  // The rules of `auto` are not the caller's to mend.
  if (report.automatic) {
    std::erase_if(built.warnings, [](const Warning& one) { return one.code.starts_with("rule-"); });
  }
  report.warnings.append_range(built.warnings);
  report.layers = std::move(built.layers);
  if (report.automatic) explain_float_layers(candidate, options.target, report.layers);
  trace_to_original(report.layers, candidate.model, normalized.model);
  report.conversions = built.conversions;
  report.recipe = candidate.recipe;
  require_sound(normalized.model, built, report);

  // The samples have the original's batch size, so the model that runs them keeps it.
  Model result = built.model;
  if (options.target.batch_size) fix_batch_size(result, *options.target.batch_size);
  require_target(result, options.target, report);
  require_arena(result, options.target);
  describe_slow_ops(original, result, options.target, report);
  report.expected_speed = expected_speed(normalized.model, built.model, options.target);
  describe_footprint(candidate, options, result, report);
  report.bytes = written_size(result);
  report.min_runtime_version = min_runtime_version(result);
  describe_ports(result, report);
  if (!options.align) warn_if_not_aligned(normalized.model, result, report);
  warn_if_not_smaller(report);
  return {std::move(result), std::move(report), std::nullopt, std::move(built.model)};
}

}  // namespace bitpress
