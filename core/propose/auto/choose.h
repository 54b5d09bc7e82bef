#pragma once

// The recipe `auto`: tries candidates from the cheapest on, and keeps the first that is good.
// docs/recipes.md lists them.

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

struct AutoRequest {
  const Model& model;  ///< Normalized.
  const Statistics& statistics;
  uint64_t original_bytes = 0;
  Target target;
  bool integer_inputs = false;
  bool integer_outputs = false;
  SearchOptions options;
  Thresholds thresholds;
  AutoFeedback feedback;
  const Check& check;
  SampleFlaws flaws;  ///< With any, nothing is fitted to the samples unless integers are required.

  std::function<Model(const Candidate& candidate)> build;
  /// On samples other than the check's, where there are any.
  std::function<SearchResult(const Recipe& recipe, const SearchOptions& options)> search;
  size_t search_sample_count = 0;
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
AutoChoice choose_automatically(const AutoRequest& request);

}  // namespace bitpress
