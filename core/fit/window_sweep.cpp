#include "core/fit/window_sweep.h"

#include "core/base/budget.h"

namespace bitpress {
namespace {

/// Windows are joined into matrices of about this many values, whose products are worth spreading.
constexpr size_t kJoinedValues = size_t{1} << 21;

}  // namespace

WindowSweep::WindowSweep(const LanguageModel& model, std::span<const std::vector<int32_t>> windows)
    : runner_(model, use_for(windows)) {
  const uint64_t token_bytes = graph().waiting_bytes();
  uint64_t held = 0;
  for (const std::vector<int32_t>& ids : windows) {
    held += token_bytes * ids.size();
    if (held > budget::kWindowActivationBytes && !windows_.empty()) break;
    windows_.emplace_back(runner_.start(ids)).swaps = &next_;
  }
}

Moments WindowSweep::measure(size_t stage, bool wants_gram) {
  const size_t columns = element_count(graph()[graph().stages()[stage].inputs.front()].shape);
  runner_.advance(windows_, stage);
  next_.clear();
  Moments moments = Moments::zero({.columns = columns, .gram = wants_gram});
  std::vector<float> joined;
  for (const Window& window : windows_) {
    joined.append_range(runner_.layer_input(window));
    if (joined.size() < kJoinedValues && &window != &windows_.back()) continue;
    moments.add(joined);
    joined.clear();
  }
  return moments;
}

}  // namespace bitpress
