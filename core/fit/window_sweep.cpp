#include "core/fit/window_sweep.h"

#include <algorithm>

#include "core/base/tasks.h"

namespace bitpress {
namespace {

constexpr uint64_t kWindowBytes = uint64_t{768} << 20;

/// As many tasks however many workers there are, so that the sums always add up in the same order.
constexpr size_t kWindowShards = 4;

}  // namespace

WindowSweep::WindowSweep(const LanguageModel& model, std::span<const std::vector<int32_t>> windows)
    : runner_(model, use_for(windows)) {
  const uint64_t token_bytes = graph().waiting_bytes();
  uint64_t held = 0;
  for (const std::vector<int32_t>& ids : windows) {
    held += token_bytes * ids.size();
    if (held > kWindowBytes && count_ > 0) break;
    // Every worker starts every window, so that all refuse a bad one alike.
    Window window = runner_.start(ids);
    const size_t number = count_++;
    if (!is_own_task(number % kWindowShards)) continue;
    window.swaps = &next_;
    own_.push_back(std::move(window));
    own_numbers_.push_back(number);
  }
}

Moments WindowSweep::measure(size_t stage, bool wants_gram) {
  const size_t columns = element_count(graph()[graph().stages()[stage].inputs.front()].shape);
  const auto measure_shard = [&](size_t shard) {
    runner_.advance(own_, stage);
    Moments moments = Moments::zero({.columns = columns, .gram = wants_gram});
    for (size_t at = 0; at < own_.size(); ++at) {
      if (own_numbers_[at] % kWindowShards == shard) moments.add(runner_.layer_input(own_[at]));
    }
    return moments;
  };
  Moments sum;
  run_tasks(std::min(kWindowShards, count_), measure_shard,
            [&](size_t, Moments moments) { sum.merge(std::move(moments)); }, {.tasks_a_round = 1});
  next_.clear();
  return sum;
}

}  // namespace bitpress
