#pragma once

// What each unit of a model costs in bytes and in output error at each level, and the choice of
// levels that follows.

#include <optional>
#include <vector>

#include "core/search/precisions.h"
#include "core/search/score.h"
#include "core/search/search.h"

namespace bitpress {

struct Offer {
  Level level{};
  double cost = 0;       ///< Bytes over the unit's cheapest level.
  double noise = 0;      ///< See Score::relative_noise.
  bool is_slow = false;  ///< It takes an op off the target's fast path.
};

/// For each unit, the levels that the target allows, cheapest first.
using Offers = std::vector<std::vector<Offer>>;

/// Quantizes one unit of `start` at a time, leaving the rest in float, and runs that model on
/// `sample_limit` of the scorer's samples.
Offers measure_offers(const PrecisionSpace& space, const Candidate& start,
                      const SearchRequest& request, const Scorer& scorer, size_t sample_limit,
                      const Pace& pace);

/// Those that stay on the fast path, for every unit that has any.
Offers fast_offers(Offers offers);

struct Purchase {
  Assignment assignment;
  double cost = 0;
  double noise = 0;
};

/// Spends up to `budget`, always on the step that removes the most noise a byte.
Purchase spend(const Offers& offers, double budget);

/// The least budget that brings the noise down to `noise`, or as near as can be.
double budget_for(const Offers& offers, double noise);

}  // namespace bitpress
