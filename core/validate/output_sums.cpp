#include "core/validate/output_sums.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/validate/tasks/boxes.h"

namespace bitpress {
namespace {

constexpr size_t kWorstSamples = 8;
/// A branch that fewer samples took has had too small a part in the outputs' figures.
constexpr double kFewestSamplesOfBranch = 8;
/// Fewer samples may well share an answer by chance.
constexpr int64_t kFewestSamplesOfOneAnswer = 8;
constexpr SampleRole kSampleRoles[] = {SampleRole::Ordinary, SampleRole::Wild, SampleRole::FillIn};

bool has_tasks(const WatchedOutput& output) {
  return output.use <= WatchedUse::StandIn &&
         (output.facts.role < OutputRole::State || output.chosen_kind);
}

bool takes_pictures(const Model& model) {
  const Subgraph& main = model.subgraphs[kMainSubgraph];
  if (main.inputs.size() != 1) return false;
  const Shape& shape = main.tensors[main.inputs[0]].shape;
  return shape.size() == 4 && (shape[1] == 3 || shape[3] == 3) && shape[2] >= 16;
}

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
  if (role == OutputRole::Indices || role == OutputRole::BestClass)
    return static_cast<int64_t>(std::clamp(real[0], -1.0F, 1e9F));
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

OutputSums::OutputSums(const Model& reference, std::span<const StateLink> links,
                       const OutputKinds& kinds)
    : OutputSums(reference, watched_outputs(reference, links, kinds)) {}

OutputSums::OutputSums(const Model& reference, std::vector<WatchedOutput> watched)
    : reference_(reference),
      watched_(std::move(watched)),
      metrics_(watched_.size()),
      tallies_(watched_.size()) {}

void OutputSums::add(const Sample& sample, const Outputs& given, Outputs found) {
  const bool is_ordinary = sample.role == SampleRole::Ordinary;
  counts_.samples += is_ordinary ? 1 : 0;
  Outputs expected = given;
  for (size_t number = 0; number < watched_.size(); ++number) {
    const WatchedOutput& output = watched_[number];
    if (output.use == WatchedUse::Branch) continue;
    if (expected[number] && found[number]) {
      metrics_[number].non_finite +=
          loses_finiteness(expected[number]->real, found[number]->real) ? 1 : 0;
      make_comparable(expected[number]->real, found[number]->real);
      continue;
    } else if (output.tensor.subgraph == sample.subgraph && output.use != WatchedUse::Source) {
      counts_.unreached += 1;
    }
    expected[number].reset();
  }
  const double earlier_box_errors = all_box_errors();
  add_to_tasks(sample, expected, &found);
  add_label(sample, expected, found);
  if (!is_ordinary) return;

  // Most of a detector's noise lies in the background, which nobody looks at.
  double difference = all_box_errors() - earlier_box_errors;
  for (size_t number = 0; number < watched_.size(); ++number) {
    const WatchedOutput& output = watched_[number];
    if (!expected[number] || output.use == WatchedUse::Branch) continue;
    const bool counts =
        output.use == WatchedUse::Source || (has_tasks(output) && !is_sorted(output.facts.role));
    const std::vector<float>& theirs = expected[number]->real;
    std::vector<float>& ours = found[number]->real;
    MetricSums& sums = metrics_[number];
    if (ranks_classes(*expected[number])) {
      const bool agrees = best_of(theirs) == best_of(ours);
      sums.rankings += 1;
      sums.agreements += agrees ? 1 : 0;
      difference += counts && !agrees ? 1 : 0;
    }
    const Energy energy =
        output.use == WatchedUse::Port ? sums.add(theirs, ours) : energy_of(theirs, ours);
    if (counts && energy.noise > 0) difference += energy.noise / (energy.signal + energy.noise);
  }
  keep_worst({difference, static_cast<double>(sample.index)});
}

void OutputSums::add_reference(const Sample& sample, const Outputs& given) {
  Outputs expected = given;
  for (std::optional<OutputValues>& output : expected) {
    if (!output || are_comparable(output->real, output->real)) continue;
    std::vector<float> same = output->real;
    make_comparable(output->real, same);
  }
  add_to_tasks(sample, expected, nullptr);
}

void OutputSums::add_to_tasks(const Sample& sample, const Outputs& expected, const Outputs* found) {
  const auto compared = [&](size_t number) {
    return Compared{
        expected[number]->shape, expected[number]->real,
        found ? std::span<const float>((*found)[number]->real) : std::span<const float>()};
  };
  for (size_t number = 0; number < watched_.size(); ++number) {
    const WatchedOutput& output = watched_[number];
    if (!expected[number]) continue;
    if (output.use == WatchedUse::Branch) {
      metrics_[number].visits += sample.role != SampleRole::FillIn ? 1 : 0;
      continue;
    }
    OutputTallies& tallies = tallies_[number][static_cast<size_t>(sample.role)];
    Observation seen{compared(number), output.facts};
    if (!has_tasks(output)) {
      tallies.add_difference(seen);
      continue;
    }
    for (const size_t other : output.companions) {
      if (expected[other]) seen.companions.push_back(compared(other));
    }
    tallies.add(seen, output.chosen_kind);
  }
}

/// The label belongs to the first output that predicts a class.
void OutputSums::add_label(const Sample& sample, const Outputs& expected, const Outputs& found) {
  for (size_t number = 0; number < watched_.size() && sample.label; ++number) {
    const OutputRole role = watched_[number].facts.role;
    if (!expected[number] || watched_[number].use != WatchedUse::Port || role == OutputRole::State)
      continue;
    const auto before = prediction(*expected[number], role, expected[number]->real);
    if (!before) continue;
    const bool was_hit = before == *sample.label;
    const bool is_hit = prediction(*expected[number], role, found[number]->real) == *sample.label;
    counts_.labelled += 1;
    counts_.reference_hits += was_hit ? 1 : 0;
    counts_.candidate_hits += is_hit ? 1 : 0;
    counts_.changed_hits += was_hit != is_hit ? 1 : 0;
    metrics_[number].labelled += 1;
    return;
  }
}

double OutputSums::all_box_errors() const {
  double errors = 0;
  for (size_t number = 0; number < watched_.size(); ++number)
    errors += box_errors(tallies_of(number, SampleRole::Ordinary)[OutputKind::Detections]);
  return errors;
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
  for (TalliesByRole& all : tallies_) {
    for (OutputTallies& tallies : all) std::exchange(tallies, {}).write_to(doubles);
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
  for (TalliesByRole& all : tallies_) {
    for (OutputTallies& tallies : all) tallies.merge(doubles);
  }
  for (const Difference difference : more) keep_worst(difference);
}

const OutputTallies& OutputSums::tallies_of(size_t number, SampleRole role) const {
  return tallies_[number][static_cast<size_t>(role)];
}

OutputFacts OutputSums::facts_of(size_t number) const {
  OutputFacts facts = watched_[number].facts;
  facts.is_labelled = metrics_[number].labelled > 0;
  return facts;
}

/// Wild samples are too few to show an output's kind, so they take that of the ordinary ones.
std::vector<OutputKind> OutputSums::kinds_of(size_t number, SampleRole role) const {
  const WatchedOutput& output = watched_[number];
  if (!has_tasks(output)) return {};
  if (output.chosen_kind) return {*output.chosen_kind};
  const bool has_ordinary = tallies_of(number, SampleRole::Ordinary).seen_samples() > 0;
  std::vector<OutputKind> kinds =
      tallies_of(number, has_ordinary ? SampleRole::Ordinary : role).recognize(facts_of(number));
  // What is zero otherwise may well sound for a wild sample.
  if (role == SampleRole::Wild && kinds.front() == OutputKind::Silent)
    kinds = tallies_of(number, role).recognize(facts_of(number));
  return kinds;
}

/// Whether the output holds the box offsets for another one's anchors.
bool OutputSums::is_read_with_scores(size_t number, SampleRole role) const {
  for (size_t other = 0; other < watched_.size() && !watched_[number].chosen_kind; ++other) {
    if (std::ranges::contains(watched_[other].companions, number) &&
        std::ranges::contains(kinds_of(other, role), OutputKind::Anchors)) {
      return true;
    }
  }
  return false;
}

OutputFigures OutputSums::figures_of(size_t number, SampleRole role) const {
  const WatchedOutput& output = watched_[number];
  const OutputTallies& tallies = tallies_of(number, role);
  OutputFigures figures{
      .name = reference_[output.tensor].name,
      .tensor = output.tensor,
      .kind = output.facts.role == OutputRole::State ? OutputKind::State : OutputKind::Derived,
      .facts = facts_of(number),
      .samples = tallies.compared_samples(),
      .role = role,
      .is_finite = metrics_[number].non_finite == 0};
  if (!has_tasks(output)) return figures;
  if (!is_read_with_scores(number, role)) {
    for (const OutputKind kind : kinds_of(number, role))
      figures.readings.push_back({kind, tallies[kind]});
    figures.kind = figures.readings.front().kind;
  }
  // The noise of what picks from scores is that of the scores.
  const bool picks = is_sorted(output.facts.role) || output.facts.role == OutputRole::BestClass;
  if (!picks || output.chosen_kind == OutputKind::Values) {
    figures.fidelity = tallies.fidelity();
    return figures;
  }
  for (const size_t source : output.sources) {
    const OutputTallies& scores = tallies_of(source, role);
    if (scores.compared_samples() > 0 &&
        (!figures.fidelity || scores.fidelity().snr_db < figures.fidelity->snr_db)) {
      figures.fidelity = scores.fidelity();
    }
  }
  return figures;
}

bool OutputSums::has_one_answer() const {
  bool has_any = false;
  for (size_t number = 0; number < watched_.size(); ++number) {
    OutputTallies all = tallies_of(number, SampleRole::Ordinary);
    if (!has_tasks(watched_[number]) || all.seen_samples() < kFewestSamplesOfOneAnswer) continue;
    std::vector<double> wild;
    tallies_of(number, SampleRole::Wild).write_to(wild);
    std::span<const double> rest = wild;
    all.merge(rest);
    const auto is_constant = [&](OutputKind kind) {
      const Task& task = task_of(kind);
      return task.has_one_answer != nullptr && task.has_one_answer(all[kind]);
    };
    const auto& chosen = watched_[number].chosen_kind;
    if (std::ranges::none_of(chosen ? std::vector{*chosen} : all.recognize(facts_of(number)),
                             is_constant))
      return false;
    has_any = true;
  }
  return has_any;
}

std::vector<SubgraphIndex> OutputSums::rare_branches() const {
  std::vector<SubgraphIndex> branches;
  for (size_t number = 0; number < watched_.size(); ++number) {
    if (watched_[number].use == WatchedUse::Branch &&
        metrics_[number].visits < kFewestSamplesOfBranch)
      branches.push_back(watched_[number].tensor.subgraph);
  }
  return branches;
}

std::vector<std::string> OutputSums::unjudged_parts() const {
  std::vector<std::string> parts;
  for (const SubgraphIndex entry : entry_subgraphs(reference_)) {
    bool is_watched = false;
    bool is_sampled = false;
    for (size_t number = 0; number < watched_.size(); ++number) {
      if (watched_[number].tensor.subgraph != entry) continue;
      is_watched = true;
      is_sampled |= tallies_of(number, SampleRole::Ordinary).seen_samples() > 0;
    }
    if (is_sampled || !is_watched) continue;
    const auto signature = std::ranges::find(reference_.signatures, entry, &Signature::subgraph);
    if (signature != reference_.signatures.end() && reference_.signatures.size() > 1)
      parts.push_back(concat("the signature ", in_quotes(signature->key)));
  }
  for (const SubgraphIndex branch : rare_branches()) {
    const std::string& name = reference_.subgraphs[branch].name;
    parts.push_back(name.empty() ? concat("the branch in subgraph ", branch)
                                 : concat("the branch ", quoted_name(name)));
  }
  return parts;
}

Validation OutputSums::result() const {
  Validation validation{.samples = static_cast<int64_t>(counts_.samples),
                        .has_variables = has_variables(reference_),
                        .is_partial = counts_.unreached > 0,
                        .takes_pictures = takes_pictures(reference_),
                        .has_one_answer = has_one_answer(),
                        .unjudged_parts = unjudged_parts()};
  const ShortNames short_names(reference_);
  for (size_t number = 0; number < watched_.size(); ++number) {
    const TensorRef ref = watched_[number].tensor;
    if (watched_[number].use > WatchedUse::StandIn) continue;
    for (const SampleRole role : kSampleRoles) {
      if (tallies_of(number, role).compared_samples() == 0) continue;
      validation.figures.emplace_back(figures_of(number, role)).short_name = short_names[ref];
    }
    const MetricSums& sums = metrics_[number];
    if (sums.comparisons == 0) continue;
    OutputComparison output{.name = reference_[ref].name,
                            .short_name = short_names[ref],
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
  for (OutputFigures& figures : pass.figures) figures.facts.is_labelled = false;
  pass.accuracy = validation.accuracy;
  pass.has_one_answer = validation.has_one_answer &= pass.has_one_answer;
  if (pass.worst_snr_db < validation.worst_snr_db) std::swap(validation, pass);
  validation.figures.append_range(pass.figures);
}

}  // namespace bitpress
