// Scores that only put things in order, such as a recommender's or a reranker's: judged by the
// pairs that change places.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/base/text.h"
#include "core/validate/tasks/task.h"

namespace bitpress {
namespace rankings {
namespace {

enum List : uint8_t { kRows, kSwapped, kLoneScores };

/// Users see the head of a list.
constexpr size_t kHead = 10;

std::vector<size_t> head_of(std::span<const float> scores) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + static_cast<ptrdiff_t>(std::min(kHead, order.size()));
  std::partial_sort(order.begin(), end, order.end(), [&](size_t a, size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  order.erase(end, order.end());
  return order;
}

/// Among all that either model puts at the head. A tie that the original lacks counts a half.
void add_row(std::span<const float> expected, std::span<const float> found, Share& swapped) {
  std::vector<size_t> items = head_of(expected);
  for (const size_t item : head_of(found)) {
    if (!std::ranges::contains(items, item)) items.push_back(item);
  }
  for (const size_t a : items) {
    for (const size_t b : items) {
      if (expected[a] > expected[b])
        swapped.add(found[a] < found[b] ? 1 : found[a] == found[b] ? 0.5 : 0, 1);
    }
  }
}

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  const Shape axes = seen.axes();
  if (!is_chosen && (seen.facts.role != OutputRole::TokenScores || axes.size() != 1)) return;
  tally.at(kRows).add(1, 1);
  if (seen.found.empty()) return;
  if (axes.empty()) return tally.at(kLoneScores).add(seen.expected[0], seen.found[0]);
  const size_t width = axes.back();
  Share swapped;
  for (size_t first = 0; first < seen.expected.size(); first += width) {
    add_row(seen.expected.subspan(first, width), seen.found.subspan(first, width), swapped);
  }
  tally.at(kSwapped).add(swapped.part, swapped.whole);
}

/// One row with a score for each entry of the model's own table ranks those entries.
Certainty recognize(const Tally& tally, const OutputFacts& /*facts*/) {
  return tally(kRows).samples > 0 ? Certainty::Guess : Certainty::No;
}

/// With one score a sample, the order is that of the samples. For normal scores with correlation r,
/// a share acos(r) / pi of the pairs is swapped.
double swapped_among_samples(const Share& scores) {
  const auto covariance = [&](double products, double a, double b) {
    return products - a * b / scores.samples;
  };
  const double expected = covariance(scores.part_squares, scores.part, scores.part);
  const double found = covariance(scores.whole_squares, scores.whole, scores.whole);
  if (expected <= 0) return 0;
  const double both = covariance(scores.products, scores.part, scores.whole);
  const double correlation = found > 0 ? both / std::sqrt(expected * found) : 0;
  return std::acos(std::clamp(correlation, -1.0, 1.0)) / std::numbers::pi;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  const bool is_lone = tally(kLoneScores).samples > 0;
  if (!is_lone && tally(kSwapped).samples == 0) return {};
  const double limit = demands.limits.changed_answers;
  const double swapped =
      is_lone ? swapped_among_samples(tally(kLoneScores)) : tally(kSwapped).value();
  Criterion criterion = is_lone
                            ? by_measure(2 * room_db(swapped, demands.most_loss.value_or(limit)))
                            : demands.count(tally(kSwapped), limit, Counting::Alone);
  criterion.is_accuracy = true;
  const std::string kept = percent_text(1 - swapped);
  return {{std::move(criterion).saying(concat(kept, " of pairs in the same order"),
                                       demands.least_kept(limit),
                                       concat("Ranks ", kept, " of pairs as the original does"))},
          1 - swapped};
}

}  // namespace
}  // namespace rankings

Task ranking_task() {
  return {OutputKind::Ranking, rankings::add, rankings::recognize, rankings::assess};
}

}  // namespace bitpress
