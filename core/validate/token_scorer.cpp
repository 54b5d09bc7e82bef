#include "core/validate/token_scorer.h"

#include <algorithm>
#include <cmath>

#include "core/base/tasks.h"
#include "core/run/kernels/extremes.h"
#include "core/run/kernels/smooth.h"
#include "core/validate/metrics.h"
#include "core/validate/tasks/tokens.h"

namespace bitpress {
namespace {

/// Windows that run together read the weights once.
constexpr size_t kMostWindowsATask = 4;
constexpr size_t kFewestWindowTasks = 2;
constexpr size_t kMostKeptTasks = 32;

/// The logits of more tokens than this would fill the heap, with a large vocabulary.
constexpr size_t kMostHeadTokens = 256;

struct Softmax {
  size_t best = 0;
  float total = 0;  ///< Of the exponentials.
  double log_partition = 0;
};

Softmax softmax_of(std::span<const float> logits, std::vector<float>& exponentials) {
  const float top = kernels::extremes(logits).max;
  const float total = kernels::sum_exponentials(logits, top, 1, exponentials.data());
  return {static_cast<size_t>(std::ranges::find(logits, top) - logits.begin()), total,
          double{top} + std::log(total)};
}

}  // namespace

void TokenSums::add(std::span<const int32_t> ids, std::span<const float> reference,
                    std::span<const float> candidate) {
  const size_t width = reference.size() / ids.size();
  const auto sums_of = [&](size_t token) {
    std::vector<float> exponentials(width);
    const auto wanted = reference.subspan(token * width, width);
    const auto found = candidate.subspan(token * width, width);
    const Softmax ours = softmax_of(found, exponentials);
    const Softmax theirs = softmax_of(wanted, exponentials);
    double gap = 0;
    for (size_t id = 0; id < width; ++id) {
      // A token that is ruled out has a logit of minus infinity.
      if (exponentials[id] > 0) gap += exponentials[id] * (wanted[id] - found[id]);
    }
    TokenSums sums{.tokens = 1,
                   .divergence = gap / theirs.total + ours.log_partition - theirs.log_partition,
                   .agreements = ours.best == theirs.best ? 1.0 : 0.0};
    if (token + 1 == ids.size()) return sums;
    sums.predicted = 1;
    sums.reference_loss = theirs.log_partition - wanted[ids[token + 1]];
    sums.candidate_loss = ours.log_partition - found[ids[token + 1]];
    return sums;
  };
  windows += 1;
  run_tasks(ids.size(), sums_of, [&](size_t, const TokenSums& sums) { merge(sums); });
  if (!are_comparable(reference, candidate)) return;
  const Energy energy = energy_of(reference, candidate);
  signal += energy.signal;
  noise += energy.noise;
}

void TokenSums::merge(const TokenSums& more) {
  TokenSums copy = more;
  std::span<const double> doubles = doubles_of(std::span(&copy, 1));
  merge_doubles(doubles_of(std::span(this, 1)), doubles);
}

double TokenSums::mean_divergence() const {
  return std::isfinite(divergence) ? std::max(divergence / tokens, 0.0) : INFINITY;
}

Validation TokenSums::validation() const {
  const bool is_finite = std::isfinite(divergence);
  Tally tally;
  tally.at(tokens::kDivergence).add(mean_divergence() * tokens, tokens);
  tally.at(tokens::kChanged).add(tokens - agreements, tokens);
  tally.at(tokens::kOriginalLoss).add(reference_loss, predicted);
  tally.at(tokens::kResultLoss).add(candidate_loss, predicted);
  const double db = is_finite ? snr_db(signal, noise) : snr_db(0, 1);
  const auto samples = static_cast<int64_t>(windows);
  return {.samples = samples,
          .snr_db = db,
          .worst_snr_db = db,
          .figures = {{.name = "logits",
                       .short_name = "logits",
                       .kind = OutputKind::Tokens,
                       .readings = {{OutputKind::Tokens, std::move(tally)}},
                       .fidelity = Fidelity{.snr_db = db},
                       .samples = samples,
                       .is_finite = is_finite}}};
}

TokenWindows token_windows(std::span<const Sample> samples) {
  TokenWindows windows;
  for (const Sample& sample : samples) windows.push_back(token_ids(sample));
  return windows;
}

TokenScorer::TokenScorer(const LanguageModel& reference, TokenWindows windows)
    : reference_(reference, use_for(windows)), windows_(std::move(windows)) {}

std::vector<Window> TokenScorer::run_to_head(WindowRunner& runner, size_t first, size_t end) const {
  std::vector<Window> windows;
  for (size_t number = first; number < end; ++number)
    windows.push_back(runner.start(windows_[number]));
  runner.advance(windows, runner.graph().head());
  return windows;
}

TokenSums TokenScorer::score(const LanguageModel& candidate,
                             const std::function<void(double)>& tick) {
  WindowRunner runner(candidate, use_for(windows_));
  if (runner.graph().vocabulary() != reference_.graph().vocabulary()) {
    fail(ErrorKind::BadArgument, "One model has ", reference_.graph().vocabulary(),
         " tokens, and the other ", runner.graph().vocabulary(), ".");
  }
  const size_t each =
      std::clamp<size_t>(windows_.size() / kFewestWindowTasks, 1, kMostWindowsATask);
  const size_t count = (windows_.size() + each - 1) / each;
  at_head_.resize(count);
  const auto run_both = [&](size_t task) {
    const size_t first = task * each;
    const size_t end = std::min(first + each, windows_.size());
    if (at_head_[task].empty()) at_head_[task] = run_to_head(reference_, first, end);
    return run_to_head(runner, first, end);
  };
  // Logits are large, so the head takes one window at a time and spreads its rows instead.
  TokenSums total;
  const auto add = [&](size_t task, const std::vector<Window>& found) {
    for (size_t at = 0; at < found.size(); ++at) {
      const std::span<const int32_t> ids = windows_[task * each + at];
      const double windows = total.windows;
      for (size_t first = 0; first < ids.size(); first += kMostHeadTokens) {
        const size_t tokens = std::min(kMostHeadTokens, ids.size() - first);
        total.add(
            ids.subspan(first, tokens),
            reference_.logits(reference_.part(at_head_[task][at], first, tokens))->as<float>(),
            runner.logits(runner.part(found[at], first, tokens))->as<float>());
      }
      total.windows = windows + 1;
    }
    if (task >= kMostKeptTasks) at_head_[task].clear();
    tick(static_cast<double>(task + 1) / static_cast<double>(count));
  };
  tick(0);
  const uint64_t bytes = each * runner.graph().waiting_bytes() * runner.graph().context();
  run_tasks(count, run_both, add, {.thread_bytes = 2 * bytes, .result_bytes = bytes});
  return total;
}

}  // namespace bitpress
