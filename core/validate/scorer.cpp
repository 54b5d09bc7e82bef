#include "core/validate/scorer.h"

#include <algorithm>

#include "core/base/tasks.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

constexpr uint64_t kHeldOutputBytesOfLargeModel = 128 << 20;
constexpr size_t kFirstLookSamples = 8;

uint64_t bytes_held(const Outputs& outputs) {
  uint64_t bytes = 0;
  for (const auto& output : outputs) bytes += output ? output->real.size() * sizeof(float) : 0;
  return bytes;
}

Sharing sharing_of(const Model& model, const RunOptions& options, uint64_t sample_bytes) {
  return {.thread_bytes = further_run_bytes(model),
          .result_bytes = sample_bytes,
          .is_sequential = options.carries_variables || !options.links.empty()};
}

/// On a detector's many anchors, adding a sample up takes a tenth as long as running it. So the
/// sample's own task does that, on a copy of `empty`, and only the sums are merged in order.
template <class Add>
std::vector<double> sums_of_sample(OutputSums empty, const Add& add) {
  add(empty);
  std::vector<double> doubles;
  empty.take(doubles);
  return doubles;
}

void merge_into(OutputSums& sums, std::span<const double> doubles) { sums.merge(doubles); }

/// For samples that only the reference has run on.
void add_references(OutputSums& sums, const OutputSums& empty, std::span<const Sample> samples,
                    std::span<const Outputs> expected, size_t first) {
  if (first >= expected.size()) return;
  const auto add = [&](size_t task) {
    return sums_of_sample(empty, [&](OutputSums& own) {
      own.add_reference(samples[first + task], expected[first + task]);
    });
  };
  run_tasks(expected.size() - first, add,
            [&](size_t, const std::vector<double>& doubles) { merge_into(sums, doubles); },
            {.thread_bytes = bytes_held(expected[first])});
}

/// Both outputs are kept only for `Shortcuts::watch`.
struct ComparedSample {
  std::vector<double> sums;
  Outputs expected;
  Outputs found;
};

}  // namespace

Scorer::Scorer(const Model& reference, std::span<const Sample> samples, const StateOptions& state,
               OutputKinds kinds, const Tick& tick)
    : reference_(reference), samples_(samples), kinds_(std::move(kinds)) {
  if (std::ranges::contains(samples, SampleRole::Decoded, &Sample::role)) {
    transcripts_.emplace(reference, samples, true);
    std::ranges::copy_if(samples, std::back_inserter(untranscribed_),
                         [](const Sample& sample) { return !sample.transcript; });
    samples_ = samples = untranscribed_;
    if (samples.empty()) return;
  }
  const std::vector<bool> carries = variable_passes(reference, state.keep_state);
  const auto total = static_cast<double>(carries.size() * samples.size());
  const uint64_t most_bytes =
      is_too_large_to_hold(reference) ? kHeldOutputBytesOfLargeModel : budget::kOutputBytes;
  uint64_t bytes = 0;
  double done = 0;
  for (const bool is_carried : carries) {
    Pass& pass = passes_.emplace_back(
        RunOptions{state.links, is_carried, KernelPath::Fast, /*skip_unsupported=*/true});
    Spares<Runner> runners = spare_runners(reference, reference, pass.options);
    while (pass.expected.size() < samples.size() && bytes < most_bytes) {
      // The largest outputs so far tell how many more samples there is room for.
      const size_t first = pass.expected.size();
      const uint64_t room = first == 0 ? 1 : (most_bytes - bytes) / (sample_bytes_ + 1) + 1;
      run_tasks(
          static_cast<size_t>(
              std::min<uint64_t>({room, samples.size() - first, first + kFirstLookSamples})),
          [&](size_t task) { return runners.borrow()->run(samples[first + task]); },
          [&](size_t, Outputs outputs) {
            const uint64_t held = bytes_held(pass.expected.emplace_back(std::move(outputs)));
            sample_bytes_ = std::max(sample_bytes_, held);
            bytes += held;
            tick(++done / total);
          },
          sharing_of(reference, pass.options, sample_bytes_));
    }
    // A stream cannot be taken up in the middle.
    const bool is_stream = is_carried || !state.links.empty();
    if (is_stream && pass.expected.size() < samples.size()) pass.expected.clear();
  }
}

