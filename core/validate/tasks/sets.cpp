// What a sort or TOPK_V2 picks. Near ties change places, so it is judged by its members alone.

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/validate/tasks/task.h"

namespace bitpress {
namespace sets {
namespace {

enum List : uint8_t { kLost };

/// A row is found again within this share of the variance among the rows, which is 18 dB.
constexpr double kFarthestMatch = 1.0 / 64;
/// Matching takes the square of the count, so a longer list is judged by this many of its members.
constexpr size_t kMostMatchedRows = 256;

/// One list of `count` members. The fields of each lie `count` apart, or else side by side.
struct Members {
  std::span<const float> values;
  size_t count = 0;
  bool is_by_column = false;

  size_t width() const { return values.size() / count; }
  float at(size_t member, size_t field) const {
    return values[is_by_column ? field * count + member : member * width() + field];
  }
};

double lost_ids(std::span<const float> expected, std::span<const float> found) {
  std::vector<float> theirs(expected.begin(), expected.end());
  std::vector<float> ours(found.begin(), found.end());
  std::ranges::sort(theirs);
  std::ranges::sort(ours);
  std::vector<float> lost;
  std::ranges::set_difference(theirs, ours, std::back_inserter(lost));
  return static_cast<double>(lost.size());
}

std::vector<double> inverse_variances(const Members& rows) {
  std::vector<double> weights;
  for (size_t field = 0; field < rows.width(); ++field) {
    Share sums;
    for (size_t member = 0; member < rows.count; ++member) sums.add(rows.at(member, field), 1);
    const double power = sums.part_squares / sums.samples;
    weights.push_back(1 / std::max({power - sums.value() * sums.value(), 1e-4 * power, 1e-12}));
  }
  return weights;
}

void add_rows(const Members& expected, const Members& found, Tally& tally) {
  const std::vector<double> weights = inverse_variances(expected);
  const double farthest = kFarthestMatch * static_cast<double>(weights.size());
  const size_t count = std::min(expected.count, kMostMatchedRows);
  double lost = 0;
  for (size_t member = 0; member < count; ++member) {
    bool is_found = false;
    for (size_t other = 0; other < found.count && !is_found; ++other) {
      double distance = 0;
      for (size_t field = 0; field < weights.size() && distance <= farthest; ++field) {
        distance +=
            weights[field] * std::pow(expected.at(member, field) - found.at(other, field), 2);
      }
      is_found = distance <= farthest;
    }
    lost += is_found ? 0 : 1;
  }
  tally.at(kLost).add(lost, static_cast<double>(count));
}

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  const OutputRole role = seen.facts.role;
  const bool is_picked = role == OutputRole::SortedIds || role == OutputRole::SortedRows;
  if (seen.found.empty() || !(is_picked || is_chosen)) return;
  const Shape axes = seen.axes();
  const bool has_ids = role == OutputRole::SortedIds || role == OutputRole::Indices;
  const size_t size = seen.expected.size();
  const size_t first = axes.empty() ? 1 : axes.front();
  const size_t sorted = is_picked ? seen.facts.detail : first;
  const size_t count = sorted > 0 && size % sorted == 0 ? sorted : size;
  if (!has_ids) {
    const bool is_by_column = first != count;
    return add_rows({seen.expected, count, is_by_column}, {seen.found, count, is_by_column}, tally);
  }
  // Each row of a batch has its own list.
  const size_t length = first == count ? size : count;
  double lost = 0;
  for (size_t start = 0; start < size; start += length) {
    lost += lost_ids(seen.expected.subspan(start, length), seen.found.subspan(start, length));
  }
  tally.at(kLost).add(lost, static_cast<double>(size));
}

Certainty recognize(const Tally& /*tally*/, const OutputFacts& facts) {
  return facts.role == OutputRole::SortedIds || facts.role == OutputRole::SortedRows
             ? Certainty::Certain
             : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  const Share lost = tally(kLost);
  if (lost.samples == 0) return {};
  const double limit = demands.limits.lost_items;
  Assessment assessment{
      {demands.count(lost, limit, Counting::Alone)
           .saying(concat(percent_text(1 - lost.value()), " the same members"),
                   demands.least_kept(limit), concat("Picks ", kept_text(lost, "items")))},
      1 - lost.value()};
  if (demands.fidelity)
    assessment.criteria.push_back(snr_criterion(*demands.fidelity, demands.limits.class_snr_db));
  return assessment;
}

}  // namespace
}  // namespace sets

Task set_task() { return {OutputKind::Set, sets::add, sets::recognize, sets::assess}; }

}  // namespace bitpress
