#include "core/propose/compress/judge.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/short_names.h"
#include "core/rules/target/check.h"

namespace bitpress {
namespace {

void warn_of_changed_weights(Compression& result) {
  const auto& worst = *std::ranges::min_element(
      result.tensors, {},
      [](const CompressedTensorReport& tensor) { return tensor.snr_db.value_or(INFINITY); });
  result.warnings.push_back(
      {"not-validated",
       concat("Weights were changed, and those of ", quoted_name(worst.name), " keep ",
              decimal_text(*worst.snr_db, 1),
              " dB. Samples would steer that, and measure what it does to the outputs.")});
  if (*worst.snr_db < kPoorWeightSnrDb) {
    result.warnings.push_back(
        {"coarse-weights", concat("Few models work with weights under ", kPoorWeightSnrDb,
                                  " dB. Try wider indices.")});
  }
}

void judge_target(Runtime runtime, Compression& result) {
  const std::vector<TargetProblem> problems = check_target(result.model, {.runtime = runtime});
  if (problems.empty()) return;
  const TargetProblem& first = problems.front();
  result.warnings.push_back(
      {"target",
       concat(is_ethos(runtime) ? "The target cannot run "
                                : "Only TFLite Micro reads compressed models, and it cannot run ",
              first.subject, ". ", first.obstacle.reason, " ", first.obstacle.remedy)});
}

}  // namespace

void judge_compression(const Model& original, const CompressOptions& options,
                       const CompressSamples& samples, const Progress& progress,
                       Compression& result) {
  judge_target(options.runtime, result);
  Model plain = result.model;
  decompress(plain);
  const bool is_fitted = !result.is_lossless();
  const Basis basis = samples.grounds.basis == Basis::Calibration && !is_fitted
                          ? Basis::HeldOut
                          : samples.grounds.basis;
  const Check check(original, {.samples = samples.checking,
                               .grounds = {basis, samples.grounds.flaws},
                               .state = {.keep_state = options.keep_state},
                               .kinds = options.thresholds.kinds,
                               .progress = progress});
  const Measurement measurement = check.measure(plain, nullptr);
  result.verdict = check.verdict(measurement, options.thresholds);
  if (check.basis() < Basis::Synthetic) result.validation = measurement.validation;
  if (is_fitted && !result.validation) warn_of_changed_weights(result);
  result.refusal = refuse_or_warn(result.verdict, " Wider indices (--bits) keep more.",
                                  {options.allow_degraded, true}, result.warnings);
}

}  // namespace bitpress
