// A detector that gives scores and box offsets apart. Its anchors are the application's, so no box
// can be decoded. Only the anchors that score near the threshold or above are judged, since nobody
// reads the offsets of the others.

#include <algorithm>
#include <cmath>

#include "core/validate/tasks/findings.h"

namespace bitpress {
namespace anchors {
namespace {

enum List : uint8_t { kNearAnchors = findings::kListCount };

/// Most of a picture is background, so few of a detector's anchors score near the threshold.
constexpr double kMostNearShare = 0.1;

class Scores {
 public:
  /// The original's values tell how both are to be read.
  Scores(const Observation& seen, size_t count) : classes_(seen.expected.size() / count) {
    const auto [least, most] = std::ranges::minmax(seen.expected);
    has_logits_ = least < 0 || most > 1;
    // A softmax has the background as its first class.
    double background = 0;
    for (size_t anchor = 0; anchor < count; ++anchor) background += of(seen.expected, anchor, 0);
    first_class_ = classes_ > 1 && background > 0.5 * static_cast<double>(count) ? 1 : 0;
  }

  float of(std::span<const float> all, size_t anchor, size_t category) const {
    const auto row = all.subspan(anchor * classes_, classes_);
    if (!has_logits_) return row[category];
    return 1 / (1 + std::exp((first_class_ > 0 ? row[0] : 0) - row[category]));
  }

  size_t best_class(std::span<const float> all, size_t anchor) const {
    const auto row = all.subspan(anchor * classes_, classes_).subspan(first_class_);
    return first_class_ + (std::ranges::max_element(row) - row.begin());
  }

 private:
  size_t classes_;
  size_t first_class_ = 0;
  bool has_logits_ = false;
};

void add(const Observation& seen, bool /*is_chosen*/, Tally& tally) {
  const OutputRole role = seen.facts.role;
  if (seen.companions.empty() || role == OutputRole::BestClass || is_sorted(role)) return;
  const Compared& offsets = seen.companions.front();
  const size_t width = offsets.shape.empty() ? 0 : offsets.shape.back();
  const size_t count = width > 0 ? offsets.expected.size() / width : 0;
  if (count == 0 || seen.expected.size() % count != 0) return;

  const Scores scores(seen, count);
  findings::Counter counter;
  double sure = 0;
  double near = 0;
  std::pair<float, float> best(-1, 0);
  for (size_t anchor = 0; anchor < count; ++anchor) {
    const size_t category = scores.best_class(seen.expected, anchor);
    const float expected = scores.of(seen.expected, anchor, category);
    sure += expected > findings::kSureScore ? 1 : 0;
    near += expected > findings::kNearScore ? 1 : 0;
    if (seen.found.empty()) continue;

    const float found = scores.of(seen.found, anchor, category);
    if (expected > best.first) best = {expected, found};
    if (expected > findings::kSureScore) counter.add(true, expected, found);
    const size_t own = scores.best_class(seen.found, anchor);
    if (const float score = scores.of(seen.found, anchor, own); score > findings::kSureScore)
      counter.add(false, score, scores.of(seen.expected, anchor, own));
    if (expected <= findings::kNearScore) continue;
    counter.add_score(expected, found);
    for (size_t at = anchor * width; at < (anchor + 1) * width; ++at) {
      counter.add_field(offsets.expected[at], offsets.found[at]);
    }
  }
  if (near == 0 && !seen.found.empty()) counter.add_score(best.first, best.second);
  counter.move_to(tally);
  tally.at(findings::kOriginals).add(sure, 1);
  tally.at(kNearAnchors).add(near, static_cast<double>(count));
}

/// With no anchor to judge, the offsets would go unseen, so both outputs are then plain values.
Certainty recognize(const Tally& tally, const OutputFacts& /*facts*/) {
  return !findings::has_one_answer(tally) && tally(kNearAnchors).value() < kMostNearShare
             ? Certainty::Certain
             : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  return findings::assess(tally, demands, "detections", "box offsets");
}

}  // namespace
}  // namespace anchors

Task anchors_task() {
  return {OutputKind::Anchors, anchors::add, anchors::recognize, anchors::assess,
          findings::has_one_answer};
}

}  // namespace bitpress
