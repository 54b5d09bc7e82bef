// The last gate: running the result.

#include <algorithm>

#include "core/pipeline/gates.h"
#include "core/runtime/interpreter.h"
#include "core/validate/thresholds.h"

namespace bitpress {
namespace {

/// Comparing every tensor costs several runs a sample, and a few samples rank the layers.
constexpr size_t kLayerSamples = 8;
constexpr size_t kNamedLayers = 3;

std::string decibels(double snr_db) { return concat(decimal_text(snr_db, 1), " dB"); }

Validation run_both(const Model& source, const Model& result, std::span<const Sample> samples,
                    const Progress& progress) {
  const size_t layer_samples = std::min(samples.size(), kLayerSamples);
  size_t done = 0;
  const auto compare = [&](std::span<const Sample> some, const ValidationOptions& options) {
    Validator validator(source, result, options);
    for (const Sample& sample : some) {
      validator.add(sample);
      progress("validate", static_cast<double>(++done),
               static_cast<double>(samples.size() +
                                   (samples.size() > layer_samples ? layer_samples : 0)));
    }
    return validator.result();
  };
  Validation layers = compare(samples.first(layer_samples), {});
  if (layer_samples == samples.size()) return layers;
  Validation validation = compare(samples, {.outputs_only = true});
  validation.tensors = std::move(layers.tensors);
  return validation;
}

std::string advice(const Validation& validation) {
  std::string text;
  for (const TensorComparison& layer : validation.worst_layers(kNamedLayers)) {
    text += concat(text.empty() ? " The layers that lose most on their own are " : ", ",
                   in_quotes(layer.name), " (", layer.op_name.empty() ? "input" : layer.op_name,
                   ", ", decibels(layer.own_snr_db), ")");
  }
  return concat(
      text, text.empty() ? "" : ".",
      " Try the effort 'best', a minimum SNR, wider types, or keeping those layers in float.");
}

void refuse_as_degraded(const std::string& message, bool allow_degraded, Report& report) {
  if (!allow_degraded) {
    fail(ErrorKind::Degraded, message, " To have it all the same, allow degraded results.");
  }
  report.warnings.push_back({"useless-output", message});
}

void judge_outputs(const Validation& validation, bool allow_degraded, Report& report) {
  const OutputComparison* worst = nullptr;
  bool is_any_useful = false;
  for (const OutputComparison& output : validation.outputs) {
    if (!output.is_finite) {
      return refuse_as_degraded(
          concat("The result is useless: output ", in_quotes(output.name),
                 " is not finite where the float model's is.", advice(validation)),
          allow_degraded, report);
    }
    if (output.is_silent) continue;
    is_any_useful = is_any_useful || output.metrics.snr_db > kUselessSnrDb;
    if (worst == nullptr || !(output.metrics.snr_db >= worst->metrics.snr_db)) worst = &output;
  }
  if (worst == nullptr) {
    report.warnings.push_back({"not-validated",
                               "Every output of the float model is zero on these samples, so they "
                               "say nothing of the result's quality."});
    return;
  }
  const double snr_db = worst->metrics.snr_db;
  if (snr_db >= kPoorSnrDb) return;
  const std::string finding =
      concat("output ", in_quotes(worst->name), " has an SNR of ", decibels(snr_db),
             " against the float model.", advice(validation));
  if (snr_db > kUselessSnrDb) {
    report.warnings.push_back({"poor-snr", concat("The result is noisy: ", finding)});
  } else if (is_any_useful) {
    report.warnings.push_back(
        {"useless-output", concat("Part of the result is useless: ", finding)});
  } else {
    refuse_as_degraded(concat("The result is useless: ", finding), allow_degraded, report);
  }
}

bool has_loop(const Model& model) {
  return std::ranges::any_of(model.subgraphs, [](const Subgraph& subgraph) {
    return std::ranges::contains(subgraph.operators, OpCode::While, &Operator::code);
  });
}

bool runs_to_its_end(const Model& model, std::span<const StateLink> links,
                     std::span<const Sample> samples) {
  try {
    Interpreter interpreter(model);
    for (const Sample& sample : with_linked_state(model, links, samples)) {
      interpreter.reset_state();
      feed(interpreter, sample);
      interpreter.invoke(sample.subgraph);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

void judge_weights(Report& report) {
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
              kPoorWeightSnrDb, " dB; those of ", in_quotes(worst->name), " keep ",
              decibels(*worst->weight_snr_db),
              ". The result was not run: give samples to see what that does to its outputs.")});
}

}  // namespace

void judge_quality(const Model& source, const Model& result, std::span<const Sample> samples,
                   const QuantizeOptions& options, const Progress& progress, Report& report) {
  if (samples.empty()) return judge_weights(report);
  try {
    report.validation =
        run_both(source, result, with_linked_state(source, options.links, samples), progress);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported && error.kind() != ErrorKind::Limit) throw;
    // A rounded counter may never reach its bound.
    if (error.kind() == ErrorKind::Limit && has_loop(source) &&
        runs_to_its_end(source, options.links, samples)) {
      return refuse_as_degraded(
          concat("The result is useless: it does not finish where the float model does (",
                 error.what(),
                 "). Keep the ops that decide when a loop ends in float, or use wider types."),
          options.allow_degraded, report);
    }
    report.warnings.push_back(
        {"not-validated",
         concat("The result could not be run here, so its quality is unknown. ", error.what())});
    return judge_weights(report);
  }
  judge_outputs(*report.validation, options.allow_degraded, report);
}

}  // namespace bitpress
