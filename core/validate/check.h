#pragma once

// Running a result before it is handed out: on the caller's samples, or else on synthetic ones.

#include <algorithm>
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
  std::span<const Sample> samples;  ///< Synthetic ones are made for each signature that has none.
  Grounds grounds{Basis::HeldOut};  ///< Of the given samples.
  StateOptions state;
  OutputKinds kinds;
  const Statistics* statistics = nullptr;  ///< For the range of synthetic inputs.
  Progress progress = ignore_progress;
};

struct Measurement {
  std::optional<Validation> validation;
  std::string failure;  ///< A clause, when the result stops where the original does not.
};

/// What runs a result and gives its verdict, on samples or on text.
class Examiner {
 public:
  /// Asked after the first few samples. The rest need not be run if it says yes.
  using StopsEarly = std::function<bool(const Validation&)>;

  virtual ~Examiner() = default;

  virtual Grounds grounds() const = 0;
  virtual int64_t sample_count() const = 0;
  virtual Measurement measure(const Model& result, StopsEarly stops_early) const = 0;

  /// A sentence on why the original cannot be run, if it cannot.
  virtual std::string obstacle() const { return {}; }

  Basis basis() const { return grounds().basis; }
  bool can_run() const { return basis() != Basis::None; }
  Verdict verdict(const Measurement& measurement, const Thresholds& thresholds) const;
};

class Check final : public Examiner {
 public:
  /// Runs the original, which is the file as it was opened.
  Check(Model original, CheckRequest request);
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;

  const Model& original() const { return original_; }
  bool is_too_large() const { return is_too_large_; }
  std::string obstacle() const override { return obstacle_; }
  Grounds grounds() const override {
    return {scorer_ ? request_.grounds.basis : Basis::None, request_.grounds.flaws};
  }
  std::span<const Sample> samples() const { return samples_; }
  int64_t sample_count() const override {
    return std::ranges::count(samples_, SampleRole::Ordinary, &Sample::role);
  }

  /// The synthetic inputs that stand beside the caller's samples. They come first.
  std::span<const Sample> fill_ins() const { return samples().first(fill_in_count_); }

  /// Once it is known whether the result was fitted to the caller's samples.
  void set_sample_basis(Basis basis) {
    if (!request_.samples.empty()) request_.grounds.basis = basis;
  }

  /// Whether the samples are of a kind and number to earn a pass.
  bool can_prove() const {
    return basis() <= Basis::Given && sample_count() >= kFewestProvingSamples &&
           request_.grounds.flaws.text().empty() && !scorer_->has_one_answer();
  }

  /// The branches with weights that too few of the samples take.
  std::vector<SubgraphIndex> rare_branches() const;

  /// What is wrong with the caller's data as a whole, of which `others` are the samples not held
  /// here.
  SampleFlaws flaws_with(std::span<const Sample> others) const;

  Measurement measure(const Model& result, StopsEarly stops_early) const override;

  /// The error of each tensor, on as few samples as rank the layers. None for a very large model,
  /// or for transcripts.
  std::vector<TensorComparison> compare_layers(const Model& result) const;

 private:
  Scorer::Tick ticks() const;
  void run_original(bool fills_in);

  Model original_;
  CheckRequest request_;
  std::vector<Sample> samples_;
  size_t fill_in_count_ = 0;
  std::optional<Scorer> scorer_;
  bool is_too_large_ = false;
  std::string obstacle_;
};

/// Rounding normally distributed weights to int4 keeps about 17 dB, and to int2 under 5.
inline constexpr double kPoorWeightSnrDb = 10;

}  // namespace bitpress
