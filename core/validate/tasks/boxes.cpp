#include "core/validate/tasks/boxes.h"

#include <algorithm>
#include <cmath>

namespace bitpress {
namespace {

constexpr size_t kScoreField = 4;
/// Fewer rows are a regression's, unless a sort chose them.
constexpr size_t kFewestAnchors = 32;
/// Most anchors lie on the background, so their scores are low on average.
constexpr double kLargestMeanScore = 0.25;
/// Class scores sum to about one a box at most. Keypoints between 0 and 1 sum to far more.
constexpr double kLargestScoreSum = 2;
/// Rounding lets a score or a side stray this far past its bound.
constexpr float kStray = 0.01F;
constexpr double kRepeatOverlap = 0.45;
/// A ruined result may be sure of every anchor, and matching takes the square of the count.
constexpr size_t kMostBoxes = 300;

struct FieldFacts {
  bool is_unit = true;
  bool is_whole = true;
  double mean = 0;
};

}  // namespace

double overlap_of(const FoundBox& a, const FoundBox& b) {
  double shared = 1;
  std::array<double, 2> areas{1, 1};
  for (const size_t axis : {0, 1}) {
    shared *= std::max(std::min(a.corners[axis + 2], b.corners[axis + 2]) -
                           std::max(a.corners[axis], b.corners[axis]),
                       0.0F);
    areas[0] *= a.corners[axis + 2] - a.corners[axis];
    areas[1] *= b.corners[axis + 2] - b.corners[axis];
  }
  if (shared > 0) return shared / (areas[0] + areas[1] - shared);
  return a.corners == b.corners ? 1 : 0;
}

std::optional<BoxLayout> BoxLayout::of(const Observation& seen) {
  BoxLayout layout;
  if (seen.facts.role == OutputRole::BoxList) {
    layout.width_ = 4;
    layout.count_ = seen.expected.size() / 4;
    const auto has_one_a_box = [&](const Compared& one) {
      return one.expected.size() == layout.count_;
    };
    const bool is_whole =
        seen.companions.size() == 2 && std::ranges::all_of(seen.companions, has_one_a_box);
    return is_whole ? std::optional(layout) : std::nullopt;
  }
  const Shape axes = seen.axes();
  if (axes.size() != 2) return std::nullopt;
  const bool is_chosen_by_sort = seen.facts.role == OutputRole::SortedRows;
  layout.is_by_column_ = is_chosen_by_sort ? axes[0] != seen.facts.detail : axes[0] < axes[1];
  layout.count_ = axes[layout.is_by_column_ ? 1 : 0];
  layout.width_ = axes[layout.is_by_column_ ? 0 : 1];
  if (layout.width_ <= kScoreField || (layout.count_ < kFewestAnchors && !is_chosen_by_sort))
    return std::nullopt;
  return layout.read_fields(seen.expected, is_chosen_by_sort) ? std::optional(layout)
                                                              : std::nullopt;
}

bool BoxLayout::read_fields(std::span<const float> all, bool is_chosen_by_sort) {
  const auto facts_of = [&](size_t field) {
    FieldFacts facts;
    for (size_t box = 0; box < count_; ++box) {
      const float value = at(all, box, field);
      facts.is_unit &= value >= -kStray && value <= 1 + kStray;
      facts.is_whole &= value >= 0 && value == std::round(value);
      facts.mean += value / static_cast<double>(count_);
    }
    return facts;
  };
  const FieldFacts score = facts_of(kScoreField);
  if (!score.is_unit || (score.mean > kLargestMeanScore && !is_chosen_by_sort)) return false;
  size_t upright = 0;
  size_t sized = 0;
  for (size_t box = 0; box < count_; ++box) {
    const bool has_sides = at(all, box, 2) >= at(all, box, 0) && at(all, box, 3) >= at(all, box, 1);
    upright += has_sides ? 1 : 0;
    sized += at(all, box, 2) >= 0 && at(all, box, 3) >= 0 ? 1 : 0;
  }
  has_corners_ = upright >= count_ - count_ / 20;
  if (!has_corners_ && sized < count_) return false;

  has_class_index_ = width_ > 5 && facts_of(5).is_whole && has_corners_;
  if (has_class_index_) {
    scores_end_ = 6;
    return true;
  }
  double class_sum = 0;
  for (; scores_end_ < width_; ++scores_end_) {
    const FieldFacts facts = facts_of(scores_end_);
    if (!facts.is_unit) break;
    class_sum += facts.mean;
  }
  if (class_sum > kLargestScoreSum) scores_end_ = 5;
  // Class scores that hold only if there is an object stay high on the background too.
  has_objectness_ = scores_end_ > 5 && class_sum > kLargestMeanScore + 10 * score.mean;
  // In a table of probabilities, the first four columns are no larger than the rest.
  return facts_of(2).mean + facts_of(3).mean > 4 * score.mean || is_chosen_by_sort;
}

std::pair<float, int32_t> BoxLayout::score_of(std::span<const float> all, size_t box) const {
  const float first = at(all, box, kScoreField);
  if (has_class_index_)
    return {first, static_cast<int32_t>(std::clamp(std::round(at(all, box, 5)), -1e9F, 1e9F))};
  const size_t first_class = has_objectness_ ? 5 : kScoreField;
  size_t best = first_class;
  for (size_t field = best + 1; field < scores_end_; ++field) {
    if (at(all, box, field) > at(all, box, best)) best = field;
  }
  return {at(all, box, best) * (has_objectness_ ? first : 1),
          static_cast<int32_t>(best - first_class)};
}

std::vector<FoundBox> BoxLayout::read(const Observation& seen, bool is_result, float least) const {
  const auto values_of = [&](const Compared& one) { return is_result ? one.found : one.expected; };
  const std::span<const float> all = values_of(seen);
  struct Ranked {
    float score = 0;
    int32_t category = 0;
    size_t box = 0;
  };
  std::vector<Ranked> ranked;
  for (size_t box = 0; box < count_; ++box) {
    if (seen.facts.role == OutputRole::BoxList) {
      const float category = std::clamp(values_of(seen.companions[0])[box], -1e9F, 1e9F);
      ranked.push_back(
          {values_of(seen.companions[1])[box], static_cast<int32_t>(std::round(category)), box});
    } else {
      const auto [score, category] = score_of(all, box);
      ranked.push_back({score, category, box});
    }
  }
  const auto end = ranked.begin() + static_cast<ptrdiff_t>(std::min(ranked.size(), kMostBoxes));
  std::partial_sort(ranked.begin(), end, ranked.end(), [](const Ranked& a, const Ranked& b) {
    return a.score != b.score ? a.score > b.score : a.box < b.box;
  });
  std::vector<FoundBox> boxes;
  for (const auto& [score, category, box] : std::span(ranked.begin(), end)) {
    if (score <= least && !boxes.empty()) break;
    FoundBox& found = boxes.emplace_back(FoundBox{.score = score, .category = category});
    for (const size_t axis : {0, 1}) {
      const float first = at(all, box, axis);
      const float second = at(all, box, axis + 2);
      found.corners[axis] = has_corners_ ? first : first - second / 2;
      found.corners[axis + 2] = has_corners_ ? second : first + second / 2;
    }
    for (size_t field = scores_end_; field < width_; ++field)
      found.extras.push_back(at(all, box, field));
  }
  return boxes;
}

std::vector<FoundBox> without_repeats(std::vector<FoundBox> best_first) {
  std::vector<FoundBox> kept;
  for (FoundBox& box : best_first) {
    const auto covers = [&](const FoundBox& other) {
      return other.category == box.category && overlap_of(box, other) > kRepeatOverlap;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(std::move(box));
  }
  return kept;
}

}  // namespace bitpress
