#include "core/validate/check.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/graph/normalize/normalize.h"
#include "core/run/runtime/memory_plan.h"
#include "core/validate/synthetic.h"

namespace bitpress {
namespace {

/// A model that takes more memory to run gets no synthetic inputs.
constexpr uint64_t kSyntheticLimitBytes = uint64_t{1536} << 20;
constexpr int kSyntheticSamples = 8;
/// A large model's outputs are many, and each of its runs takes seconds.
constexpr int kSyntheticSamplesOfLargeModel = 4;
constexpr uint64_t kLargeModelBytes = uint64_t{768} << 20;

/// Comparing every tensor costs several runs a sample, and a few samples rank the layers.
constexpr size_t kLayerSamples = 8;

bool is_own_fault(const Error& error) {
  return error.kind() == ErrorKind::OutOfMemory || error.kind() == ErrorKind::Internal;
}

}  // namespace

Check::Check(Model original, CheckRequest request)
    : original_(std::move(original)), request_(std::move(request)) {
  give_unique_names(original_);
  const bool is_synthetic = request_.samples.empty();
  if (is_synthetic) request_.grounds = {Basis::Synthetic};
  if (!unsampled_entries(original_, request_.samples).empty()) run_original(true);
  // A signature that cannot run on synthetic inputs is left out, and the verdict names it.
  if (!scorer_ && !is_synthetic) run_original(false);
}

void Check::run_original(bool fills_in) {
  samples_.clear();
  fill_in_count_ = 0;
  try {
    if (fills_in) {
      const uint64_t bytes = estimate_memory(original_).total_bytes();
      is_too_large_ = bytes > kSyntheticLimitBytes;
      if (is_too_large_) {
        obstacle_ = concat("Without samples, a model is run only if that takes at most ",
                           kSyntheticLimitBytes >> 20, " MiB.");
        return;
      }
      samples_ = synthetic_samples(
          original_, unsampled_entries(original_, request_.samples),
          request_.statistics ? *request_.statistics : Statistics(),
          bytes > kLargeModelBytes ? kSyntheticSamplesOfLargeModel : kSyntheticSamples);
    }
    if (!request_.samples.empty()) {
      for (Sample& sample : samples_) sample.role = SampleRole::FillIn;
      fill_in_count_ = samples_.size();
      samples_.append_range(request_.samples);
    }
    scorer_.emplace(original_, samples_, request_.state, request_.kinds, ticks());
  } catch (const Error& error) {
    const bool is_beyond_us =
        error.kind() == ErrorKind::Unsupported || error.kind() == ErrorKind::Limit;
    const bool is_our_input = fills_in && error.kind() != ErrorKind::BadArgument;
    if (is_own_fault(error) || !(is_beyond_us || is_our_input)) throw;
    obstacle_ = concat(fills_in ? "The original does not run on synthetic inputs: "
                                : "The original cannot be run here: ",
                       error.what(), std::string_view(error.what()).ends_with('.') ? "" : ".");
  }
}

std::vector<SubgraphIndex> Check::rare_branches() const {
  return is_real(basis()) ? scorer_->rare_branches() : std::vector<SubgraphIndex>();
}

SampleFlaws Check::flaws_with(std::span<const Sample> others) const {
  SampleFlaws flaws = request_.grounds.flaws;
  if (!is_real(basis()) || !scorer_->has_one_answer()) return flaws;
  std::vector<Sample> all(request_.samples.begin(), request_.samples.end());
  all.append_range(others);
  flaws.has_one_answer =
      Scorer(original_, all, request_.state, request_.kinds, [](double) {}).has_one_answer();
  return flaws;
}

Scorer::Tick Check::ticks() const {
  return [this](double share) {
    const auto total = static_cast<double>(sample_count());
    request_.progress("validate", std::round(share * total), total);
  };
}

Measurement Check::measure(const Model& result, StopsEarly stops_early) const {
  if (!scorer_) return {};
  try {
    return {scorer_->compare(result, ticks(), {.stops_early = std::move(stops_early)})};
  } catch (const Error& error) {
    if (is_own_fault(error) || error.kind() == ErrorKind::BadArgument) throw;
    // A rounded counter may never reach its bound, and a rounded index may leave its table.
    return {.failure = concat("it does not finish where the original does (", error.what(), ")")};
  }
}

Verdict Examiner::verdict(const Measurement& measurement, const Thresholds& thresholds) const {
  if (measurement.validation) return judge(*measurement.validation, grounds(), thresholds);
  if (!can_run()) return unproven(obstacle());
  return failure(concat("Stops with an error where the original runs, ",
                        evidence_text(basis(), sample_count()), "."),
                 measurement.failure, basis(), sample_count());
}

std::vector<TensorComparison> Check::compare_layers(const Model& result) const {
  // Most rows of a decoder's tensors are padding, whose errors would say nothing.
  if (std::ranges::contains(samples_, SampleRole::Decoded, &Sample::role)) return {};
  if (estimate_memory(original_, true).total_bytes() > 2 * kLargeModelBytes) return {};
  Validator all(original_, result, {.state = request_.state, .skip_unsupported = true});
  all.add(request_.samples.first(std::min(request_.samples.size(), kLayerSamples)));
  return all.result().tensors;
}

}  // namespace bitpress
