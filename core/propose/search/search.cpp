#include "core/propose/search/search.h"

#include <algorithm>
#include <map>

#include "core/base/budget.h"
#include "core/fit/layers.h"
#include "core/propose/search/mixed.h"
#include "core/propose/search/plain_recipes.h"
#include "core/propose/search/tensor_evaluator.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

constexpr size_t kFewestSamples = 4;
constexpr size_t kAdvisedSamples = 32;
constexpr size_t kHeldOutEvery = 4;

/// More samples change little. A costly model gets fewer, down to the lower bound.
constexpr double kMostSamples = 512;
constexpr double kMostSamplesOfCostlyModel = 128;
constexpr double kPassCost = 4e10;

/// For the float outputs that every candidate is compared with.
constexpr double kOutputBytes = 256 << 20;

size_t affordable_samples(const Model& model) {
  double output_bytes = 1;
  const Subgraph& main = model.subgraphs[kMainSubgraph];
  for (const TensorIndex output : main.outputs) {
    output_bytes += 4 * static_cast<double>(element_count(main.tensors[output].shape));
  }
  const double by_time =
      std::clamp(kPassCost / (inference_cost(model) + 1), kMostSamplesOfCostlyModel, kMostSamples);
  return std::max(static_cast<size_t>(std::min(by_time, kOutputBytes / output_bytes)),
                  kAdvisedSamples);
}

/// Samples often come sorted by class or by time. Ordering them by the golden ratio makes every
/// leading part an even spread of the whole.
std::vector<Sample> spread_out(std::span<const Sample> samples, size_t most) {
  std::vector<std::pair<uint32_t, const Sample*>> keyed;
  std::map<SubgraphIndex, uint32_t> counts;
  for (const Sample& sample : samples)
    keyed.emplace_back(counts[sample.subgraph]++ * 0x9E3779B9U, &sample);
  std::ranges::sort(keyed);
  std::vector<Sample> chosen;
  for (size_t rank = 0; rank < std::min(most, keyed.size()); ++rank)
    chosen.push_back(*keyed[rank].second);
  return chosen;
}

struct Split {
  std::vector<Sample> fitted;
  std::vector<Sample> held_out;
};

/// Each signature gets its share of both.
Split split(std::span<const Sample> samples) {
  std::map<SubgraphIndex, size_t> totals;
  for (const Sample& sample : samples) ++totals[sample.subgraph];
  std::map<SubgraphIndex, size_t> seen;
  Split parts;
  for (const Sample& sample : samples) {
    const size_t total = totals[sample.subgraph];
    const bool is_held_out = seen[sample.subgraph]++ < std::max<size_t>(total / kHeldOutEvery, 1);
    if (is_held_out) parts.held_out.push_back(sample);
    if (!is_held_out || total == 1) parts.fitted.push_back(sample);
  }
  return parts;
}

void check_request(const SearchRequest& request) {
  const std::string_view job = request.options.best ? "The best effort" : "Choosing precisions";
  if (request.samples.size() < kFewestSamples) {
    fail(ErrorKind::BadData, job, " measures the model on calibration samples, and needs at least ",
         kFewestSamples, "; there are ", request.samples.size(),
         ". Saved statistics are not enough.");
  }
  const uint64_t bytes = run_bytes(request.model);
  if (bytes > budget::kRunBytes) {
    fail(ErrorKind::Limit, job, " must run the model, which takes ", bytes,
         " bytes of memory; the limit is ", budget::kRunBytes, ".");
  }
}

/// Why the float model cannot run, if it cannot.
std::optional<std::string> obstacle_to_running(const Model& model,
                                               std::span<const Sample> samples) {
  Interpreter interpreter(model,
                          {.skip_unsupported = true, .drops_weights = is_too_large_to_hold(model)});
  std::vector<SubgraphIndex> tried;
  for (const Sample& sample : samples) {
    if (std::ranges::contains(tried, sample.subgraph)) continue;
    tried.push_back(sample.subgraph);
    feed(interpreter, sample);
    interpreter.invoke(sample.subgraph);
  }
  if (interpreter.skipped_ops().empty()) return std::nullopt;
  return interpreter.skipped_ops().front().reason;
}

void report_tuning(Tuned& tuned, SearchReport& report) {
  report.fast_snr_db = tuned.fast_snr_db;
  report.best_snr_db = std::ranges::find(tuned.trials, true, &Trial::kept)->snr_db;
  report.methods = tuned.methods;
  report.trials = std::move(tuned.trials);
}

void add_warnings(const SearchRequest& request, SearchResult& result) {
  if (request.samples.size() < kAdvisedSamples && !request.options.widening) {
    result.warnings.push_back(
        {"few-search-samples",
         concat("The search had only ", request.samples.size(),
                " samples to measure on, so its choice may not hold on other data. Give it ",
                kAdvisedSamples, " or more.")});
  }
}

}  // namespace

void note_time_out(SearchResult& result) {
  result.report.out_of_time = true;
  result.warnings.push_back(
      {"out-of-time",
       "The time budget ended the search early. More time may give a better model."});
}

SearchResult search(const SearchRequest& request) {
  check_request(request);
  const SearchOptions& options = request.options;
  const size_t affordable = std::min(affordable_samples(request.model), request.samples.size());
  const std::vector<Sample> samples = spread_out(
      with_linked_state(request.model, request.state.links, request.samples), affordable);
  SearchResult result{.chosen = {request.model, request.recipe, request.statistics}};
  // `auto` keeps wide whatever lies behind such an op, so the rest can be measured.
  if (const auto obstacle = obstacle_to_running(request.model, samples);
      obstacle && (options.best || !options.widening)) {
    const std::string reason = concat("the model's outputs cannot be measured: ", *obstacle);
    if (options.mixes_precisions())
      fail(ErrorKind::Unsupported, "Precisions cannot be chosen, as ", reason);
    result.warnings.push_back(
        {"search-skipped", concat("This is the fast effort's result, as ", reason)});
    return result;
  }

  ProgressRange::Clock clock(request.progress, options.time_budget_seconds);
  const ProgressRange progress(clock);
  progress.tell(0);
  const Split parts = options.best ? split(samples) : Split{samples};
  result.report.fitted_samples = parts.fitted.size();
  result.report.held_out_samples = parts.held_out.size();
  const double start = !options.best ? 0 : options.mixes_precisions() ? 0.03 : 0.15;
  std::optional<Tuner> tuner;
  if (options.best) tuner.emplace(request, parts.fitted, parts.held_out, progress.part(0, start));

  std::optional<Tuned> tuned;
  if (options.mixes_precisions()) {
    const bool is_in_order = is_stream(request.model, request.state);
    const auto evaluator =
        tensor_evaluator(request, is_in_order ? request.samples.first(affordable) : samples,
                         tuner ? &*tuner : nullptr, progress.part(start, start + 0.05));
    Tuned mixed = mix_precisions(
        {{request.model, request.recipe, request.statistics},
         request.target,
         options,
         request.build,
         options.tries_plain_recipes ? plain_recipes(request) : std::vector<Recipe>()},
        *evaluator, progress.part(start + 0.05, 1), result);
    if (tuner) tuned = std::move(mixed);
  } else if (tuner) {
    tuned = tuner->tune(request.recipe, progress.part(start, 1));
    result.chosen = std::move(tuned->candidate);
  }
  if (tuned) report_tuning(*tuned, result.report);
  add_warnings(request, result);
  if (clock.cut_something_short()) note_time_out(result);
  progress.tell(1);
  return result;
}

}  // namespace bitpress
