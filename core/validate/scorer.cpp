#include "core/validate/scorer.h"

#include <algorithm>

#include "core/validate/output_sums.h"

namespace bitpress {
namespace {

constexpr uint64_t kHeldOutputBytes = 512 << 20;
constexpr size_t kFirstLookSamples = 8;

uint64_t bytes_held(const Outputs& outputs) {
  uint64_t bytes = 0;
  for (const auto& output : outputs) bytes += output ? output->real.size() * sizeof(float) : 0;
  return bytes;
}

}  // namespace

Scorer::Scorer(const Model& reference, std::span<const Sample> samples, const StateOptions& state,
               const Tick& tick)
    : reference_(reference), samples_(samples) {
  const std::vector<bool> carries = variable_passes(reference, state.keep_state);
  const auto total = static_cast<double>(carries.size() * samples.size());
  uint64_t bytes = 0;
  double done = 0;
  for (const bool is_carried : carries) {
    Pass& pass = passes_.emplace_back(
        RunOptions{state.links, is_carried, KernelPath::Fast, /*skip_unsupported=*/true});
    Runner runner(reference, reference, pass.options);
    for (size_t number = 0; number < samples.size() && bytes < kHeldOutputBytes; ++number) {
      bytes += bytes_held(pass.expected.emplace_back(runner.run(samples[number])));
      tick(++done / total);
    }
    // A stream cannot be taken up in the middle.
    const bool is_stream = is_carried || !state.links.empty();
    if (is_stream && pass.expected.size() < samples.size()) pass.expected.clear();
  }
}

Validation Scorer::compare(const Model& candidate, const Tick& tick,
                           const Shortcuts& shortcuts) const {
  const size_t count = std::min(shortcuts.most_samples, samples_.size());
  Validation validation;
  double done = 0;
  for (const Pass& pass : passes_) {
    Runner runner(reference_, candidate, pass.options);
    std::optional<Runner> reference;
    OutputSums sums(reference_, pass.options.links);
    const auto result_after = [&](size_t compared) {
      OutputSums all = sums;
      for (size_t number = compared; number < pass.expected.size(); ++number) {
        all.add_reference(pass.expected[number]);
      }
      return all.result();
    };
    size_t compared = 0;
    while (compared < count) {
      const Sample& sample = samples_[compared];
      if (compared < pass.expected.size()) {
        sums.add(sample, pass.expected[compared], runner.run(sample));
      } else {
        if (!reference) reference.emplace(reference_, reference_, pass.options);
        sums.add(sample, reference->run(sample), runner.run(sample));
      }
      tick(++done / static_cast<double>(count * passes_.size()));
      if (++compared == kFirstLookSamples && compared < count && shortcuts.is_hopeless &&
          shortcuts.is_hopeless(result_after(compared))) {
        break;
      }
    }
    add_pass(validation, result_after(compared), pass.options.carries_variables);
  }
  return validation;
}

}  // namespace bitpress
