#include "core/base/json.h"
#include "core/format/container/litertlm.h"
#include "core/graph/normalize/normalize.h"
#include "core/rules/recipe/parse.h"
#include "core/run/calibrate/calibrator.h"
#include "core/run/language/drive.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

struct Calibration {
  LanguageModel parts;
  Model& model = parts.decoder;
  std::optional<SignatureSamples> from_windows;
  std::optional<Calibrator> calibrator;

  /// What is resumed and what other workers found.
  Statistics others;
  CalibrationNotes other_notes;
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
  if (call.has_file("statistics")) job.others = parse_statistics(text_of(call.file("statistics")));
  // Only an average needs the past while it runs. Otherwise the past joins once, at the end.
  job.calibrator.emplace(job.model, options,
                         options.moving_average ? std::exchange(job.others, {}) : Statistics());
  call.reply({{"ordered", job.calibrator->depends_on_order()}});
}

void add(Call& call) {
  Calibration& job = call.kept<Calibration>();
  for (const Sample& sample : call.samples()) {
    if (sample.subgraph != kWindow) {
      job.calibrator->add(sample);
      continue;
    }
    if (!job.from_windows) job.from_windows.emplace(job.parts);
    for (const Sample& step : job.from_windows->of(sample)) job.calibrator->add(step);
  }
}

/// A worker's state is its notes on one line, and then its statistics.
void take(Call& call) {
  Calibrator& calibrator = *call.kept<Calibration>().calibrator;
  call.reply_bytes(bytes_of(
      concat(json_text(calibrator.notes()), "\n", statistics_text(calibrator.take_statistics()))));
}

void merge_state(Call& call) {
  Calibration& job = call.kept<Calibration>();
  for (const Array& array : call.arrays()) {
    const std::string state = text_of(array.data);
    const size_t line_end = state.find('\n');
    const CalibrationNotes notes =
        parse_json(state.substr(0, line_end), ErrorKind::Internal, "A worker's state");
    if (notes.samples == 0) continue;
    merge(job.other_notes, notes);
    merge(job.others, parse_statistics(std::string_view(state).substr(line_end + 1)));
  }
}

void finish(Call& call) {
  Calibration& job = call.kept<Calibration>();
  Statistics& statistics = call.keep(std::make_shared<Statistics>(std::move(job.others)));
  merge(statistics, job.calibrator->take_statistics());
  merge(job.other_notes, job.calibrator->notes());
  job.calibrator.reset();
  statistics.from_random_samples |= call.flag("random");
  if (job.other_notes.samples == 0)
    fail(ErrorKind::BadData, "There are no samples to calibrate on.");
  call.reply({{"samples", statistics.sample_count},
              {"warnings", calibration_warnings(job.model, statistics, job.other_notes)}});
  if (call.flag("save")) call.reply_file(statistics_file(statistics));
}

}  // namespace

EMSCRIPTEN_BINDINGS(calibrator) {
  export_call<open_calibrator>("calibratorOpen");
  export_call<add>("calibratorAdd");
  export_call<take>("calibratorTake");
  export_call<merge_state>("calibratorMerge");
  export_call<finish>("calibratorFinish");
}

}  // namespace bitpress::bindings
