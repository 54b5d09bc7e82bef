#include "core/validate/tasks/transcript.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/validate/tasks/task.h"

namespace bitpress {
namespace transcript {
namespace {

std::string sentence_on(const Share& errors) {
  const int64_t words = std::llround(errors.whole);
  if (errors.part == 0) return concat("Writes all ", words, " of the original's words");
  const int64_t count = std::llround(errors.part);
  return concat("Makes ", count, count == 1 ? " word error" : " word errors", " in the original's ",
                words, " words");
}

/// Few words change, so their count is coarse. Every token tells of the divergence.
Assessment assess(const Tally& tally, const Demands& demands) {
  const Share divergence = tally(kDivergence);
  const Share errors = tally(kWordErrors);
  const double most = demands.limits.token_divergence;
  Assessment assessment{.divergence = divergence.value()};
  // A search's quick look has the divergence alone.
  if (errors.samples > 0) {
    const double limit = demands.limits.word_errors;
    assessment.word_errors = std::min(errors.part / std::max(errors.whole, 1.0), 1.0);
    assessment.agreement = 1 - *assessment.word_errors;
    assessment.criteria.push_back(
        demands.count(errors, limit, Counting::BesideMargins)
            .saying(concat(percent_text(*assessment.word_errors), " word errors"),
                    concat("over ", percent_text(demands.most_loss.value_or(limit))),
                    sentence_on(errors)));
  }
  assessment.criteria.push_back(
      by_measure(room_db(divergence.value(), most), divergence.error_db())
          .saying(concat("next-token KL ", decimal_text(divergence.value(), 4)),
                  concat("over ", most), "Gives clearly other probabilities than the original"));
  return assessment;
}

}  // namespace
}  // namespace transcript

Task transcript_task() {
  return {OutputKind::Transcript, [](const Observation&, bool, Tally&) {},
          [](const Tally&, const OutputFacts&) { return Certainty::No; }, transcript::assess};
}

}  // namespace bitpress
