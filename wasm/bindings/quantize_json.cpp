#include "core/base/json.h"
#include "core/pipeline/sections.h"
#include "core/recipe/parse.h"
#include "wasm/bindings/call.h"
#include "wasm/bindings/shared_weights.h"

namespace bitpress::bindings {
namespace {

const Json& recipe_json(const Call& call) {
  const auto found = call.options().find("recipe");
  if (found == call.options().end()) fail(ErrorKind::BadArgument, "A recipe is required.");
  return *found;
}

void quantize_container(Call& call, const Data& file, const QuantizeJob& job) {
  const Json& recipes = recipe_json(call);
  const QuantizedSections result = quantize_sections(
      file, [&](std::string_view model_type) { return section_recipe(recipes, model_type); }, job);
  call.reply(result.report);
  call.reply_file(result.file);
}

void quantize_file(Call& call) {
  const WeightChooser choose = weight_chooser(call);
  Statistics loaded;
  if (!call.flag("calibrated") && call.has_file("statistics")) {
    const auto text = call.file("statistics").load();
    loaded = parse_statistics({reinterpret_cast<const char*>(text->data()), text->size()});
  }
  const std::vector<Sample> search_samples = call.samples();
  const std::vector<Sample> validation_samples = call.samples("validation");
  auto options = call.options().get<QuantizeOptions>();
  options.choose = choose;
  const QuantizeJob job{options, call.flag("calibrated") ? call.kept<Statistics>() : loaded,
                        search_samples, validation_samples, call.progress()};

  const Data file = call.file("model");
  if (is_container(file)) return quantize_container(call, file, job);
  const Recipe recipe = recipe_from_json(recipe_json(call));
  const Quantized result = quantize(*call.model(), file.size(), recipe, job);
  call.reply(result.report);
  call.reply_model(result.model);
}

/// The first run of shared_weights.h. The second reports any fault that is real.
void choose_weights(Call& call) {
  try {
    quantize_file(call);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::OutOfMemory) throw;
  }
}

void ask_for_calibration(Call& call) {
  const Json& recipes = recipe_json(call);
  const auto options = call.options().get<QuantizeOptions>();
  const auto needs = [&](const Json& json) {
    const Recipe recipe = recipe_from_json(json);
    return needs_statistics(recipe, options) ||
           (call.flag("hasSamples") && needs_calibration(recipe));
  };
  call.reply(recipes.is_object() ? std::any_of(recipes.begin(), recipes.end(), needs)
                                 : needs(recipes));
}

void estimate(Call& call) {
  call.reply(estimate_size(*call.model(), recipe_from_json(recipe_json(call)),
                           call.options().get<QuantizeOptions>()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(quantize) {
  export_call<quantize_file>("quantize");
  export_call<choose_weights>("chooseWeights");
  export_call<ask_for_calibration>("needsCalibration");
  export_call<estimate>("estimateSize");
}

}  // namespace bitpress::bindings
