#include "core/validate/check.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/tasks.h"
#include "core/graph/normalize/normalize.h"
#include "core/run/runtime/memory_plan.h"
#include "core/validate/synthetic.h"

namespace bitpress {
namespace {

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
  try {
    if (is_synthetic) {
      const uint64_t bytes = estimate_memory(original_).total_bytes();
      is_too_large_ = bytes > request_.synthetic_limit_bytes;
      if (is_too_large_) {
        obstacle_ = concat("Without samples, a model is run only if that takes at most ",
                           request_.synthetic_limit_bytes >> 20, " MiB.");
        return;
      }
      synthetic_ = synthetic_samples(
          original_, request_.statistics ? *request_.statistics : Statistics(),
          bytes > kLargeModelBytes ? kSyntheticSamplesOfLargeModel : kSyntheticSamples);
      request_.samples = synthetic_;
      request_.basis = Basis::Synthetic;
    }
    scorer_.emplace(original_, request_.samples, request_.state, ticks());
  } catch (const Error& error) {
    const bool is_beyond_us =
        error.kind() == ErrorKind::Unsupported || error.kind() == ErrorKind::Limit;
    const bool is_our_input = is_synthetic && error.kind() != ErrorKind::BadArgument;
    if (is_own_fault(error) || !(is_beyond_us || is_our_input)) throw;
    obstacle_ = concat(is_synthetic ? "The original does not run on synthetic inputs: "
                                    : "The original cannot be run here: ",
                       error.what(), std::string_view(error.what()).ends_with('.') ? "" : ".");
  }
}

Scorer::Tick Check::ticks() const {
  return [this](double share) {
    const auto total = static_cast<double>(sample_count());
    request_.progress("validate", std::round(share * total), total);
  };
}

Measurement Check::measure(const Model& result,
                           std::function<bool(const Validation&)> stops_early) const {
  if (!scorer_) return {};
  try {
    return {scorer_->compare(result, ticks(), {.stops_early = std::move(stops_early)})};
  } catch (const Error& error) {
    if (is_own_fault(error)) throw;
    // A rounded counter may never reach its bound, and a rounded index may leave its table.
    return {.failure = concat("it does not finish where the original does (", error.what(), ")")};
  }
}

Verdict Check::verdict(const Measurement& measurement, const Thresholds& thresholds) const {
  if (measurement.validation) return judge(*measurement.validation, basis(), thresholds);
  if (!scorer_) return unproven(obstacle_);
  return {.status = Verdict::Status::Fail,
          .basis = basis(),
          .samples = sample_count(),
          .summary = concat("Fails ", evidence_text(basis(), sample_count()), ": ",
                            measurement.failure, "."),
          .margin_db = -INFINITY,
          .finding = measurement.failure};
}

std::vector<TensorComparison> Check::compare_layers(const Model& result) const {
  const uint64_t bytes = estimate_memory(original_, true).total_bytes();
  if (bytes > 2 * kLargeModelBytes) return {};
  const ValidationOptions options{.state = request_.state, .skip_unsupported = true};
  Spares<Validator> spares([&] { return std::make_unique<Validator>(original_, result, options); });
  Validator all(original_, result, options);
  const auto sums_of = [&](size_t number) {
    const auto one = spares.borrow();
    one->add(samples()[number]);
    return one->take_sums();
  };
  run_tasks(std::min(samples().size(), kLayerSamples), sums_of,
            [&](size_t, const std::vector<double>& sums) { all.merge(sums); },
            {.thread_bytes = bytes, .is_sequential = is_stream(original_, request_.state)});
  return all.result().tensors;
}

Warning downgrade_synthetic_failure(Verdict& verdict) {
  verdict.status = Verdict::Status::Unproven;
  return {"synthetic-collapse", concat(verdict.summary, " Give real samples to be sure.")};
}

std::string refusal_text(const Verdict& verdict, const std::string& advice) {
  return concat("The result is refused. ", verdict.summary, advice,
                " To have it all the same, allow degraded results (--allow-degraded).");
}

}  // namespace bitpress
