#pragma once

#include <map>
#include <span>

#include "core/propose/gains/profile.h"
#include "core/propose/search/search.h"

namespace bitpress {

/// At 16 bits a spare bit costs nothing that shows, and clipping on new data does.
constexpr float kWideHeadroom = 2;

struct RangeChoice {
  /// Leaves out the values that all of a tensor's readers treat alike.
  bool follows_consumers = false;

  /// Set to search each range: how much a clipping error weighs against a rounding error.
  std::optional<double> clipping_weight;
};

/// Ranges for the activations that `settings` quantizes, from the histograms in the candidate's
/// statistics. Pinned ranges are left out.
std::map<TensorRef, Range> choose_activation_ranges(const Candidate& candidate,
                                                    const ResolvedRecipe& settings,
                                                    const Profile& profile,
                                                    std::span<const Sample> samples,
                                                    const RangeChoice& choice);

}  // namespace bitpress
