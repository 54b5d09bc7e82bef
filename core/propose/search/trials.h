#pragma once

// The trials of one tuning, and the choice among them.

#include <exception>
#include <vector>

#include "core/propose/search/trial_scorer.h"
#include "core/propose/search/tuner.h"

namespace bitpress {

struct Merit {
  TrialScore score;
  double db = -INFINITY;  ///< The SNR, less the price of added ops.

  /// By more than the noise of the held-out samples.
  bool beats(const Merit& other) const {
    return db - other.db > difference_error_db(score, other.score);
  }
};

class Trials {
 public:
  Trials(const SearchRequest& request, const TrialScorer& scorer)
      : request_(request), scorer_(scorer) {}

  /// Builds and scores the candidate. One that the target refuses has a merit of minus infinity.
  Merit add(const Candidate& candidate, Methods methods, const ProgressRange& progress);

  /// The leader, unless a trial with only some of its methods is within noise of it.
  Tuned choose() &&;

 private:
  struct Contender {
    Candidate candidate;
    Merit merit;
    size_t trial = 0;
  };

  const SearchRequest& request_;
  const TrialScorer& scorer_;
  std::vector<Trial> trials_;
  std::vector<Contender> contenders_;  ///< The leader first. It beats none of the others.
  std::exception_ptr refusal_;
};

}  // namespace bitpress
