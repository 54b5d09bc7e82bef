#include "core/validate/tasks/answers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.h"

namespace bitpress::answers {
namespace {

/// Longer lists are vocabularies, in which no one class matters.
constexpr int32_t kMostListedClasses = 4096;
/// One code of an 8-bit softmax. Added to both sides, it keeps a rounded zero from being infinite.
constexpr double kProbabilityStep = 1.0 / 256;
/// Logits that deviate this much from zero would stand for odds that no training gives.
constexpr double kLargestLogitDeviation = 15;
/// A class with this share of the rows would hide the loss of all the others.
constexpr double kBackgroundShare = 0.8;
/// A class that is rarer than this is judged together with the other rare ones.
constexpr double kFewestRowsOfClass = 20;
constexpr double kFewestSamplesOfClass = 3;

using Row = std::span<const float>;

size_t best_index(Row scores) { return std::ranges::max_element(scores) - scores.begin(); }

size_t rival_index(Row scores, size_t best) {
  size_t rival = best == 0 ? 1 : 0;
  for (size_t index = 0; index < scores.size(); ++index) {
    if (index != best && scores[index] > scores[rival]) rival = index;
  }
  return rival;
}

bool is_distribution(Row row) {
  return std::ranges::min(row) >= 0 &&
         std::abs(std::ranges::fold_left(row, 0.0, std::plus()) - 1) < 0.05;
}

/// The logarithm of a softmax's denominator.
double log_partition(Row logits) {
  const float top = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - top);
  return top + std::log(sum);
}

double divergence_of_logits(Row expected, Row found, double partition) {
  double sum = log_partition(found) - partition;
  for (size_t index = 0; index < expected.size(); ++index) {
    sum += double{std::exp(static_cast<float>(expected[index] - partition))} *
           (expected[index] - found[index]);
  }
  return std::max(sum, 0.0);
}

double divergence_of_distributions(Row expected, Row found) {
  double sum = 0;
  for (size_t index = 0; index < expected.size(); ++index) {
    const double p = expected[index] + kProbabilityStep;
    const double q = std::max(found[index], 0.0F) + kProbabilityStep;
    sum += p * std::log(p / q) - p + q;
  }
  return sum;
}

double lead_of(Row row, size_t best, size_t rival, bool has_probabilities) {
  if (!has_probabilities) return double{row[best]} - row[rival];
  return std::log((std::max(row[best], 0.0F) + kProbabilityStep) /
                  (std::max(row[rival], 0.0F) + kProbabilityStep));
}

Row row_at(Row all, size_t number, size_t classes, size_t stride, std::vector<float>& gathered) {
  if (stride == 1) return all.subspan(number * classes, classes);
  gathered.resize(classes);
  const size_t first = number / stride * stride * classes + number % stride;
  for (size_t index = 0; index < classes; ++index) gathered[index] = all[first + index * stride];
  return gathered;
}

int32_t index_of(float value) { return static_cast<int32_t>(std::clamp(value, -1e9F, 1e9F)); }

/// `answers` holds the indices that the model gives for these scores, if it gives any.
void add_rows(const Compared& scores, size_t classes, size_t stride, const Compared* answers,
              Tally& tally) {
  const size_t count = scores.expected.size() / classes;
  Counter counter;
  std::array<std::vector<float>, 2> gathered;
  double distributions = 0;
  double confidence = 0;
  double large_rows = 0;
  double divergence = 0;
  for (size_t number = 0; number < count; ++number) {
    const Row row = row_at(scores.expected, number, classes, stride, gathered[0]);
    const size_t best = best_index(row);
    const bool has_probabilities = is_distribution(row);
    const double partition = has_probabilities ? 0 : log_partition(row);
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    distributions += has_probabilities ? 1 : 0;
    confidence += has_probabilities ? row[best] : std::exp(row[best] - partition);
    large_rows +=
        std::sqrt(squares / static_cast<double>(classes)) > kLargestLogitDeviation ? 1 : 0;
    const int32_t expected =
        answers ? index_of(answers->expected[number]) : static_cast<int32_t>(best);
    counter.add_original(expected);
    if (scores.found.empty()) continue;

    const Row found = row_at(scores.found, number, classes, stride, gathered[1]);
    const size_t rival = rival_index(found, best);
    const double lead = lead_of(row, best, rival_index(row, best), has_probabilities);
    counter.add_change(
        expected,
        answers ? index_of(answers->found[number]) : static_cast<int32_t>(best_index(found)),
        static_cast<int32_t>(rival),
        chance_of_change(lead, lead_of(found, best, rival, has_probabilities) - lead));
    divergence += has_probabilities ? divergence_of_distributions(row, found)
                                    : divergence_of_logits(row, found, partition);
  }
  const auto rows = static_cast<double>(count);
  counter.move_to(tally);
  tally.at(kDistributions).add(distributions, rows);
  tally.at(kConfidence).add(confidence, rows);
  tally.at(kLargeRows).add(large_rows, rows);
  // Nobody sees the scores behind an index, and they may be in any unit.
  if (!scores.found.empty() && !answers) tally.at(kDivergence).add(divergence, rows);
}

size_t commonest_class(const Tally& tally) {
  const std::span<const Share> wins = tally.list(kWins);
  return std::ranges::max_element(wins, {}, &Share::part) - wins.begin();
}

struct Group {
  std::string name;
  Share changed;
  Share likely;

