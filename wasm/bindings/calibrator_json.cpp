#include <algorithm>

#include "core/base/json.h"
#include "core/format/container/litertlm.h"
#include "core/graph/normalize/normalize.h"
#include "core/rules/recipe/parse.h"
#include "core/run/calibrate/calibrator.h"
#include "core/run/language/drive.h"
#include "wasm/bindings/transcripts.h"

namespace bitpress::bindings {
namespace {

struct Calibration {
  LanguageModel parts;
  Model& model = parts.decoder;
  std::optional<SignatureSamples> from_windows;
  std::optional<Calibrator> calibrator;

  Statistics resumed;
};

std::string text_of(const Data& data) {
  const auto memory = data.load();
  return {memory->as<char>().begin(), memory->as<char>().end()};
}

void open_calibrator(Call& call) {
  Calibration& job = call.keep(std::make_shared<Calibration>());
  job.model = normalize(*call.main_model()).model;
  job.parts.companions = call.companions();
  refuse_if_quantized(job.model);
  CalibrationOptions options{.all_histograms = call.flag("histograms"),
                             .hessians = call.flag("hessians", true),
                             .state = call.options().get<StateOptions>()};
  if (const auto past = call.number("movingAverage"))
    options.moving_average = static_cast<float>(*past);
  ResolvedRecipe settings;
  if (const Json recipe = call.options().value("recipe", Json());
      !recipe.is_null() && recipe != kAutoRecipe) {
    const std::optional<Recipe> own = section_recipe(recipe, kMainModelType);
    settings = resolve_recipe(own.value_or(Recipe()), job.model);
    options.settings = &settings;
  }
  if (call.has_file("statistics")) job.resumed = parse_statistics(text_of(call.file("statistics")));
  // Only an average needs the past while it runs. Otherwise the past joins once, at the end.
  job.calibrator.emplace(job.model, options,
                         options.moving_average ? std::exchange(job.resumed, {}) : Statistics());
}

void add(Call& call) {
  Calibration& job = call.kept<Calibration>();
  const std::vector<Sample> samples = with_transcripts(call, call.samples());
  if (!std::ranges::contains(samples, kWindow, &Sample::subgraph))
    return job.calibrator->add(samples);
  if (!job.from_windows) job.from_windows.emplace(job.parts);
  for (const Sample& sample : samples) {
    job.calibrator->add(sample.subgraph == kWindow ? job.from_windows->of(sample)
                                                   : std::vector{sample});
  }
}

void finish(Call& call) {
  Calibration& job = call.kept<Calibration>();
  Statistics& statistics = call.keep(std::make_shared<Statistics>(std::move(job.resumed)));
  merge(statistics, job.calibrator->take_statistics());
  const CalibrationNotes notes = job.calibrator->notes();
  job.calibrator.reset();
  statistics.from_random_samples |= call.flag("random");
  if (notes.samples == 0) fail(ErrorKind::BadData, "There are no samples to calibrate on.");
  call.reply({{"samples", statistics.sample_count},
              {"warnings", calibration_warnings(job.model, statistics, notes)}});
  if (call.flag("save")) call.reply_file(statistics_file(statistics));
}

}  // namespace

EMSCRIPTEN_BINDINGS(calibrator) {
  export_call<open_calibrator>("calibratorOpen");
  export_call<add>("calibratorAdd");
  export_call<finish>("calibratorFinish");
}

}  // namespace bitpress::bindings
