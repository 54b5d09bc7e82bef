#pragma once

// `--effort best`: builds candidates from the fitted samples, and keeps the one that the held-out
// samples score highest.

#include <optional>
#include <span>
#include <vector>

#include "core/propose/gains/equalize.h"
#include "core/propose/search/search.h"
#include "core/propose/search/trial_scorer.h"

namespace bitpress {

struct Tuned {
  Candidate candidate;
  Score score;  ///< On the held-out samples.
  Methods methods;
  std::optional<double> fast_snr_db;  ///< None if the target refuses that model.
  std::vector<Trial> trials;
};

/// Whether some op has fixed ranges or weights of fewer than 8 bits.
bool has_coarse_layers(const ResolvedRecipe& settings);

/// Whether the model is small enough to run many times on this many samples.
bool is_cheap_to_tune(const Model& model, size_t samples);

class Tuner {
 public:
  /// The request and the samples must outlive it.
  Tuner(const SearchRequest& request, std::span<const Sample> fitted,
        std::span<const Sample> held_out, const ProgressRange& progress);

  /// Depends on nothing but the recipe, the request and the samples.
  Tuned tune(const Recipe& recipe, const ProgressRange& progress) const;

  /// The float model that tuning starts from, with its gains and ranges.
  Candidate starting_point(const Recipe& recipe, const ProgressRange& progress) const;

 private:
  class Run;

  const SearchRequest& request_;
  std::span<const Sample> fitted_;
  Model model_;
  Profile profile_;
  TrialScorer scorer_;
};

}  // namespace bitpress
