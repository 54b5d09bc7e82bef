#pragma once

// Whether a result does the original's job. docs/validation.md gives the reasons for the limits.

#include <optional>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/validate/validate.h"

namespace bitpress {

/// What a verdict was measured on. Only the first two can earn a pass.
enum class Basis : uint8_t { HeldOut, Given, Calibration, Random, Synthetic, None };

inline bool is_real(Basis basis) { return basis <= Basis::Calibration; }

/// The most error that each kind of output may have.
struct Limits {
  double snr_db = 0;
  double column_snr_db = 0;
  double class_snr_db = 0;
  double divergence = 0;
  double disagreement = 0;
  double cosine = 0;
  /// On inputs that mean nothing to the model, the only limit but for scores of tokens.
  double synthetic_snr_db = 0;
  double token_divergence = 0;
};

inline constexpr Limits kPassLimits{18, 12, 10, 0.05, 0.10, 0.99, 8, 0.2};

/// What a search aims for. It favours the models that were lucky on its samples, so it leaves room.
inline constexpr Limits kAimLimits{26, 18, 14, 0.025, 0.05, 0.996, 20, 0.03};

/// With fewer, a result that fails on one sample in six can easily go unnoticed.
inline constexpr int64_t kFewestProvingSamples = 16;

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
};

struct OutputVerdict {
  OutputFigures figures;
  std::string finding;  ///< A clause: "cosine 0.9981".
  /// How far its noise is below the nearest limit.
  double margin_db = 0;
  /// The same for the limits on sums of squares alone, in which independent errors add up.
  double smooth_margin_db = 0;
};

struct Verdict {
  enum class Status : uint8_t { Pass, Fail, Unproven };

  Status status = Status::Unproven;
  Basis basis = Basis::None;
  int64_t samples = 0;
  std::string summary;
  std::vector<OutputVerdict> outputs;
  double margin_db = 0;  ///< The least of all; negative when a limit is broken.
  std::string finding;   ///< A clause on the output, or the metric, that sets the margin.
  std::string state;     ///< "reset", "carried" or "both" for a model with variables.
  std::vector<int32_t> worst_samples;
  std::optional<MetricScores> metric;
};

/// Refuses a threshold for classes, when no output has any, as ErrorKind::BadArgument.
Verdict judge(const Validation& validation, Basis basis, const Thresholds& thresholds,
              const Limits& limits = kPassLimits);

/// For a result that was not run. `reason` is a sentence.
Verdict unproven(const std::string& reason);

/// "12.3 dB"
std::string snr_text(double db);

/// "on 32 held-out samples"
std::string evidence_text(Basis basis, int64_t samples);

/// `Verdict` of wasm/src/types/verdict.ts, and the thresholds among a call's options.
void to_json(Json& json, const Verdict& verdict);
void from_json(const Json& json, Thresholds& thresholds);
void from_json(const Json& json, MetricScores& scores);
Basis basis_named(std::string_view name);

}  // namespace bitpress
