#include "core/base/json.h"
#include "core/graph/normalize/normalize.h"
#include "core/pipeline/language.h"
#include "core/pipeline/sections.h"
#include "core/propose/auto/proposals.h"
#include "core/rules/recipe/parse.h"
#include "wasm/bindings/transcripts.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {
namespace {

const Json& recipe_json(const Call& call) {
  const auto found = call.options().find("recipe");
  if (found == call.options().end()) fail(ErrorKind::BadArgument, "A recipe is required.");
  return *found;
}

std::optional<Recipe> named_recipe(const Json& json) {
  return json == kAutoRecipe ? std::nullopt : std::optional(recipe_from_json(json));
}

void quantize_container(Call& call, const Data& file, const QuantizeJob& job) {
  const Json& json = recipe_json(call);
  SectionRecipes recipes;
  if (json != kAutoRecipe) {
    recipes = [&](std::string_view model_type) { return section_recipe(json, model_type); };
  }
  const QuantizedSections result = quantize_sections(file, recipes, job);
  reply_judged(call, result.report, result.refusal, result.refusal_kind);
  call.reply_file(result.file);
  if (job.options.thresholds.has_metric && !result.as_judged.subgraphs.empty())
    reply_outputs(call, *call.main_model(), result.as_judged, job.validation_samples);
}

void quantize_file(Call& call) {
  Statistics loaded;
  if (!call.flag("calibrated") && call.has_file("statistics")) {
    const auto text = call.file("statistics").load();
    loaded = parse_statistics({reinterpret_cast<const char*>(text->data()), text->size()});
  }
  const std::vector<Sample> search_samples =
      with_transcripts(call, call.samples(), call.progress());
  const std::vector<Sample> validation_samples =
      with_transcripts(call, judging_samples(call), call.progress());
  auto options = call.options().get<QuantizeOptions>();
  options.fitting_samples = search_samples;
  QuantizeJob job{options,          call.flag("calibrated") ? call.kept<Statistics>() : loaded,
                  search_samples,   validation_samples,
                  grounds_of(call), call.progress()};
  const Data file = call.file("model");
  if (is_container(file)) return quantize_container(call, file, job);
  if (options.thresholds.has_metric) {
    job.earlier = call.flag("isRerun") ? &call.kept<EarlierRuns>()
                                       : &call.keep(std::make_shared<EarlierRuns>());
  }
  const std::shared_ptr<const Model> model = call.model();
  const std::optional<Recipe> recipe = named_recipe(recipe_json(call));
  const LanguageModel parts{*model, call.companions()};
  const Quantized result = is_language_job(parts, recipe, job)
                               ? quantize_decoder(parts, parts.companions, file.size(), recipe, job)
                               : quantize(*model, file.size(), recipe, job);
  reply_judged(call, result.report, result.refusal, result.refusal_kind);
  call.reply_model(result.model);
  if (options.thresholds.has_metric && !result.report.verdict.metric) {
    reply_outputs(call, *model, result.as_judged, validation_samples);
  }
}

void ask_for_calibration(Call& call) {
  const Json& recipes = recipe_json(call);
  const auto options = call.options().get<QuantizeOptions>();
  const auto needs = [&](const Json& json) {
    const std::optional<Recipe> recipe = named_recipe(json);
    if (!call.flag("hasSamples")) return needs_statistics(recipe, options);
    if (recipe)
      return needs_ranges(*recipe) || has_integer_ports(options) ||
             any_algorithm(*recipe, &AlgorithmRow::reads_mean_squares);
    if (needs_statistics(recipe, options)) return true;
    return is_convolutional(normalize(*call.main_model()).model);
  };
  call.reply(recipes.is_object() ? std::any_of(recipes.begin(), recipes.end(), needs)
                                 : needs(recipes));
}

void ask_for_fitting(Call& call) {
  const Json& json = recipe_json(call);
  const std::optional<Recipe> recipe =
      json.is_object() ? section_recipe(json, kMainModelType) : named_recipe(json);
  call.reply(recipe && any_algorithm(*recipe, &AlgorithmRow::is_fitted));
}

void estimate(Call& call) {
  call.reply(estimate_size(*call.model(), recipe_from_json(recipe_json(call)),
                           call.options().get<QuantizeOptions>()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(quantize) {
  export_call<quantize_file>("quantize");
  export_call<ask_for_calibration>("needsCalibration");
  export_call<ask_for_fitting>("fitsWeights");
  export_call<estimate>("estimateSize");
}

}  // namespace bitpress::bindings
