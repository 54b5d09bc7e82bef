// A detector's boxes: judged by those that the other model finds again, with the same class and in
// the same place.

#include <algorithm>

#include "core/base/text.h"
#include "core/validate/tasks/boxes.h"
#include "core/validate/tasks/findings.h"

namespace bitpress {
namespace detections {
namespace {

enum List : uint8_t { kReadable = findings::kListCount, kMismatch };

/// The usual bound on the intersection over union of two boxes of one object.
constexpr double kMatchingOverlap = 0.5;
/// Boxes are read down to this score, so that a lost one still tells how far its score fell.
constexpr float kFaintScore = 0.05F;

struct Match {
  float score = 0;  ///< The best among the boxes of that object.
  double overlap = 0;
  const FoundBox* nearest = nullptr;
};

/// `others` still has its repeats: which of two like boxes survives is a near tie.
Match match_of(const FoundBox& box, const std::vector<FoundBox>& others) {
  Match match;
  for (const FoundBox& other : others) {
    const double overlap = other.category == box.category ? overlap_of(box, other) : 0;
    if (overlap <= kMatchingOverlap) continue;
    match.score = std::max(match.score, other.score);
    if (overlap > match.overlap) match = {match.score, overlap, &other};
  }
  return match;
}

void compare(const std::vector<FoundBox>& expected, const std::vector<FoundBox>& found,
             Tally& tally) {
  findings::Counter counter;
  Share mismatch;
  for (const FoundBox& box : without_repeats(expected)) {
    const bool is_near = box.score > findings::kNearScore;
    if (!is_near && box.corners != expected.front().corners) continue;
    const Match match = match_of(box, found);
    // A box that is lost counts as such, and its whole score would outweigh all the others' errors.
    if (match.nearest || !is_near)
      counter.add_score(box.score, match.nearest ? match.score : found.front().score);
    if (box.score > findings::kSureScore) {
      counter.add(true, box.score, match.score,
                  chance_of_change(1 - kMatchingOverlap, match.nearest ? 1 - match.overlap : 0));
    }
    if (!match.nearest || !is_near) continue;
    mismatch.add(1 - match.overlap, 1);
    for (size_t at = 0; at < box.extras.size(); ++at) {
      counter.add_field(box.extras[at], match.nearest->extras[at]);
    }
  }
  for (const FoundBox& box : without_repeats(found)) {
    if (box.score > findings::kSureScore)
      counter.add(false, box.score, match_of(box, expected).score);
  }
  counter.move_to(tally);
  if (mismatch.samples > 0) tally.at(kMismatch).add(mismatch.part, mismatch.whole);
}

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  const OutputRole role = seen.facts.role;
  const bool suits =
      role == OutputRole::Unknown || role == OutputRole::SortedRows || role == OutputRole::BoxList;
  if (!suits && !is_chosen) return;
  const std::optional<BoxLayout> layout = BoxLayout::of(seen);
  tally.at(kReadable).add(layout ? 1 : 0, 1);
  if (!layout) return;
  const std::vector<FoundBox> expected = layout->read(seen, false, kFaintScore);
  const auto is_sure = [](const FoundBox& box) { return box.score > findings::kSureScore; };
  tally.at(findings::kOriginals)
      .add(static_cast<double>(std::ranges::count_if(expected, is_sure)), 1);
  if (!seen.found.empty()) compare(expected, layout->read(seen, true, kFaintScore), tally);
}

/// A table of small numbers could pass for a detector's by chance, but not with objects in it.
Certainty recognize(const Tally& tally, const OutputFacts& facts) {
  if (tally(kReadable).value() < 0.9) return Certainty::No;
  return is_sorted(facts.role) || !findings::has_one_answer(tally) ? Certainty::Certain
                                                                   : Certainty::Guess;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  Assessment assessment = findings::assess(tally, demands, "boxes", "further fields");
  const Share mismatch = tally(kMismatch);
  if (mismatch.samples == 0) return assessment;
  const double most = demands.limits.box_mismatch;
  const std::string overlap = percent_text(1 - mismatch.value());
  assessment.criteria.push_back(
      by_measure(2 * room_db(mismatch.value(), most), mismatch.error_db())
          .saying(concat("boxes that overlap by ", overlap),
                  concat("under ", percent_text(1 - most)),
                  concat("Draws boxes that overlap the original's by ", overlap)));
  return assessment;
}

}  // namespace
}  // namespace detections

double box_errors(const Tally& tally) {
  return tally(findings::kLost).part + tally(findings::kAdded).part +
         tally(detections::kMismatch).part;
}

std::vector<CountedBox> counted_boxes(const BoxLayout& layout, const Observation& seen,
                                      bool is_result) {
  const std::vector<FoundBox> others = layout.read(seen, !is_result, detections::kFaintScore);
  std::vector<CountedBox> counted;
  for (FoundBox& box : without_repeats(layout.read(seen, is_result, findings::kNearScore))) {
    const float other_score = detections::match_of(box, others).score;
    if (box.score > findings::kNearScore && std::max(box.score, other_score) > findings::kSureScore)
      counted.push_back({std::move(box), other_score > findings::kNearScore});
  }
  return counted;
}

Task detections_task() {
  return {OutputKind::Detections, detections::add, detections::recognize, detections::assess,
          findings::has_one_answer};
}

}  // namespace bitpress
