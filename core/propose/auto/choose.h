#pragma once

// The recipe `auto`: tries candidates from the fastest on, and keeps the first that is good. A
// candidate is a recipe, which the search may tune or widen.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/propose/auto/earlier_runs.h"

namespace bitpress {

struct AutoCandidate {
  std::string name;
  std::string finding;  ///< A clause.
  std::optional<uint64_t> bytes;
  std::optional<ExpectedSpeed> speed;
  std::optional<double> snr_db;  ///< Of its worst output, if it was run.
  std::optional<Recipe> recipe;
  bool is_tuned = false;
  bool chosen = false;
};

struct AutoReport {
  std::string summary;
  std::vector<AutoCandidate> candidates;
  bool is_tuned = false;  ///< The recipe gives this result only with the best effort.
};

/// What the caller has found out about candidates, by their names, since an earlier try.
struct AutoFeedback {
  std::vector<std::string> ruled_out;
  std::map<std::string, MetricScores> metric_scores;
};

enum class Requirement : uint8_t {
  Aim,
  /// The search already aimed for a margin on its own samples, so this candidate only has to pass.
  Pass,
};

struct Step {
  std::string name;
  std::string description;
  std::function<Recipe()> recipe;
  Requirement requirement = Requirement::Aim;
  SearchOptions search;

  /// The caller asked for that search, so its failure ends the job. One of our own may lack the
  /// samples, the memory or the room.
  bool is_asked_for = false;

  /// Tuning or mixing takes several times as long as all the rest. That pays only where the step
  /// before it already kept the limits, and lacked nothing but room.
  bool needs_near_miss = false;

  double most_time = INFINITY;  ///< A later step is expected to be faster than this.
};

/// The step that needs no measurement to be trusted.
inline constexpr const char* kSafestStep = "float16";

/// A result that is larger than this is not worth its error.
inline uint64_t largest_result(uint64_t original_bytes) { return original_bytes / 10 * 9; }

struct AutoRequest {
  const Model& model;  ///< Normalized.
  const Statistics& statistics;
  uint64_t original_bytes = 0;
  Target target;

  /// False where the caller wants integers for their own sake, whatever the size and the speed.
  bool must_shrink = true;

  /// The choice is only where the search for the caller's goal starts.
  bool seeks_start = false;

  Thresholds thresholds;
  AutoFeedback feedback;
  const Examiner& examiner;
  std::string_view evidence = "samples";  ///< What the examiner runs, for the summary.
  SampleFlaws flaws;  ///< With any, nothing is fitted to the samples unless integers are required.
  Builder build;

  /// On samples other than the examiner's, where there are any.
  std::function<SearchResult(const Recipe& recipe, const SearchOptions& options)> search;
  EarlierRuns* earlier = nullptr;
};

struct AutoChoice {
  SearchResult result;
  bool was_searched = false;
  std::optional<Measurement> measurement;
  Thresholds thresholds;  ///< With this candidate's metric.
  AutoReport report;
};

/// A line for each, which starts with a line break.
std::string candidate_lines(std::span<const AutoCandidate> candidates);

/// When no candidate passes, the choice is the nearest, for the verdict to refuse. Fails as
/// ErrorKind::Unchanged when none is smaller. Under a goal, the choice is the search's start.
AutoChoice choose_automatically(const AutoRequest& request, std::span<const Step> steps);

}  // namespace bitpress
