// Class scores, and the best class that ARG_MAX picks from them: judged by changed answers.

#include <algorithm>

#include "core/validate/tasks/answers.h"

namespace bitpress {
namespace classes {
namespace {

/// Each has a share for every class: the sum of its scores, and that of their squares.
enum List : uint8_t { kScoreSums = answers::kListCount, kScoreSquares, kWidth };

/// From this width on, a row might as well be an embedding.
constexpr size_t kWideRow = 32;
constexpr size_t kMostColumns = 4096;
/// Each class of a classifier comes and goes with the input, so its variance is at least this share
/// of that among the classes' means. An embedding's features keep their places.
constexpr double kLeastVariation = 0.6;
constexpr double kVariationOfOneAnswer = 0.01;
constexpr double kSureConfidence = 0.9;

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  const Shape axes = seen.axes();
  const OutputRole role = seen.facts.role;
  if (role == OutputRole::BestClass || (is_chosen && role == OutputRole::Indices)) {
    if (axes.size() < 2 || is_chosen) answers::add_indices(seen, tally);
    return;
  }
  const bool suits = role == OutputRole::TokenScores ||
                     (axes.size() < 3 && role != OutputRole::Indices && !is_sorted(role));
  if (axes.empty() || !(suits || is_chosen)) return;
  const size_t width = axes.back();
  answers::add_scores(seen, width, 1, tally);
  tally.at(kWidth).add(static_cast<double>(width), 1);
  if (axes.size() > 1 || width > kMostColumns) return;
  for (size_t index = width; index-- > 0;) {
    const double score = seen.expected[index];
    tally.at(kScoreSums, index).add(score, 1);
    tally.at(kScoreSquares, index).add(score * score, 1);
  }
}

/// Whether the scores vary with the samples by less than this share of the variance among their
/// means.
bool varies_less_than(double share, const Tally& tally) {
  Share means;
  double variances = 0;
  for (size_t index = 0; index < tally.list(kScoreSums).size(); ++index) {
    const double mean = tally(kScoreSums, index).value();
    means.add(mean, 1);
    variances += tally(kScoreSquares, index).value() - mean * mean;
  }
  return variances < share * (means.part_squares - means.part * means.value());
}

bool has_one_row(const Tally& tally) { return tally(answers::kRowsASample).value() == 1; }

Certainty recognize(const Tally& tally, const OutputFacts& facts) {
  if (tally(answers::kRowsASample).samples == 0) return Certainty::No;
  const auto width = static_cast<size_t>(tally(kWidth).value());
  if (facts.role == OutputRole::BestClass || facts.role == OutputRole::ClassScores ||
      answers::are_distributions(tally)) {
    return Certainty::Certain;
  }
  // Several labels may hold at once behind a LOGISTIC, whatever the samples' one label says.
  if (facts.role == OutputRole::Probabilities)
    return facts.is_labelled ? Certainty::Guess : Certainty::No;
  if (facts.is_labelled) return Certainty::Certain;
  if (facts.role == OutputRole::TokenScores)
    return has_one_row(tally) ? Certainty::Guess : Certainty::Certain;
  const bool has_fixed_profile = width >= kWideRow && varies_less_than(kLeastVariation, tally);
  return answers::are_like_logits(tally, width) && !has_fixed_profile ? Certainty::Guess
                                                                      : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  Assessment assessment;
  if (tally(answers::kChanged).samples == 0) return assessment;
  // The next tokens of a text are often near ties, so their probabilities say more.
  if (demands.facts.role == OutputRole::TokenScores && !has_one_row(tally) && !demands.most_loss) {
    assessment.agreement = 1 - tally(answers::kChanged).value();
  } else {
    answers::assess_changes(tally, demands, assessment);
    answers::assess_rare_classes(tally, demands, assessment);
  }
  answers::assess_scores(tally, demands, assessment);
  return assessment;
}

/// A model that cannot tell the samples apart gives each the same unsure scores, though the best
/// of them may change by chance.
bool has_one_answer(const Tally& tally) {
  return answers::has_one_answer(tally) || (tally(answers::kConfidence).value() < kSureConfidence &&
                                            varies_less_than(kVariationOfOneAnswer, tally));
}

}  // namespace
}  // namespace classes

Task classes_task() {
  return {OutputKind::Classes, classes::add, classes::recognize, classes::assess,
          classes::has_one_answer};
}

}  // namespace bitpress
