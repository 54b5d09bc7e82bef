#pragma once

#include "core/base/progress_range.h"
#include "core/propose/search/search.h"
#include "core/validate/scorer.h"

namespace bitpress {

/// A candidate's figures as the search needs them. SNRs are over the outputs that are judged.
struct Score {
  double mean_db = 0;
  double worst_db = 0;

  /// By how much it exceeds the search's goal of quality, with room for other samples.
  double surplus_db = 0;

  /// Noise over what that goal allows or, without one, over the signal. Independent sources of
  /// error add up in this.
  double relative_noise = 0;

  std::string finding;  ///< The verdict's clause on the output that decides.
};

Score score_of(const Model& candidate, const Scorer& scorer, const SearchRequest& request,
               const ProgressRange& progress, const Scorer::Shortcuts& shortcuts = {});

inline Scorer::Tick ticks_of(const ProgressRange& progress) {
  return [progress](double share) { progress.tell(share); };
}

}  // namespace bitpress
