#include "core/validate/tasks/findings.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace bitpress::findings {

void Counter::add(bool is_originals, float score, float other_score, double chance) {
  (is_originals ? lost_ : added_).add(other_score > kNearScore ? 0 : 1, 1);
  if (!is_originals) return;
  likely_.add(std::max(chance, chance_of_change(score - kNearScore, other_score - score)), 1);
}

void Counter::add_score(float expected, float found) {
  score_noise_.add(std::pow(double{expected} - found, 2), 1);
}

void Counter::add_field(float expected, float found) {
  field_noise_.add(std::pow(double{expected} - found, 2), double{expected} * expected);
}

void Counter::move_to(Tally& tally) const {
  const auto add = [&](List list, const Share& share) {
    if (share.samples > 0) tally.at(list).add(share.part, share.whole);
  };
  add(kLost, lost_);
  add(kAdded, added_);
  add(kLikelyLost, likely_);
  add(kScoreNoise, score_noise_);
  add(kFieldNoise, field_noise_);
}

Assessment assess(const Tally& tally, const Demands& demands, std::string_view things,
                  std::string_view fields) {
  const Share scores = tally(kScoreNoise);
  if (scores.samples + tally(kLost).samples + tally(kAdded).samples == 0) return {};
  const Limits& limits = demands.limits;
  const Share lost = tally(kLost);
  const Share added = tally(kAdded);
  const Share likely = tally(kLikelyLost);
  const std::string least = demands.least_kept(limits.lost_items);
  Assessment assessment{.agreement = 1 - std::max(lost.value(), added.value())};
  std::vector<Criterion>& criteria = assessment.criteria;
  criteria.push_back(demands.count(lost, limits.lost_items, Counting::BesideMargins)
                         .saying(concat(percent_text(1 - lost.value()), " recall"), least,
                                 lost.whole > 0 ? concat("Finds ", kept_text(lost, things))
                                                : concat("The original finds no ", things)));
  criteria.push_back(
      demands.count(added, limits.lost_items, Counting::BesideMargins)
          .saying(concat(percent_text(1 - added.value()), " precision"), least,
                  concat("Finds ", std::llround(added.part), " ", things,
                         " that the original does not, among ", std::llround(added.whole))));
  criteria.push_back(
      demands.margins(likely, limits.lost_items)
          .saying(concat(percent_text(1 - likely.value()), " by the scores' margins"), least,
                  concat("Moves the scores enough to lose ", percent_text(likely.value()),
                         " of the ", things)));
  const std::string error = decimal_text(std::sqrt(scores.value()), 3);
  criteria.push_back(
      by_measure(room_db(scores.value(), limits.score_error * limits.score_error),
                 scores.error_db() / 2)
          .saying(concat("scores off by ", error), concat("over ", limits.score_error),
                  concat("Scores the ", things, " typically ", error, " off the original")));
  if (const Share noise = tally(kFieldNoise); noise.whole > 0) {
    const double db = room_db(noise.part, noise.whole);
    criteria.push_back(
        by_measure(db - limits.snr_db, noise.error_db())
            .saying(concat(snr_text(db), " in their ", fields), concat("under ", limits.snr_db),
                    concat("Gives ", fields, " that are ", percent_text(std::sqrt(noise.value())),
                           " off the original's")));
  }
  return assessment;
}

}  // namespace bitpress::findings
