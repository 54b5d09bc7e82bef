// An output that the original leaves at zero, such as an alarm: it must stay there.

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/validate/tasks/task.h"

namespace bitpress {
namespace silence {
namespace {

enum List : uint8_t { kSounding, kNoise, kDisturbed };

/// Its unit is unknown, so only the rounding of float32 is allowed.
constexpr double kLargestValue = 1e-6;

void add(const Observation& seen, bool /*is_chosen*/, Tally& tally) {
  const bool is_silent = std::ranges::all_of(seen.expected, [](float value) { return value == 0; });
  tally.at(kSounding).add(is_silent ? 0 : 1, 1);
  if (!is_silent || seen.found.empty()) return;
  const auto [least, most] = std::ranges::minmax(seen.found);
  const double peak = std::max(-least, most);
  tally.at(kNoise).add(peak * peak, 1);
  tally.at(kDisturbed).add(peak > kLargestValue ? 1 : 0, 1);
}

/// An index of zero is an answer like any other, and a list of boxes may be empty.
Certainty recognize(const Tally& tally, const OutputFacts& facts) {
  const bool has_own_task = facts.role == OutputRole::BestClass || is_sorted(facts.role);
  return tally(kSounding).part == 0 && !has_own_task ? Certainty::Certain : Certainty::No;
}

Assessment assess(const Tally& tally, const Demands& /*demands*/) {
  const int64_t disturbed = std::llround(tally(kDisturbed).part);
  if (disturbed == 0) {
    return {{by_measure(kFlawlessDb)
                 .saying("zero on every sample, as in the original", "",
                         "Stays at zero, as the original does")}};
  }
  const std::string times = concat(disturbed, disturbed == 1 ? " time" : " times");
  return {{by_measure(room_db(tally(kNoise).part, kLargestValue * kLargestValue))
               .saying(concat("a value other than zero ", times), "the original is always zero",
                       concat("Leaves zero ", times, " where the original never does"))}};
}

}  // namespace
}  // namespace silence

Task silent_task() {
  return {OutputKind::Silent, silence::add, silence::recognize, silence::assess,
          [](const Tally&) { return true; }};
}

}  // namespace bitpress
