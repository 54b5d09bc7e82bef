#include "core/validate/tasks/tokens.h"

#include <cmath>

#include "core/base/text.h"
#include "core/validate/tasks/task.h"

namespace bitpress {
namespace tokens {
namespace {

/// Many tokens are near ties, so the divergence says more than the agreement does.
Assessment assess(const Tally& tally, const Demands& demands) {
  const double divergence = tally(kDivergence).value();
  const double most = demands.limits.token_divergence;
  const Share changed = tally(kChanged);
  const std::pair perplexity(std::exp(tally(kOriginalLoss).value()),
                             std::exp(tally(kResultLoss).value()));
  const std::string sentence = concat("Predicts the original's next token ",
                                      percent_text(1 - changed.value()), " of the time");
  Criterion agreement =
      by_count(changed, demands.most_loss.value_or(1), Counting::BesideMargins, true);
  return {
      {by_measure(room_db(divergence, most))
           .saying(concat("next-token KL ", decimal_text(divergence, 4)), concat("over ", most),
                   sentence),
       std::move(agreement).saying(concat("perplexity from ", decimal_text(perplexity.first, 1),
                                          " to ", decimal_text(perplexity.second, 1), ", ",
                                          percent_text(1 - changed.value()), " the same answer"),
                                   demands.least_kept(1), sentence)},
      1 - changed.value(),
      divergence,
      std::nullopt,
      perplexity};
}

}  // namespace
}  // namespace tokens

Task tokens_task() {
  return {OutputKind::Tokens, [](const Observation&, bool, Tally&) {},
          [](const Tally&, const OutputFacts&) { return Certainty::No; }, tokens::assess};
}

}  // namespace bitpress
