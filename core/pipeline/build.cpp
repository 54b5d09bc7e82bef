#include "core/pipeline/build.h"

#include <algorithm>

#include "core/fit/fit.h"
#include "core/format/model/edit.h"
#include "core/pipeline/layers.h"
#include "core/quantize/rewrite/rewrite.h"
#include "core/quantize/weights/transforms.h"

namespace bitpress {
namespace {

/// Keeps what else the recipe says of a port that it gives this type already.
void set_port_type(OpSetting& setting, TensorType type) {
  if (type == TensorType::Float32) {
    setting = {};
    return;
  }
  const int bits = type_row(type).bits;
  if (setting.mode() != Mode::Static || setting.activations->bits != bits) {
    setting = {.algorithm = Algorithm::MinMax,
               .activations = TensorConfig{.bits = bits, .symmetric = bits == 16},
               .integer_compute = true};
  }
  setting.activations->is_unsigned = type == TensorType::Uint8;
}

ResolvedRecipe settings_for(const Candidate& candidate, const QuantizeOptions& options) {
  ResolvedRecipe settings = resolve_recipe(candidate.recipe, candidate.model);
  for (SubgraphSettings& subgraph : settings.subgraphs) {
    if (options.input_type) set_port_type(subgraph.input.setting, *options.input_type);
    if (options.output_type) set_port_type(subgraph.output.setting, *options.output_type);
  }
  return settings;
}

Plan plan_with_fitted_weights(const PlanRequest& request, const QuantizeOptions& options) {
  const PlanOverrides& known = *request.overrides;
  if (request.sizes_only || !has_unfitted_weights(request.model, request.settings, known))
    return make_plan(request);
  PlanRequest own = request;
  own.progress = ignore_progress;
  const std::vector<Sample> samples =
      with_linked_state(request.model, options.state.links, options.fitting_samples);
  PlanOverrides overrides = known;
  const auto tell = [&](size_t done, size_t total) {
    request.progress("fit", static_cast<double>(done), static_cast<double>(total));
    return true;
  };
  overrides.weights.merge(fit_weights({.model = request.model,
                                       .settings = request.settings,
                                       .plan = make_plan(own),
                                       .methods = {.clipping = true, .rounding = true},
                                       .samples = samples,
                                       .saved = &request.statistics,
                                       .known = &known,
                                       .proceed = tell})
                              .weights);
  PlanRequest fitted = request;
  fitted.overrides = &overrides;
  return make_plan(fitted);
}

Built plan_and_rewrite(const PlanRequest& request, const QuantizeOptions& options,
                       const OpOrigins& origins, BuildDetail detail) {
  Plan plan = plan_with_fitted_weights(request, options);
  Rewritten rewritten = rewrite(request.model, plan);
  Built built{.warnings = request.settings.warnings, .conversions = rewritten.conversions};
  if (detail == BuildDetail::Report)
    built.layers = describe_layers(request.model, plan, rewritten, origins);
  for (const SubgraphPlan& subgraph : plan.subgraphs) {
    built.has_unchecked_ops |= std::ranges::any_of(subgraph.operators, &OpPlan::unchecked);
  }
  built.model = std::move(rewritten.model);
  built.warnings.append_range(plan.warnings);
  built.warnings.append_range(drop_stale_metadata(built.model));
  built.model.has_offset_buffers = false;
  compact(built.model);
  return built;
}

}  // namespace

Built build(const Candidate& candidate, const QuantizeOptions& options, BuildDetail detail,
            const Progress& progress) {
  ResolvedRecipe settings = settings_for(candidate, options);
  const bool sizes_only = detail == BuildDetail::SizesOnly;
  const auto finish = [&](const Model& model, const Statistics& statistics,
                          const OpOrigins& origins) {
    return plan_and_rewrite(
        {model, settings, statistics, options.target, &candidate.overrides, sizes_only, progress},
        options, origins, detail);
  };
  // A size estimate may come without the statistics that a transform would read.
  const bool can_transform = !sizes_only || !candidate.statistics.tensors.empty() ||
                             !fails_without_statistics(candidate.recipe);
  if (!can_transform || !has_weight_transforms(settings))
    return finish(candidate.model, candidate.statistics, {});
  Model model = candidate.model;
  Statistics statistics = candidate.statistics;
  const OpOrigins origins = transform_weights(model, settings, statistics);
  return finish(model, statistics, origins);
}

Builder builder_for(const QuantizeOptions& options) {
  return [&options](const Candidate& candidate, bool sizes_only) {
    return build(candidate, options, sizes_only ? BuildDetail::SizesOnly : BuildDetail::Model)
        .model;
  };
}

}  // namespace bitpress
