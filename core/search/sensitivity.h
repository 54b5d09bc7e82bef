#pragma once

// What each unit of a model costs in bytes and in output error at each level, and the choice of
// levels that follows.

#include <optional>
#include <vector>

#include "core/search/jury.h"
#include "core/search/precisions.h"
#include "core/search/search.h"

namespace bitpress {

struct Offer {
  Level level{};
  double cost = 0;   ///< Bytes over the unit's cheapest level, with a surcharge for slower ones.
  double noise = 0;  ///< See Score::relative_noise.
};

/// For each unit, the levels that the target allows, cheapest first.
using Offers = std::vector<std::vector<Offer>>;

/// Quantizes one unit of `start` at a time, leaving the rest in float, and runs that model on
/// `sample_limit` of the jury's samples.
Offers measure_offers(const PrecisionSpace& space, const Candidate& start, const Target& target,
                      const Jury& jury, size_t sample_limit, const Pace& pace);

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
