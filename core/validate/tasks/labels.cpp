// Probabilities that each stand alone: one, several labels, or a mask of one class. They are judged
// by which of them cross a half.

#include <algorithm>
#include <cmath>

#include "core/validate/tasks/answers.h"

namespace bitpress {
namespace labels {
namespace {

enum List : uint8_t { kInUnitRange = answers::kListCount, kPositives, kUndecided, kIsGrid };

/// A longer last axis, or one that is a side of a picture, holds places and not labels.
constexpr size_t kMostLabels = 1024;
/// Past this logit a probability is under 5% or over 95%.
constexpr float kDecidedLogit = 3;
constexpr float kLargestLogit = 50;

float logit_of(float probability) {
  constexpr float kStep = 1.0F / 256;
  const float bounded = std::clamp(probability, 0.0F, 1.0F);
  return std::log((bounded + kStep) / (1 - bounded + kStep));
}

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  const OutputRole role = seen.facts.role;
  const Shape axes = seen.axes();
  const bool is_grid = axes.size() == 2 && seen.shape.size() > 2;
  const bool suits = role == OutputRole::Probabilities ||
                     (role == OutputRole::Unknown && (axes.size() < 2 || is_grid));
  if (!suits && !is_chosen) return;
  const auto [least, most] = std::ranges::minmax(seen.expected);
  const bool has_probabilities = least >= 0 && most <= 1;
  if (!is_chosen && std::max(-least, most) > kLargestLogit) return;
  const bool has_labels = !axes.empty() && axes.back() <= kMostLabels && axes.size() != 2;
  const size_t count = has_labels ? axes.back() : 1;

  // Class 0 stands for "no", and each label is a class of its own.
  answers::Counter counter;
  double positives = 0;
  double undecided = 0;
  for (size_t at = 0; at < seen.expected.size(); ++at) {
    const auto label = static_cast<int32_t>(1 + at % count);
    const float lead = has_probabilities ? logit_of(seen.expected[at]) : seen.expected[at];
    counter.add_original(lead > 0 ? label : 0);
    positives += lead > 0 ? 1 : 0;
    undecided += std::abs(lead) < kDecidedLogit ? 1 : 0;
    if (seen.found.empty()) continue;
    const float found = has_probabilities ? logit_of(seen.found[at]) : seen.found[at];
    counter.add_change(lead > 0 ? label : 0, found > 0 ? label : 0, lead > 0 ? 0 : label,
                       chance_of_change(lead, found - lead));
  }
  counter.move_to(tally);
  const auto size = static_cast<double>(seen.expected.size());
  tally.at(kInUnitRange).add(has_probabilities ? 1 : 0, 1);
  tally.at(kPositives).add(positives, size);
  tally.at(kUndecided).add(undecided, size);
  tally.at(kIsGrid).add(is_grid ? 1 : 0, 1);
}

bool is_mostly_decided(const Tally& tally) { return tally(kUndecided).value() < 0.25; }

/// A probability may also be a gain or a coordinate, so only labels make this reading certain.
Certainty recognize(const Tally& tally, const OutputFacts& facts) {
  const Share rows = tally(answers::kRowsASample);
  if (rows.samples == 0) return Certainty::No;
  const bool has_probabilities = tally(kInUnitRange).value() == 1;
  if (facts.is_labelled && rows.value() == 1 && has_probabilities) return Certainty::Certain;
  if (facts.role == OutputRole::Probabilities) return Certainty::Guess;
  const double positives = tally(kPositives).value();
  const bool has_both_answers = positives > 0 && positives < 1;
  const bool is_logit_mask = tally(kIsGrid).value() == 1 && tally(kInUnitRange).value() == 0;
  return (has_probabilities || is_logit_mask) && has_both_answers && is_mostly_decided(tally)
             ? Certainty::Guess
             : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  Assessment assessment;
  if (tally(answers::kChanged).samples == 0) return assessment;
  if (tally(answers::kRowsASample).value() == 1) {
    answers::assess_changes(tally, demands, assessment);
    answers::assess_rare_classes(tally, demands, assessment);
  } else {
    answers::assess_each_class(tally, demands, "answers", assessment);
  }
  answers::assess_scores(tally, demands, assessment);
  return assessment;
}

bool has_one_answer(const Tally& tally) {
  return answers::has_one_answer(tally) && is_mostly_decided(tally);
}

}  // namespace
}  // namespace labels

Task labels_task() {
  return {OutputKind::Labels, labels::add, labels::recognize, labels::assess,
          labels::has_one_answer};
}

}  // namespace bitpress