OutputSums Scorer::reference_sums(const Pass& pass) const {
  const OutputSums empty(reference_, pass.options.links, kinds_);
  OutputSums sums = empty;
  add_references(sums, empty, samples_, pass.expected, 0);
  return sums;
}

bool Scorer::has_one_answer() const {
  if (transcripts_) return transcripts_->has_one_answer();
  return std::ranges::all_of(
      passes_, [&](const Pass& pass) { return reference_sums(pass).has_one_answer(); });
}

std::vector<SubgraphIndex> Scorer::rare_branches() const {
  if (passes_.empty() || weighted_branches(reference_).empty()) return {};
  return reference_sums(passes_.front()).rare_branches();
}

Validation Scorer::compare(const Model& candidate, const Tick& tick,
                           const Shortcuts& shortcuts) const {
  if (!transcripts_) return compare_outputs(candidate, tick, shortcuts);
  const Validation others = compare_outputs(candidate, [](double) {}, {shortcuts.most_samples});
  // A transcript stands for two samples, the encoder's and the decoder's.
  const size_t count = std::clamp<size_t>(shortcuts.most_samples / 2, 1, transcripts_->count());
  std::vector<ComparedTranscript> compared;
  const auto take = [&](const ComparedTranscript& one) {
    if (shortcuts.watch_transcript) shortcuts.watch_transcript(one);
    compared.push_back(one);
    tick(static_cast<double>(compared.size()) / static_cast<double>(count));
  };
  const auto result_after = [&](size_t end) {
    transcripts_->compare(candidate, {compared.size(), end, shortcuts.is_brief, take});
    Validation validation = others;
    add_transcripts(validation, reference_, compared);
    return validation;
  };
  if (shortcuts.stops_early && count > kFirstLookSamples) {
    Validation first = result_after(kFirstLookSamples);
    if (shortcuts.stops_early(first)) return first;
  }
  return result_after(count);
}

Validation Scorer::compare_outputs(const Model& candidate, const Tick& tick,
                                   const Shortcuts& shortcuts) const {
  const size_t count = std::min(shortcuts.most_samples, samples_.size());
  Validation validation;
  double done = 0;
  for (const Pass& pass : passes_) {
    Spares<Runner> runners = spare_runners(reference_, candidate, pass.options);
    Spares<Runner> references = spare_runners(reference_, reference_, pass.options);
    const OutputSums empty(reference_, pass.options.links, kinds_);
    OutputSums sums = empty;
    const auto result_after = [&](size_t compared) {
      OutputSums all = sums;
      add_references(all, empty, samples_, pass.expected, compared);
      return all.result();
    };
    size_t compared = 0;
    const auto compare_up_to = [&](size_t end) {
      const size_t first = compared;
      const auto expected_of = [&](size_t number, const ComparedSample& own) -> const Outputs& {
        return number < pass.expected.size() ? pass.expected[number] : own.expected;
      };
      const auto run = [&](size_t task) {
        const Sample& sample = samples_[first + task];
        ComparedSample own;
        if (first + task >= pass.expected.size()) own.expected = references.borrow()->run(sample);
        Outputs found = runners.borrow()->run(sample);
        if (shortcuts.watch) own.found = found;
        own.sums = sums_of_sample(empty, [&](OutputSums& one) {
          one.add(sample, expected_of(first + task, own), std::move(found));
        });
        if (!shortcuts.watch) own.expected.clear();
        return own;
      };
      const auto add = [&](size_t, const ComparedSample& own) {
        if (shortcuts.watch) shortcuts.watch(expected_of(compared, own), own.found);
        merge_into(sums, own.sums);
        ++compared;
        tick(++done / static_cast<double>(count * passes_.size()));
      };
      run_tasks(end - first, run, add, sharing_of(candidate, pass.options, sample_bytes_));
    };
    if (shortcuts.stops_early && count > kFirstLookSamples) {
      compare_up_to(kFirstLookSamples);
      if (!shortcuts.stops_early(result_after(compared))) compare_up_to(count);
    } else {
      compare_up_to(count);
    }
    add_pass(validation, result_after(compared), pass.options.carries_variables);
  }
  return validation;
}

}  // namespace bitpress
