#pragma once

// What each unit of a model costs in bytes and in output error at each level, and the choice of
// levels that follows.

#include <optional>
#include <vector>

#include "core/propose/search/precisions.h"
#include "core/propose/search/score.h"
#include "core/propose/search/search.h"

namespace bitpress {

/// What the search spends for accuracy: bytes, or cycles where `auto` mixes types for an NPU.
/// There, int16 adds next to no bytes. Widening counts both the bytes and the time.
double expense_of(const Model& model, const SearchRequest& request);

struct LevelOption {
  Level level{};
  double cost = 0;       ///< The `expense_of` it, over that of the unit's smallest level.
  double noise = 0;      ///< See Score::relative_noise.
  bool is_slow = false;  ///< It takes an op off the target's fast path.
};

/// For each unit, the levels that the target allows, smallest first.
using LevelOptions = std::vector<std::vector<LevelOption>>;

/// Quantizes one unit of `start` at a time, leaving the rest in float, and runs that model on
/// `sample_limit` of the scorer's samples.
LevelOptions measure_levels(const PrecisionSpace& space, const Candidate& start,
                            const SearchRequest& request, const Scorer& scorer, size_t sample_limit,
                            const ProgressRange& progress);

/// Those that stay on the fast path, for every unit that has any.
LevelOptions fast_levels(LevelOptions levels);

struct Allocation {
  Assignment assignment;
  double cost = 0;
  double noise = 0;
};

/// Allocates up to `budget` bytes, always to the step that removes the most noise a byte.
Allocation allocate(const LevelOptions& levels, double budget);

/// The least budget that brings the noise down to `noise`, or as near as can be.
double budget_for(const LevelOptions& levels, double noise);

}  // namespace bitpress
