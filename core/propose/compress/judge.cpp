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
  const Basis basis =
      samples.basis == Basis::Calibration && !is_fitted ? Basis::HeldOut : samples.basis;
  const Check check(original, {samples.checking,
                               basis,
                               {.keep_state = options.keep_state},
                               nullptr,
                               kProbeLimitBytes,
                               progress});
  const Measurement measurement = check.measure(plain);
  Verdict& verdict = result.verdict = check.verdict(measurement, options.thresholds);
  const bool has_samples = check.basis() < Basis::Synthetic;
  if (has_samples) result.validation = measurement.validation;
  if (is_fitted && !result.validation) warn_of_changed_weights(result);
  if (verdict.status != Verdict::Status::Fail) return;

  const std::string advice = " Wider indices (--bits) keep more.";
  if (!has_samples) {
    result.warnings.push_back(downgrade_synthetic_failure(verdict));
  } else if (options.allow_degraded) {
    result.warnings.push_back({"useless-output", verdict.summary + advice});
  } else {
    result.refusal = refusal_text(verdict, advice);
  }
}

}  // namespace bitpress
