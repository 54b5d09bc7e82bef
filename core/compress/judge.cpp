#include "core/compress/judge.h"

#include <algorithm>
#include <cmath>

#include "core/target/check.h"
#include "core/validate/thresholds.h"

namespace bitpress {
namespace {

std::string decibels(double snr_db) { return concat(decimal_text(snr_db, 1), " dB"); }

Validation run_both(const Model& original, Model compressed, std::span<const Sample> samples,
                    const Progress& progress) {
  decompress(compressed);
  Validator validator(original, compressed, {.outputs_only = true});
  double done = 0;
  for (const Sample& sample : samples) {
    validator.add(sample);
    progress("validate", ++done, static_cast<double>(samples.size()));
  }
  return validator.result();
}

void judge_outputs(bool allow_degraded, Compression& result) {
  const Validation& validation = *result.validation;
  const bool is_finite = std::ranges::all_of(validation.outputs, &OutputComparison::is_finite);
  if (is_finite && validation.worst_snr_db >= kPoorSnrDb) return;
  const std::string finding =
      concat(is_finite ? concat("its worst output has an SNR of ",
                                decibels(validation.worst_snr_db), " against the model given.")
                       : "it gives NaN or infinity where the model given does not.",
             " Try wider indices.");
  if (is_finite && validation.worst_snr_db > kUselessSnrDb) {
    result.warnings.push_back({"poor-snr", concat("The result is noisy: ", finding)});
  } else if (allow_degraded || (is_finite && validation.snr_db > kUselessSnrDb)) {
    result.warnings.push_back(
        {"useless-output", concat("An output of the result is useless: ", finding)});
  } else {
    fail(ErrorKind::Degraded, "The result is useless: ", finding,
         " To have it all the same, allow degraded results.");
  }
}

void judge_weights(const std::string& why_not_run, Compression& result) {
  const auto& worst = *std::ranges::min_element(
      result.tensors, {},
      [](const CompressedTensorReport& tensor) { return tensor.snr_db.value_or(INFINITY); });
  const std::string finding = concat("Weights were changed, and those of ", in_quotes(worst.name),
                                     " keep ", decibels(*worst.snr_db), ". ");
  result.warnings.push_back({"not-validated", concat(finding, why_not_run)});
  if (*worst.snr_db < kPoorWeightSnrDb) {
    result.warnings.push_back(
        {"coarse-weights", concat("Few models work with weights under ", kPoorWeightSnrDb,
                                  " dB. Try wider indices.")});
  }
}

void judge_target(Compression& result) {
  const std::vector<TargetProblem> problems =
      check_target(result.model, {.runtime = Runtime::Micro});
  if (problems.empty()) return;
  const TargetProblem& first = problems.front();
  result.warnings.push_back(
      {"target", concat("Only TFLite Micro reads compressed models, and it cannot run ",
                        first.subject, ". ", first.obstacle.reason, " ", first.obstacle.remedy)});
}

}  // namespace

void judge_compression(const Model& original, std::span<const Sample> samples, bool allow_degraded,
                       const Progress& progress, Compression& result) {
  judge_target(result);
  std::string why_not_run =
      "Give samples to steer that, and to measure what it does to the outputs.";
  try {
    if (!samples.empty()) result.validation = run_both(original, result.model, samples, progress);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    why_not_run = concat("The result could not be run here. ", error.what());
  }
  if (result.validation) {
    judge_outputs(allow_degraded, result);
  } else if (!result.is_lossless()) {
    judge_weights(why_not_run, result);
  }
}

}  // namespace bitpress
