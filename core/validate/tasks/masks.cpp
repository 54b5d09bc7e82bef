// A class for each cell of a picture or grid: judged class by class, so that the background hides
// nothing.

#include "core/validate/tasks/answers.h"

namespace bitpress {
namespace masks {
namespace {

enum List : uint8_t { kClassCount = answers::kListCount };

/// A longer axis holds features.
constexpr size_t kMostClasses = 256;

bool sums_to_one(std::span<const float> row) {
  double sum = 0;
  for (const float value : row) sum += value;
  return sum > 0.95 && sum < 1.05;
}

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  const Shape axes = seen.axes();
  const OutputRole role = seen.facts.role;
  if (role == OutputRole::BestClass || (is_chosen && role == OutputRole::Indices)) {
    if (axes.size() >= 2 || is_chosen) answers::add_indices(seen, tally);
    return;
  }
  const bool suits =
      axes.size() >= 3 && (role == OutputRole::Unknown || role == OutputRole::ClassScores);
  if (axes.size() < 2 || !(suits || is_chosen)) return;
  // The classes come last or first. Unless the values show which, the two like extents are the
  // picture's sides, or else the shorter end holds the classes.
  const size_t first = axes.front();
  const size_t last = axes.back();
  const bool has_square_front = axes.size() > 2 && axes[0] == axes[1];
  const bool has_square_back = axes.size() > 2 && axes[axes.size() - 2] == axes.back();
  const bool is_last =
      role == OutputRole::ClassScores || has_square_front ||
      (!has_square_back && (last <= first || sums_to_one(seen.expected.first(last))));
  const size_t count = is_last ? last : first;
  if (count > kMostClasses && role == OutputRole::Unknown && !is_chosen) return;
  answers::add_scores(seen, count, is_last ? 1 : seen.expected.size() / count, tally);
  tally.at(kClassCount).add(static_cast<double>(count), 1);
}

Certainty recognize(const Tally& tally, const OutputFacts& facts) {
  if (tally(answers::kRowsASample).samples == 0) return Certainty::No;
  if (facts.role != OutputRole::Unknown || answers::are_distributions(tally))
    return Certainty::Certain;
  return answers::are_like_logits(tally, static_cast<size_t>(tally(kClassCount).value()))
             ? Certainty::Guess
             : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  Assessment assessment;
  if (tally(answers::kChanged).samples == 0) return assessment;
  answers::assess_each_class(tally, demands, "cells", assessment);
  answers::assess_scores(tally, demands, assessment);
  return assessment;
}

}  // namespace
}  // namespace masks

Task mask_task() {
  return {OutputKind::Mask, masks::add, masks::recognize, masks::assess, answers::has_one_answer};
}

}  // namespace bitpress
