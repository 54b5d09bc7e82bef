#pragma once

// Measuring and searching: `--effort best`, `--min-snr` and `--max-bytes`. docs/accuracy.md
// describes the methods.

#include <bitset>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/quantize/plan/plan.h"
#include "core/rules/target/op_time.h"
#include "core/run/runtime/sample.h"
#include "core/validate/verdict.h"

namespace bitpress {

enum class Method : uint8_t {
  Products,
  Gates,
  Norms,
  Masks,
  Equalization,
  Attention,
  ConsumerRanges,
  Ranges,
  Clipping,
  Rounding,
  Refit,
  BiasCorrection,
  /// These two are for decoders.
  Rotation,
  Awq,
};

inline constexpr size_t kMethodCount = static_cast<size_t>(Method::Awq) + 1;

class Methods {
 public:
  static Methods all() { return Methods(Bits().set()); }

  Methods() = default;
  bool operator==(const Methods&) const = default;
  bool has(Method method) const { return bits_[static_cast<size_t>(method)]; }
  /// Whether `other` has all of these, and more.
  bool is_part_of(Methods other) const { return *this != other && (bits_ & ~other.bits_).none(); }
  Methods with(Method method, bool present = true) const {
    return Methods(Bits(bits_).set(static_cast<size_t>(method), present));
  }

 private:
  using Bits = std::bitset<kMethodCount>;
  explicit Methods(Bits bits) : bits_(bits) {}

  Bits bits_;
};

/// What a search that must reach some quality tries to save.
enum class Saving : uint8_t {
  Bytes,
  Time,
  /// The multiplications that leave the recipe's own integers.
  IntegerWork,
};

/// The goal of widening a recipe's most sensitive layers until the result is `margin_db` inside the
/// limits. No layer gets narrower than the recipe has it.
struct Widening {
  Limits limits = kPassLimits;
  double margin_db = 0;
  Saving saving = Saving::Bytes;
  double most_time = INFINITY;  ///< As `run_time` counts it.
};

/// Where a model that is only to pass should stand, so that it passes on other samples too.
inline constexpr double kWideningMarginDb = 0.5;

/// With a quality goal, the search wants the cheapest model that meets it. With `max_bytes` alone,
/// it wants the most accurate one that fits.
struct SearchOptions {
  bool best = false;
  std::optional<double> min_snr_db;
  std::optional<Widening> widening;
  std::optional<uint64_t> max_bytes;
  bool curve = false;
  std::optional<double> time_budget_seconds;
  Methods methods = Methods::all();

  /// For `auto`: tunes a small model with as few trials as a large one.
  bool is_brief = false;

  /// The recipe is only `auto`'s start for a goal, so the built-in recipes compete too.
  bool tries_plain_recipes = false;

  bool has_quality_goal() const { return min_snr_db || widening; }
  bool mixes_precisions() const { return has_quality_goal() || max_bytes || curve; }
  bool is_wanted() const { return best || mixes_precisions(); }
};

/// All that decides a quantized model.
struct Candidate {
  /// Float, with the original's tensor indices and names. Its constants and ops may differ.
  Model model;
  Recipe recipe;
  Statistics statistics;
  PlanOverrides overrides;
};

/// Makes the model exactly as the pipeline would write it. See PlanRequest::sizes_only.
using Builder = std::function<Model(const Candidate& candidate, bool sizes_only)>;

struct SearchRequest {
  const Model& model;  ///< Normalized.
  const Recipe& recipe;
  const Statistics& statistics;     ///< As a plain run would use them; may be empty.
  std::span<const Sample> samples;  ///< Calibration samples. Too few are refused.
  Target target;
  SearchOptions options;

  /// What the verdict will go by.
  const Model& original;
  StateOptions state;
  Basis basis = Basis::Calibration;
  Thresholds thresholds;

  Builder build;
  Progress progress = ignore_progress;  ///< Told the stage "search".

  /// Synthetic inputs for the signatures without samples. They judge, and nothing is fitted to
  /// them.
  std::span<const Sample> fill_ins;
  bool trusts_ranges = false;  ///< The samples are many and varied enough to vouch for static int8.
};

struct Trial {
  Methods methods;
  double snr_db = 0;
  bool kept = false;
  std::optional<double> divergence;  ///< For a decoder, which goes by this: the next-token KL.
};

struct CurvePoint {
  uint64_t bytes = 0;
  double snr_db = 0;
  double worst_snr_db = 0;
  size_t slow_ops = 0;
  std::optional<ExpectedSpeed> speed;
  std::map<std::string, int> precisions;
  Recipe recipe;
  std::string finding;
  bool chosen = false;
};

struct SearchReport {
  size_t fitted_samples = 0;
  size_t held_out_samples = 0;
  std::optional<double> fast_snr_db;
  std::optional<double> best_snr_db;
  Methods methods;
  std::vector<Trial> trials;
  std::vector<CurvePoint> curve;
  std::string summary;  ///< After widening: a sentence on how many layers, and what they cost.
  bool out_of_time = false;
};

struct SearchResult {
  Candidate chosen;  ///< To be built, and then judged against the original model.
  SearchReport report;
  std::vector<Warning> warnings;
  /// Set when no model meets the goal: how near the chosen one came, as a message.
  std::optional<std::string> missed_goal;
};

/// Notes in the result that the time budget ended the search.
void note_time_out(SearchResult& result);

SearchResult search(const SearchRequest& request);

/// `SearchOptions` and `SearchReport` of wasm/src/types/search.ts. The options are read out of the
/// object that holds all of `quantize`'s.
void from_json(const Json& json, SearchOptions& options);
void to_json(Json& json, const SearchReport& report);
void to_json(Json& json, const ExpectedSpeed& speed);

}  // namespace bitpress