  void include(const Tally& tally, size_t index) {
    changed += tally(kChangedOfClass, index);
    likely += tally(kLikelyOfClass, index);
  }
};

Group all_but_commonest(const Tally& tally) {
  Group group{"outside the commonest class"};
  const size_t commonest = commonest_class(tally);
  for (size_t index = 0; index < tally.list(kChangedOfClass).size(); ++index) {
    if (index != commonest) group.include(tally, index);
  }
  return group;
}

Criterion overlap_criterion(const Group& group, const Demands& demands, Counting counting,
                            std::string_view things) {
  const double limit = demands.limits.class_mismatch;
  const std::string overlap = percent_text(1 - group.changed.value());
  return demands.count(group.changed, limit, counting)
      .saying(concat(overlap, " overlap ", group.name), demands.least_kept(limit),
              concat("Agrees with the original on ", overlap, " of the ", things, " ", group.name));
}

}  // namespace

Counter::Counts& Counter::of_class(int32_t index) {
  if (index < 0 || index >= kMostListedClasses) return unlisted_;
  if (index >= classes_.size()) classes_.resize(index + 1);
  return classes_[index];
}

void Counter::add_original(int32_t expected) {
  all_.wins += 1;
  of_class(expected).wins += 1;
  answer_sum_ += expected;
  answer_squares_ += static_cast<double>(expected) * expected;
}

void Counter::add_change(int32_t expected, int32_t found, int32_t rival, double chance) {
  const auto count = [&](Counts& counts) {
    counts.rows += 1;
    counts.changed += found != expected ? 1 : 0;
  };
  count(all_);
  count(of_class(expected));
  if (found != expected) count(of_class(found));
  all_.likely += chance;
  if (!(chance > 0)) return;
  of_class(expected).likely += chance;
  of_class(rival).likely += chance;
}

void Counter::move_to(Tally& tally) const {
  tally.at(kRowsASample).add(all_.wins, 1);
  tally.at(kAnswerSums).add(answer_sum_, all_.wins);
  tally.at(kAnswerSquares).add(answer_squares_, all_.wins);
  const bool knows_margins = !std::isnan(all_.likely);
  if (all_.rows > 0) tally.at(kChanged).add(all_.changed, all_.rows);
  if (all_.rows > 0 && knows_margins) tally.at(kLikelyChanged).add(all_.likely, all_.rows);
  for (size_t index = 0; index < classes_.size(); ++index) {
    const Counts& counts = classes_[index];
    if (counts.wins > 0) tally.at(kWins, index).add(counts.wins, all_.wins);
    if (counts.rows > 0) tally.at(kChangedOfClass, index).add(counts.changed, counts.rows);
    if (counts.rows + counts.likely > 0)
      tally.at(kLikelyOfClass, index).add(counts.likely, counts.rows);
  }
}

void add_scores(const Compared& scores, size_t classes, size_t stride, Tally& tally) {
  add_rows(scores, classes, stride, nullptr, tally);
}

void add_indices(const Observation& seen, Tally& tally) {
  if (seen.facts.role == OutputRole::BestClass && !seen.companions.empty()) {
    const Compared& scores = seen.companions.front();
    const auto axis = static_cast<size_t>(seen.facts.detail);
    const size_t classes = axis < scores.shape.size() ? scores.shape[axis] : 0;
    if (classes > 1 && scores.expected.size() == classes * seen.expected.size()) {
      const Shape behind(scores.shape.begin() + seen.facts.detail + 1, scores.shape.end());
      return add_rows(scores, classes, element_count(behind), &seen, tally);
    }
  }
  Counter counter;
  for (size_t at = 0; at < seen.expected.size(); ++at) {
    counter.add_original(index_of(seen.expected[at]));
    if (seen.found.empty()) continue;
    counter.add_change(index_of(seen.expected[at]), index_of(seen.found[at]), 0, NAN);
  }
  counter.move_to(tally);
}

