#pragma once

// Running a result before it is handed out: on the caller's samples, or else on synthetic ones.

#include <optional>
#include <span>
#include <string>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/run/statistics/statistics.h"
#include "core/validate/scorer.h"
#include "core/validate/verdict.h"

namespace bitpress {

struct CheckRequest {
  std::span<const Sample> samples;  ///< With none, synthetic ones are made.
  Basis basis = Basis::HeldOut;     ///< Of those samples.
  StateOptions state;
  const Statistics* statistics = nullptr;  ///< For the range of synthetic inputs.
  /// A model that takes more memory to run gets no synthetic inputs.
  uint64_t synthetic_limit_bytes = 0;
  Progress progress = ignore_progress;
};

/// The limits for a recipe that was asked for by name, and for `auto`, which has no other guide.
inline constexpr uint64_t kProbeLimitBytes = uint64_t{128} << 20;
inline constexpr uint64_t kAutoProbeLimitBytes = uint64_t{1536} << 20;

struct Measurement {
  std::optional<Validation> validation;
  std::string failure;  ///< A clause, when the result stops where the original does not.
};

class Check {
 public:
  /// Runs the original, which is the file as it was opened.
  Check(Model original, CheckRequest request);
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;

  const Model& original() const { return original_; }
  bool can_run() const { return scorer_.has_value(); }
  bool is_too_large() const { return is_too_large_; }
  const std::string& obstacle() const { return obstacle_; }  ///< A sentence.
  Basis basis() const { return can_run() ? request_.basis : Basis::None; }
  std::span<const Sample> samples() const { return request_.samples; }
  int64_t sample_count() const { return std::ssize(request_.samples); }

  /// Once it is known whether the result was fitted to the caller's samples.
  void set_sample_basis(Basis basis) {
    if (synthetic_.empty()) request_.basis = basis;
  }

  /// Whether the samples are of a kind and number to earn a pass.
  bool can_prove() const {
    return basis() <= Basis::Given && sample_count() >= kFewestProvingSamples;
  }

  Measurement measure(const Model& result,
                      std::function<bool(const Validation&)> stops_early = nullptr) const;

  Verdict verdict(const Measurement& measurement, const Thresholds& thresholds) const;

  /// The error of each tensor, on as few samples as rank the layers. None for a very large model.
  std::vector<TensorComparison> compare_layers(const Model& result) const;

 private:
  Scorer::Tick ticks() const;

  Model original_;
  CheckRequest request_;
  std::vector<Sample> synthetic_;
  std::optional<Scorer> scorer_;
  bool is_too_large_ = false;
  std::string obstacle_;
};

/// Rounding normally distributed weights to int4 keeps about 17 dB, and to int2 under 5.
inline constexpr double kPoorWeightSnrDb = 10;

/// Inputs that mean nothing to the model may mislead, so they do not overrule settings that the
/// caller chose. Makes the verdict unproven, and gives the warning that takes a refusal's place.
Warning downgrade_synthetic_failure(Verdict& verdict);

/// What the caller is told in place of a result that fails its verdict.
std::string refusal_text(const Verdict& verdict, const std::string& advice);

}  // namespace bitpress
