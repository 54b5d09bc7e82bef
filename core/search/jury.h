#pragma once

#include <span>
#include <vector>

#include "core/runtime/sample.h"
#include "core/search/pace.h"

namespace bitpress {

/// SNRs in dB, over the outputs that are not zero throughout.
struct Score {
  double mean_db = 0;
  double worst_db = 0;

  /// The lowest once two standard errors are taken off: what other samples should give.
  double dependable_db = 0;

  /// The sum over outputs of noise over signal. Independent sources of error add up in this.
  double relative_noise = 0;
};

/// Holds a float model's outputs on some samples, and scores other models against them.
class Jury {
 public:
  /// The samples must outlive it.
  Jury(const Model& model, std::span<const Sample> samples, const Pace& pace);

  size_t sample_count() const { return samples_.size(); }

  /// `candidate` has the same subgraphs, inputs and outputs. It runs on the first `sample_limit`
  /// samples, and its noise is set against the signal of all.
  Score score(const Model& candidate, const Pace& pace, size_t sample_limit = SIZE_MAX) const;

 private:
  std::span<const Sample> samples_;
  std::vector<std::vector<std::vector<float>>> outputs_;  ///< By sample, then by position.
};

}  // namespace bitpress
