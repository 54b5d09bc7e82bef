// Whole numbers with no scores behind them: judged by how many stay the same.

#include "core/validate/tasks/answers.h"

namespace bitpress {
namespace indices {
namespace {

void add(const Observation& seen, bool is_chosen, Tally& tally) {
  if (is_chosen || seen.facts.role == OutputRole::Indices) answers::add_indices(seen, tally);
}

Certainty recognize(const Tally& /*tally*/, const OutputFacts& facts) {
  return facts.role == OutputRole::Indices ? Certainty::Certain : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& demands) {
  Assessment assessment;
  if (tally(answers::kChanged).samples == 0) return assessment;
  answers::assess_changes(tally, demands, assessment);
  answers::assess_rare_classes(tally, demands, assessment);
  return assessment;
}

}  // namespace
}  // namespace indices

Task indices_task() {
  return {OutputKind::Indices, indices::add, indices::recognize, indices::assess,
          answers::has_one_answer};
}

}  // namespace bitpress
