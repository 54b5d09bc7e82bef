#pragma once

// Ranks the trials of `best` on the held-out samples, and tells a lead from their noise.

#include <optional>
#include <span>
#include <vector>

#include "core/propose/gains/profile.h"
#include "core/propose/search/score.h"

namespace bitpress {

struct TrialScore {
  Score outputs;
  /// The outputs' mean SNR, or that of the logits where the model ends in a SOFTMAX.
  double snr_db = 0;
  std::vector<double> shares;  ///< Each sample's share of the noise.
};

/// One standard error of the difference between two trials' SNRs. It is paired by sample.
double difference_error_db(const TrialScore& a, const TrialScore& b);

class TrialScorer {
 public:
  /// The request and the samples must outlive it. The profile is that of the request's model.
  TrialScorer(const SearchRequest& request, std::span<const Sample> held_out,
              const Profile& profile, const ProgressRange& progress);
  TrialScorer(const TrialScorer&) = delete;
  TrialScorer& operator=(const TrialScorer&) = delete;

  TrialScore score(const Model& candidate, const ProgressRange& progress) const;

 private:
  const SearchRequest& request_;
  Scorer outputs_;
  Range deciding_;
  Model logits_model_;
  std::optional<Scorer> logits_;
};

}  // namespace bitpress
