// A vector whose direction is the answer: judged by its cosine.

#include <cmath>
#include <numeric>

#include "core/validate/tasks/task.h"

namespace bitpress {
namespace embeddings {
namespace {

enum List : uint8_t { kUnitLength, kWide };

/// A shorter vector more likely holds a regression's fields.
constexpr size_t kShortest = 32;

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  if (!is_chosen && (seen.axes().size() != 1 || seen.facts.role != OutputRole::Unknown)) return;
  const auto& values = seen.expected;
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  tally.at(kUnitLength).add(std::abs(squares - 1) < 0.01 ? 1 : 0, 1);
  tally.at(kWide).add(values.size() >= kShortest ? 1 : 0, 1);
}

Certainty recognize(const Tally& tally, const OutputFacts& /*facts*/) {
  if (tally(kUnitLength).value() == 1) return Certainty::Certain;
  return tally(kWide).value() == 1 ? Certainty::Guess : Certainty::No;
}

Assessment assess(const Tally& /*tally*/, const Demands& demands) {
  if (!demands.fidelity) return {};
  const double least = demands.most_loss ? 1 - *demands.most_loss : demands.limits.cosine;
  Criterion cosine = cosine_criterion(*demands.fidelity, least);
  cosine.is_accuracy = true;
  return {{std::move(cosine)}};
}

}  // namespace
}  // namespace embeddings

Task embedding_task() {
  return {OutputKind::Embedding, embeddings::add, embeddings::recognize, embeddings::assess};
}

}  // namespace bitpress