bool are_like_logits(const Tally& tally, size_t classes) {
  return classes > 1 && tally(kConfidence).value() >= 0.3 + 0.9 / static_cast<double>(classes) &&
         tally(kLargeRows).value() < 0.25 && !has_one_answer(tally);
}

bool has_one_answer(const Tally& tally) {
  const double mean = tally(kAnswerSums).value();
  return tally(kAnswerSums).whole > 0 && tally(kAnswerSquares).value() == mean * mean;
}

void assess_changes(const Tally& tally, const Demands& demands, Assessment& assessment) {
  const double limit = demands.limits.changed_answers;
  const Share changed = tally(kChanged);
  assessment.agreement = 1 - changed.value();
  assessment.criteria.push_back(
      demands.count(changed, limit, has_margins(tally) ? Counting::BesideMargins : Counting::Alone)
          .saying(concat(percent_text(1 - changed.value()), " the same answer"),
                  demands.least_kept(limit), concat("Gives ", kept_text(changed, "answers"))));
  if (!has_margins(tally)) return;
  const Share likely = tally(kLikelyChanged);
  assessment.criteria.push_back(
      demands.margins(likely, limit)
          .saying(concat(percent_text(1 - likely.value()), " by the scores' margins"),
                  demands.least_kept(limit),
                  concat("Moves the scores enough to change ", percent_text(likely.value()),
                         " of the answers")));
}

void assess_rare_classes(const Tally& tally, const Demands& demands, Assessment& assessment) {
  if (tally(kWins, commonest_class(tally)).part < kBackgroundShare * tally(kRowsASample).part)
    return;
  const Group rare = all_but_commonest(tally);
  if (rare.changed.whole == 0) return;
  // The caller's bound is on all answers, of which these are a small part.
  assessment.criteria.push_back(
      overlap_criterion(rare, {demands.limits}, Counting::BesideMargins, "answers"));
}

void assess_each_class(const Tally& tally, const Demands& demands, std::string_view things,
                       Assessment& assessment) {
  const Group foreground = all_but_commonest(tally);
  std::vector<Group> groups{foreground, {"of the rarest classes"}};
  for (size_t index = 0; index < tally.list(kChangedOfClass).size(); ++index) {
    const Share rows = tally(kChangedOfClass, index);
    const bool is_common =
        rows.whole >= kFewestRowsOfClass && rows.samples >= kFewestSamplesOfClass;
    if (is_common) groups.push_back({concat("of class ", index)});
    (is_common ? groups.back() : groups[1]).include(tally, index);
  }
  if (groups[1].changed.whole < kFewestRowsOfClass) groups.erase(groups.begin() + 1);
  const Group& worst = *std::ranges::max_element(
      groups, {}, [](const Group& group) { return group.changed.value(); });
  assessment.agreement = 1 - worst.changed.value();
  assessment.criteria.push_back(overlap_criterion(
      worst, demands, has_margins(tally) ? Counting::BesideMargins : Counting::Alone, things));
  if (!has_margins(tally) || foreground.likely.whole == 0) return;
  const double limit = demands.limits.class_mismatch;
  const double likely = std::min(foreground.likely.value(), 1.0);
  assessment.criteria.push_back(
      demands.margins(foreground.likely, limit)
          .saying(concat(percent_text(1 - likely), " by the scores' margins"),
                  demands.least_kept(limit),
                  concat("Moves the scores enough to change ", percent_text(likely), " of the ",
                         things, " ", foreground.name)));
}

void assess_scores(const Tally& tally, const Demands& demands, Assessment& assessment) {
  if (tally(kDivergence).samples > 0) {
    assessment.divergence = tally(kDivergence).value();
    assessment.criteria.push_back(
        divergence_criterion(tally(kDivergence), demands.limits.divergence));
  }
  // Scores that lie close together can be all noise at a small divergence.
  if (has_margins(tally) && demands.fidelity) {
    assessment.criteria.push_back(snr_criterion(*demands.fidelity, demands.limits.class_snr_db));
  }
}

}  // namespace bitpress::answers
