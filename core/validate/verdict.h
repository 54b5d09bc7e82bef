#pragma once

// Whether a result does the original's job. docs/validation.md gives the reasons for the limits.

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/json_fwd.h"
#include "core/validate/validate.h"

namespace bitpress {

/// What a verdict was measured on. Only the first two can earn a pass.
enum class Basis : uint8_t { HeldOut, Given, Calibration, Random, Synthetic, None };

inline bool is_real(Basis basis) { return basis <= Basis::Calibration; }

/// With fewer, a result that fails on one sample in six can easily go unnoticed.
inline constexpr int64_t kFewestProvingSamples = 16;

/// Why real samples may prove little, however many they are.
struct SampleFlaws {
  bool is_one_scene = false;
  bool is_at_chance = false;  ///< The original is no better than chance on their labels.
  bool has_one_answer = false;

  /// A sentence on the flaw and one on its remedy; empty if there is none.
  std::string text() const;
};

struct Grounds {
  Basis basis = Basis::None;
  SampleFlaws flaws;
};

struct MetricScores {
  double reference = 0;
  double candidate = 0;
};

/// The caller's own demands. Each replaces the limits of the outputs that it applies to.
struct Thresholds {
  std::optional<double> min_snr_db;
  std::optional<double> min_cosine;
  std::optional<double> max_divergence;
  std::optional<double> max_accuracy_drop;  ///< In points.
  /// With a metric whose scores are still to come, only a collapse counts.
  bool has_metric = false;
  std::optional<MetricScores> metric;
  std::optional<double> max_metric_drop;
  /// The goal of a search. Unlike the rest, it holds beside the usual limits.
  std::optional<double> promised_snr_db;
  OutputKinds kinds;
};

struct OutputVerdict {
  std::string name;
  std::string short_name;
  TensorRef tensor;
  OutputKind kind = OutputKind::Values;
  std::vector<OutputKind> other_kinds;  ///< Further readings whose limits it was held to.
  std::optional<Fidelity> fidelity;
  std::optional<double> agreement;
  std::optional<double> divergence;
  std::optional<double> column_snr_db;
  std::optional<std::pair<double, double>> perplexity;
  std::optional<double> word_errors;

  Standing standing = Standing::Proven;
  std::string finding;   ///< A clause: "cosine 0.9981".
  std::string sentence;  ///< That of the criterion which sets the standing.
  /// How far its noise is below the nearest limit. Infinite if it was held to none.
  double margin_db = INFINITY;
  /// The same for the limits on sums of squares alone, in which independent errors add up.
  double smooth_margin_db = INFINITY;

  /// An output that is always zero can fail, but it shows nothing of the result's noise.
  bool is_measured() const {
    return margin_db < 0 || (std::isfinite(margin_db) && kind != OutputKind::Silent);
  }
};

struct Verdict {
  /// Ordered from the worst.
  enum class Status : uint8_t { Fail, Unproven, Pass };

  Status status = Status::Unproven;
  Basis basis = Basis::None;
  int64_t samples = 0;
  std::string headline;  ///< One sentence without jargon.
  std::string summary;   ///< The headline, the figures, and what would prove an unproven result.
  std::vector<OutputVerdict> outputs;
  Standing standing = Standing::Proven;  ///< The worst of all.
  /// The least of all, and negative when a limit is broken. Absent when nothing was measured.
  std::optional<double> margin_db;
  std::string finding;  ///< A clause on the output, or the metric, that decides.
  std::string state;    ///< "reset", "carried" or "both" for a model with variables.
  std::vector<int32_t> worst_samples;
  std::optional<MetricScores> metric;
  std::vector<TranscriptPair> transcripts;

  bool fails() const { return status == Status::Fail; }
};

/// Refuses, as ErrorKind::BadArgument, a threshold or a kind that suits no output.
Verdict judge(const Validation& validation, const Grounds& grounds, const Thresholds& thresholds,
              const Limits& limits = kPassLimits);

/// For a result that was not run. `reason` is a sentence.
Verdict unproven(const std::string& reason);

/// For a result that fails whatever its outputs are. `finding` is a clause on why.
Verdict failure(const std::string& headline, const std::string& finding, Basis basis,
                int64_t samples);

struct PartVerdict {
  std::string name;  ///< Starts its sentences, unless it is empty.
  Verdict verdict;
};

/// A whole has the worst verdict of its parts, and a summary of them all. Returns the place of the
/// deciding part too, which is the first among equals.
std::pair<Verdict, size_t> combine(std::span<const PartVerdict> parts);

/// The one place that refuses. For a verdict that fails, returns the message with which the result
/// is refused, or else adds a warning: where the caller allows degraded results, and where inputs
/// that mean nothing to the model would overrule the caller's own recipe.
struct Leniency {
  bool allows_degraded = false;
  bool is_callers_recipe = false;
  std::string warning_code = "useless-output";
};
std::optional<std::string> refuse_or_warn(Verdict& verdict, const std::string& advice,
                                          const Leniency& leniency, std::vector<Warning>& warnings);

/// "on 32 samples that were set aside for testing"
std::string evidence_text(Basis basis, int64_t samples, bool are_pictures = false);

/// `Verdict` of wasm/src/types/verdict.ts, of which only the status and the sentences are read
/// back, and the thresholds and flaws among a call's options.
void to_json(Json& json, const Verdict& verdict);
void from_json(const Json& json, Verdict& verdict);
void from_json(const Json& json, Thresholds& thresholds);
void from_json(const Json& json, MetricScores& scores);
void from_json(const Json& json, SampleFlaws& flaws);
Basis basis_named(std::string_view name);

}  // namespace bitpress
