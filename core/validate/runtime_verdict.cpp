#include "core/validate/runtime_verdict.h"

#include <algorithm>

#include "core/run/runtime/memory_plan.h"
#include "core/validate/output_sums.h"

namespace bitpress {
namespace {

/// Kernels that merely round otherwise differ by up to this much.
constexpr double kKernelGapDb = 3;
/// A gap this wide means that the runtime computes something else, which other inputs may show
/// more.
constexpr double kOtherSumsGapDb = 10;

std::vector<WatchedOutput> watched_on_runtime(const RuntimeRun& run) {
  std::vector<WatchedOutput> watched =
      watched_outputs(run.original, run.state.links, run.thresholds.kinds);
  for (WatchedOutput& output : watched) {
    if (output.facts.role == OutputRole::Derived)
      output.facts = output.runtime_facts.value_or(output.facts);
  }
  return watched;
}

/// A runtime shows no inner tensors, so both are judged by their ports alone.
class PortSums {
 public:
  explicit PortSums(const RuntimeRun& run)
      : original_(run.original), watched_(watched_on_runtime(run)), sums_(run.original, watched_) {}

  void add(const Sample& sample, Outputs expected, Outputs found) {
    for (size_t number = 0; number < watched_.size(); ++number) {
      if (watched_[number].use != WatchedUse::Port) expected[number].reset();
    }
    sums_.add(sample, expected, std::move(found));
  }

  Outputs placed(const Sample& sample, const PortValues& ports) const {
    Outputs outputs(watched_.size());
    for (size_t number = 0; number < watched_.size(); ++number) {
      const TensorRef ref = watched_[number].tensor;
      if (ref.subgraph == sample.subgraph && ports.contains(ref.tensor))
        outputs[number] = {original_[ref].shape, ports.at(ref.tensor)};
    }
    return outputs;
  }

  Validation result() const { return sums_.result(); }

 private:
  const Model& original_;
  std::vector<WatchedOutput> watched_;
  OutputSums sums_;
};

/// Nothing where our interpreter lacks an op.
std::optional<Validation> interpret_ports(const RuntimeRun& run) {
  try {
    // The runtime keeps its variables from one sample to the next, and feeds nothing back.
    const RunOptions options{.carries_variables = has_variables(run.original)};
    Spares<Runner> originals = spare_runners(run.original, run.original, options);
    Spares<Runner> results = spare_runners(run.original, run.result, options);
    PortSums sums(run);
    run_tasks(
        run.samples.size(),
        [&](size_t number) {
          const Sample& sample = run.samples[number];
          return std::pair(originals.borrow()->run(sample), results.borrow()->run(sample));
        },
        [&](size_t number, std::pair<Outputs, Outputs> both) {
          sums.add(run.samples[number], std::move(both.first), std::move(both.second));
        },
        {.thread_bytes = further_run_bytes(run.original) + further_run_bytes(run.result),
         .is_sequential = options.carries_variables});
    return sums.result();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::OutOfMemory || error.kind() == ErrorKind::Internal) throw;
    return std::nullopt;
  }
}

/// By how much the worst of the runtime's outputs is worse than the same one of ours.
double widest_gap_db(const Verdict& theirs, const Verdict& ours) {
  double gap = -INFINITY;
  for (const OutputVerdict& output : theirs.outputs) {
    const auto own = std::ranges::find(ours.outputs, output.tensor, &OutputVerdict::tensor);
    if (own != ours.outputs.end() && output.margin_db < 0)
      gap = std::max(gap, own->smooth_margin_db - output.smooth_margin_db);
  }
  return gap;
}

}  // namespace

RuntimeVerdict judge_runtime(const RuntimeRun& run) {
  PortSums sums(run);
  for (size_t number = 0; number < run.samples.size(); ++number) {
    const Sample& sample = run.samples[number];
    sums.add(sample, sums.placed(sample, run.expected[number]),
             sums.placed(sample, run.found[number]));
  }
  const auto judged = [&](const Validation& validation, const Limits& limits) {
    return judge(validation, {run.basis}, run.thresholds, limits);
  };
  RuntimeVerdict outcome{sums.result()};
  outcome.verdict = judged(outcome.on_runtime, kPassLimits);
  const bool has_room = !judged(outcome.on_runtime, kAimLimits).fails();
  const bool is_as_known = run.known_snr_db && outcome.on_runtime.worst_snr_db >= *run.known_snr_db;
  if (has_room || (is_as_known && !outcome.verdict.fails())) return outcome;

  outcome.in_interpreter = interpret_ports(run);
  if (!outcome.in_interpreter) {
    outcome.is_fault = outcome.is_suspect = outcome.verdict.fails() && is_real(run.basis);
    return outcome;
  }
  // Where only the runtime gives zeros for the original, it misreads that, and tells nothing.
  std::erase_if(outcome.on_runtime.figures, [&](const OutputFigures& figures) {
    const auto& all = outcome.in_interpreter->figures;
    const auto own = std::ranges::find(all, figures.tensor, &OutputFigures::tensor);
    return figures.kind == OutputKind::Silent && own != all.end() && own->kind != figures.kind;
  });
  outcome.verdict = judged(outcome.on_runtime, kPassLimits);
  const Verdict ours = judged(*outcome.in_interpreter, kPassLimits);
  const double gap_db = widest_gap_db(judged(outcome.on_runtime, kAimLimits),
                                      judged(*outcome.in_interpreter, kAimLimits));
  // A result that is as poor in our interpreter is for the verdict on all samples to refuse.
  const bool breaks_limit = outcome.verdict.fails() &&
                            (!ours.fails() || widest_gap_db(outcome.verdict, ours) > kKernelGapDb);
  outcome.is_fault = breaks_limit || gap_db > kOtherSumsGapDb;
  outcome.is_suspect = outcome.is_fault || gap_db > kKernelGapDb / 2;
  return outcome;
}

Verdict runtime_fault(const std::string& fault) {
  const std::string headline = "Does not run correctly on LiteRT.";
  return {.status = Verdict::Status::Fail,
          .headline = headline,
          .summary = concat(headline, " ", fault)};
}

std::string runtime_fault_advice(bool is_auto) {
  return is_auto ? " No other candidate is left."
                 : " --recipe auto looks for a result that LiteRT runs correctly.";
}

}  // namespace bitpress
