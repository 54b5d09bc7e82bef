#include "core/propose/language/choose.h"

#include "core/format/model/writer.h"
#include "core/propose/language/tune.h"
#include "core/rules/recipe/parse.h"

namespace bitpress {
namespace {

struct DecoderStep {
  std::string_view name;
  std::string_view description;
  std::string_view recipe;
  bool is_tuned = false;
};

std::vector<DecoderStep> decoder_steps(const LanguageRequest& request,
                                       const SearchOptions& options) {
  if (options.max_bytes)
    return {{"mixed", "int4 and int8 by layer, tuned on the text", kFourBitRecipe, true}};
  std::vector<DecoderStep> steps;
  if (!options.best) steps.push_back({"dynamic", "dynamic int8", "dynamic_wi8_afp32"});
  // Rotation and scaling take the outliers out of the activations that dynamic layers round.
  if (options.best || request.windows.size() > 1)
    steps.push_back(
        {"dynamic-tuned", "dynamic int8, tuned on the text", "dynamic_wi8_afp32", true});
  if (request.target.runtime != Runtime::Gpu)
    steps.push_back({"weight-only", "int8 weights with float arithmetic", "weight_only_wi8_afp32"});
  steps.push_back({"float16", "float16 weights", "float16"});
  return steps;
}

}  // namespace

AutoChoice choose_for_decoder(const LanguageRequest& request, const Model& model,
                              const SearchOptions& options,
                              const std::function<Basis(bool is_fitted)>& basis_of,
                              const Thresholds& thresholds,
                              const std::function<Validation(const Model&)>& measure) {
  AutoChoice choice{.thresholds = thresholds};
  for (const DecoderStep& step : decoder_steps(request, options)) {
    SearchOptions own = options;
    own.best = step.is_tuned;
    choice.result = tune_decoder(request, {model, built_in_recipe(step.recipe)}, own);
    choice.was_searched = choice.report.is_tuned = step.is_tuned;
    const Model built = request.build(choice.result.chosen, false);
    const Validation& validation = *(choice.measurement = Measurement{measure(built)})->validation;
    const Basis basis = basis_of(step.is_tuned);
    const Verdict verdict =
        judge(validation, {basis}, thresholds, options.max_bytes ? kPassLimits : kAimLimits);
    choice.report.candidates.push_back(
        {std::string(step.name), verdict.finding, written_size(built)});
    choice.report.summary =
        !verdict.fails()
            ? concat("Chose ", step.description, ", which holds up ",
                     is_real(basis) ? "on the text" : evidence_text(basis, validation.samples), ".")
            : concat("Nothing is nearly lossless. The nearest is ", step.description, ".");
    if (!verdict.fails()) break;
  }
  choice.report.candidates.back().chosen = true;
  return choice;
}

}  // namespace bitpress
