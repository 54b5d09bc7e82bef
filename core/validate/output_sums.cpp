#include "core/validate/output_sums.h"

#include <algorithm>

#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

constexpr size_t kWorstSamples = 8;

/// Whether an output is one row of scores.
bool ranks_classes(const OutputValues& output) {
  return !output.shape.empty() && output.shape.back() == output.real.size() &&
         output.real.size() > 1;
}

int64_t best_of(const std::vector<float>& scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

/// The class that an output predicts: its best score, its one integer, or whether its one
/// probability passes a half.
std::optional<int64_t> prediction(const OutputValues& reference, OutputRole role,
                                  const std::vector<float>& real) {
  if (ranks_classes(reference)) return best_of(real);
  if (reference.real.size() != 1) return std::nullopt;
  if (role == OutputRole::Indices) return static_cast<int64_t>(std::clamp(real[0], -1.0F, 1e9F));
  return real[0] > 0.5F ? 1 : 0;
}

void summarize_snr(Validation& validation) {
  const bool all_silent = std::ranges::all_of(validation.outputs, &OutputComparison::is_silent);
  validation.snr_db = validation.worst_snr_db = snr_db(1, 0);
  double count = 0;
  for (const OutputComparison& output : validation.outputs) {
    if (output.is_silent && !all_silent) continue;
    validation.snr_db += (output.metrics.snr_db - validation.snr_db) / ++count;
    validation.worst_snr_db = std::min(validation.worst_snr_db, output.metrics.snr_db);
  }
}

}  // namespace

OutputSums::OutputSums(const Model& reference, std::span<const StateLink> links)
    : reference_(reference),
      watched_(watched_outputs(reference, links)),
      metrics_(watched_.size()) {
  for (const WatchedOutput& output : watched_) tasks_.emplace_back(output.role);
}

void OutputSums::add(const Sample& sample, const Outputs& expected, Outputs found) {
  counts_.samples += 1;
  std::optional<int32_t> label = sample.label;
  double difference = 0;
  for (size_t number = 0; number < watched_.size(); ++number) {
    const auto [tensor, role, is_port] = watched_[number];
    if (tensor.subgraph != sample.subgraph) continue;
    if (!expected[number] || !found[number]) {
      counts_.unreached += 1;
      continue;
    }
    const OutputValues& output = *expected[number];
    std::vector<float> theirs = output.real;
    std::vector<float>& ours = found[number]->real;
    MetricSums& sums = metrics_[number];
    sums.non_finite += loses_finiteness(theirs, ours) ? 1 : 0;
    make_comparable(theirs, ours);

    const bool is_judged = role != OutputRole::State && role != OutputRole::Derived;
    if (ranks_classes(output)) {
      const bool agrees = best_of(theirs) == best_of(ours);
      sums.rankings += 1;
      sums.agreements += agrees ? 1 : 0;
      difference += is_judged && !agrees ? 1 : 0;
    }
    if (label && is_port && role != OutputRole::State && prediction(output, role, theirs)) {
      const bool was_hit = prediction(output, role, theirs) == *label;
      const bool is_hit = prediction(output, role, ours) == *label;
      counts_.labelled += 1;
      counts_.reference_hits += was_hit ? 1 : 0;
      counts_.candidate_hits += is_hit ? 1 : 0;
      counts_.changed_hits += was_hit != is_hit ? 1 : 0;
      sums.labelled += 1;
      label.reset();
    }
    tasks_[number].add(output.shape, theirs, ours);
    const Energy energy = sums.add(theirs, ours);
    if (is_judged && energy.noise > 0) difference += energy.noise / (energy.signal + energy.noise);
  }
  keep_worst({difference, static_cast<double>(sample.index)});
}

void OutputSums::add_reference(const Outputs& expected) {
  for (size_t number = 0; number < watched_.size(); ++number) {
    if (!expected[number]) continue;
    std::vector<float> values = expected[number]->real;
    std::vector<float> same = values;
    make_comparable(values, same);
    tasks_[number].add(expected[number]->shape, values, {});
  }
}

void OutputSums::keep_worst(Difference difference) {
  if (difference.size == 0) return;
  worst_.push_back(difference);
  std::ranges::sort(worst_, {}, [](Difference one) { return std::pair(-one.size, one.sample); });
  if (worst_.size() > kWorstSamples) worst_.pop_back();
}

void OutputSums::take(std::vector<double>& doubles) {
  worst_.resize(kWorstSamples);
  doubles.append_range(doubles_of(std::span(&counts_, 1)));
  doubles.append_range(doubles_of(std::span(metrics_)));
  doubles.append_range(doubles_of(std::span(worst_)));
  for (size_t number = 0; number < watched_.size(); ++number) {
    std::exchange(tasks_[number], TaskSums(watched_[number].role)).write_to(doubles);
  }
  counts_ = {};
  std::ranges::fill(metrics_, MetricSums());
  worst_.clear();
}

void OutputSums::merge(std::span<const double>& doubles) {
  std::vector<Difference> more(kWorstSamples);
  merge_doubles(doubles_of(std::span(&counts_, 1)), doubles);
  merge_doubles(doubles_of(std::span(metrics_)), doubles);
  merge_doubles(doubles_of(std::span(more)), doubles);
  for (TaskSums& task : tasks_) task.merge(doubles);
  for (const Difference difference : more) keep_worst(difference);
}

Validation OutputSums::result() const {
  Validation validation{.samples = static_cast<int64_t>(counts_.samples),
                        .has_variables = has_variables(reference_),
                        .is_partial = counts_.unreached > 0};
  const ShortNames short_names(reference_);
  for (size_t number = 0; number < watched_.size(); ++number) {
    const MetricSums& sums = metrics_[number];
    if (sums.comparisons == 0) continue;
    const TensorRef ref = watched_[number].tensor;
    OutputFigures& figures =
        validation.figures.emplace_back(tasks_[number].figures(sums.labelled > 0));
    figures.name = reference_[ref].name;
    figures.short_name = short_names[ref];
    figures.tensor = ref;
    figures.is_finite = sums.non_finite == 0;
    figures.is_labelled = sums.labelled > 0;
    if (!watched_[number].is_port) continue;

    OutputComparison output{.name = figures.name,
                            .short_name = figures.short_name,
                            .tensor = ref,
                            .metrics = sums.metrics(),
                            .is_silent = sums.signal == 0};
    if (sums.rankings > 0) output.top1_agreement = sums.agreements / sums.rankings;
    validation.outputs.push_back(std::move(output));
  }
  summarize_snr(validation);
  if (counts_.labelled > 0) {
    validation.accuracy = {
        static_cast<int64_t>(counts_.labelled), counts_.reference_hits / counts_.labelled,
        counts_.candidate_hits / counts_.labelled, counts_.changed_hits / counts_.labelled};
  }
  for (const Difference difference : worst_) {
    validation.worst_samples.push_back(static_cast<int32_t>(difference.sample));
  }
  return validation;
}

void add_pass(Validation& validation, Validation pass, bool is_carried) {
  for (OutputFigures& figures : pass.figures) figures.is_carried = is_carried;
  if (validation.samples == 0) {
    validation = std::move(pass);
    return;
  }
  // Labels belong to single samples, so the accuracy stays that of the first pass.
  for (OutputFigures& figures : pass.figures) figures.is_labelled = false;
  pass.accuracy = validation.accuracy;
  if (pass.worst_snr_db < validation.worst_snr_db) std::swap(validation, pass);
  validation.figures.append_range(pass.figures);
}

}  // namespace bitpress
