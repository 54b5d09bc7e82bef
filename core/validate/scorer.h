#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/validate/output_sums.h"
#include "core/validate/transcript_scorer.h"

namespace bitpress {

/// Compares one candidate after another with a reference, which runs only once as long as its
/// outputs fit in memory. Outputs behind an op that cannot run here are left out. Samples with a
/// transcript are judged by that.
class Scorer {
 public:
  /// Told the share of its runs that are done.
  using Tick = std::function<void(double share)>;

  /// The reference and the samples must outlive it.
  Scorer(const Model& reference, std::span<const Sample> samples, const StateOptions& state,
         OutputKinds kinds, const Tick& tick);

  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;

  /// Whether the reference gives all samples the same answer, in every output.
  bool has_one_answer() const;
  std::vector<SubgraphIndex> rare_branches() const;

  struct Shortcuts {
    size_t most_samples = SIZE_MAX;
    /// Asked after the first few samples. The rest are not run if it says yes.
    std::function<bool(const Validation&)> stops_early;
    /// Shown each sample's outputs, in order.
    std::function<void(const Outputs& expected, const Outputs& found)> watch;
    std::function<void(const ComparedTranscript&)> watch_transcript;
    bool is_brief = false;  ///< See TranscriptScorer::Request.
  };

  Validation compare(const Model& candidate, const Tick& tick, const Shortcuts& shortcuts) const;

 private:
  struct Pass {
    RunOptions options;
    std::vector<Outputs> expected;  ///< Of the first samples.
  };

  OutputSums reference_sums(const Pass& pass) const;
  Validation compare_outputs(const Model& candidate, const Tick& tick,
                             const Shortcuts& shortcuts) const;

  const Model& reference_;
  std::optional<TranscriptScorer> transcripts_;
  std::vector<Sample> untranscribed_;
  std::span<const Sample> samples_;  ///< Those whose outputs are compared.
  OutputKinds kinds_;
  std::vector<Pass> passes_;
  uint64_t sample_bytes_ = 0;  ///< The most that the outputs of one sample took.
};

}  // namespace bitpress
