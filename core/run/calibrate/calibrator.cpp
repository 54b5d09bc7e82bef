#include "core/run/calibrate/calibrator.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/base/tasks.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/calibrate/finite.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/memory_plan.h"
#include "core/run/statistics/moments.h"

namespace bitpress {
namespace {

/// All that is known of one tensor.
struct Slot {
  Range range;
  Range in_sample;
  int32_t rank = 0;
  float furthest = 0;
  float next_furthest = 0;
  std::shared_ptr<const std::string> furthest_origin;
  std::unique_ptr<Histogram> histogram;
  std::unique_ptr<Moments> moments;
  int64_t moment_samples = 0;
  bool wants_mean_squares = false;

  /// Values that are not whole rows are passed over: the op itself will refuse them.
  void add_moments(std::span<const float> values) {
    if (!moments || values.empty() || values.size() % moments->columns() != 0) return;
    moments->add(values);
    ++moment_samples;
  }

  void move_moments(TensorStatistics& entry) {
    if (moment_samples == 0) return;
    entry.moment_samples = moment_samples;
    if (!moments->gram.empty()) {
      auto hessian = std::make_shared<std::vector<float>>(std::move(moments->gram));
      for (float& value : *hessian) value *= 2.0F / static_cast<float>(moment_samples);
      entry.hessian = std::move(hessian);
    }
    if (!wants_mean_squares) return;
    for (const double sum : moments->squares) {
      entry.mu2.push_back(static_cast<float>(sum / static_cast<double>(moments->rows)));
    }
  }
};

bool wants_histograms(const OpSetting& setting) {
  return setting.activations && setting.activations->range_method != RangeMethod::MinMax;
}

/// One way of running the samples: with the model's variables reset, or carried.
struct CalibrationPass {
  CalibrationPass(const Model& model, const CalibrationOptions& options, bool carries,
                  const std::shared_ptr<SharedConstants>& constants)
      : interpreter(model, {.path = options.path,
                            .skip_unsupported = true,
                            .drops_weights = is_too_large_to_hold(model),
                            .constants = constants}),
        feedback(model, options.state.links),
        is_carried(carries) {}

  Interpreter interpreter;
  StateFeedback feedback;
  bool is_carried;
};

/// Sees the samples that one thread at a time gives it.
class CalibrationLane final : public Observer {
 public:
  CalibrationLane(const Model& model, const CalibrationOptions& options, const Statistics& earlier,
                  const std::shared_ptr<SharedConstants>& constants)
      : model_(model),
        moving_average_(options.moving_average),
        is_stream_(is_stream(model, options.state)),
        all_histograms_(options.all_histograms),
        hessians_(options.hessians) {
    slots_.resize(model.subgraphs.size());
    for (const SubgraphIndex index : model.subgraphs.indices()) {
      slots_[index].resize(model.subgraphs[index].tensors.size());
      if (options.settings) prepare_for(index, options.settings->subgraphs[index]);
    }
    if (moving_average_) seed_averages(earlier);
    for (const bool is_carried : variable_passes(model, options.state.keep_state)) {
      passes_.emplace_back(model, options, is_carried, constants).interpreter.set_observer(this);
    }
  }

  /// `number` is the sample's place among those of all lanes.
  void add(const Sample& sample, int64_t number) {
    if (!nan_warning_) last_checked_ = number;
    // What a failed run left behind must not count towards this sample.
    for (Slot* slot : touched_) slot->in_sample = {};
    touched_.clear();
    for (CalibrationPass& pass : passes_) run(pass, pass.feedback.complete(sample));
    ++samples_;
    close_sample(sample.origin);
  }

  bool depends_on_order() const { return moving_average_ || is_stream_ || has_moments_; }

  Statistics take_statistics() {
    Statistics fresh;
    fresh.sample_count = samples_;
    for_each_seen([&](TensorRef ref, const Slot&) {
      Slot& slot = slot_of(ref);
      TensorStatistics& entry = fresh.tensors[model_[ref].name];
      entry.range = slot.range;
      entry.rank = slot.rank;
      if (slot.histogram) entry.histogram = *slot.histogram;
      slot.move_moments(entry);
    });
    return fresh;
  }

  CalibrationNotes notes() const {
    CalibrationNotes notes{.samples = samples_};
    for_each_seen([&](TensorRef ref, const Slot& slot) {
      notes.reaches.push_back({ref, slot.furthest, slot.next_furthest, *slot.furthest_origin});
    });
    for (const SkippedOp& skipped : passes_.front().interpreter.skipped_ops()) {
      notes.warnings.push_back(
          {"op-not-calibrated",
           concat("Calibration could not run ", describe(model_, skipped.op),
                  ", so it and what follows from it have no ranges: ", skipped.reason)});
    }
    return notes;
  }

  /// About the first of its samples on which the model gave NaN.
  const std::optional<Warning>& nan_warning() const { return nan_warning_; }
  int64_t first_nan_sample() const { return nan_warning_ ? last_checked_ : INT64_MAX; }

  std::span<const StateFeedback::Pair> links() const { return passes_.front().feedback.pairs(); }

 private:
  bool wants_ranges() const override { return true; }

  void on_value(TensorRef ref, const Value& value) override {
    if (value.type != TensorType::Float32) return;
    record(slot_of(ref), usable_range(value), value.as<float>(), value.rank());
  }

  void on_intermediate(OpRef op, int position, std::span<const float> values) override {
    const auto& intermediates = model_[op].intermediates;
    if (position >= intermediates.size()) return;
    const TensorRef ref{op.subgraph, intermediates[position]};
    record(slot_of(ref), usable_range(values), values, static_cast<int>(model_[ref].shape.size()));
  }

  void record(Slot& slot, Range range, std::span<const float> values, int rank) {
    if (range.empty()) return;
    if (slot.in_sample.empty()) touched_.push_back(&slot);
    slot.in_sample.include(range);
    slot.rank = rank;
    if (all_histograms_) want_histogram(slot);
    if (slot.histogram) slot.histogram->add(values);
    slot.add_moments(values);
  }

  void run(CalibrationPass& pass, const Sample& sample) {
    if (!pass.is_carried) pass.interpreter.reset_state();
    feed_finite(pass.interpreter, sample);
    pass.interpreter.invoke(sample.subgraph);
    pass.feedback.remember(pass.interpreter, sample.subgraph);
    if (!nan_warning_) look_for_nans(pass.interpreter, sample);
  }

  void close_sample(const std::string& origin) {
    std::shared_ptr<const std::string> shared_origin;
    for (Slot* slot : touched_) {
      const Range seen = slot->in_sample;
      if (moving_average_ && !slot->range.empty()) {
        const float past = *moving_average_;
        slot->range = {past * slot->range.min + (1 - past) * seen.min,
                       past * slot->range.max + (1 - past) * seen.max};
      } else {
        slot->range.include(seen);
      }
      const float reach = std::max(-seen.min, seen.max);
      slot->next_furthest = std::max(slot->next_furthest, std::min(reach, slot->furthest));
      if (slot->furthest_origin && reach <= slot->furthest) continue;
      if (!shared_origin) shared_origin = std::make_shared<const std::string>(origin);
      slot->furthest = reach;
      slot->furthest_origin = shared_origin;
    }
  }

  void look_for_nans(Interpreter& interpreter, const Sample& sample) {
    for (const TensorIndex output : model_.subgraphs[sample.subgraph].outputs) {
      const Value& value = interpreter.value({sample.subgraph, output});
      if (value.type != TensorType::Float32 || !value.is_available) continue;
      if (!has_nan(value.as<float>())) continue;
      const auto source = find_nan_source(model_, sample);
      nan_warning_ = {"model-gives-nan",
                      concat("On ", sample.origin, " the float model gives NaN in output ",
                             quoted_name(value.tensor->name),
                             source ? concat(", first written by ", describe(model_, *source)) : "",
                             ". Integers cannot hold NaN, so the ranges leave it out.")};
      return;
    }
  }

  void prepare_for(SubgraphIndex index, const SubgraphSettings& settings) {
    const Subgraph& subgraph = model_.subgraphs[index];
    const auto want_histograms = [&](const std::vector<TensorIndex>& tensors) {
      for (const TensorIndex tensor : tensors) {
        if (tensor != kNoTensor) want_histogram(slot_of({index, tensor}));
      }
    };
    if (wants_histograms(settings.input.setting)) want_histograms(subgraph.inputs);
    if (wants_histograms(settings.output.setting)) want_histograms(subgraph.outputs);
    for (const OpIndex position : subgraph.operators.indices()) {
      const Operator& op = subgraph.operators[position];
      const OpSetting& setting = settings.operators[position].setting;
      if (wants_histograms(setting)) {
        want_histograms(op.inputs);
        want_histograms(op.outputs);
      }
      if (op.code == OpCode::FullyConnected) want_moments(index, op, setting.algorithm);
    }
  }

  static void want_histogram(Slot& slot) {
    if (!slot.histogram) slot.histogram = std::make_unique<Histogram>();
  }

  void want_moments(SubgraphIndex index, const Operator& op, Algorithm algorithm) {
    const AlgorithmRow& row = algorithm_row(algorithm);
    const bool wants_hessian = row.is_fitted && hessians_;
    if (!wants_hessian && !row.reads_mean_squares) return;
    if (op.input(0) == kNoTensor || op.input(1) == kNoTensor) return;
    const Shape& weights = model_[TensorRef{index, op.input(1)}].shape;
    if (weights.empty() || weights.back() <= 0) return;
    Slot& slot = slot_of({index, op.input(0)});
    if (!slot.moments || (wants_hessian && slot.moments->gram.empty())) {
      slot.moments = std::make_unique<Moments>(
          Moments::zero({.columns = static_cast<size_t>(weights.back()), .gram = wants_hessian}));
    }
    slot.wants_mean_squares |= row.reads_mean_squares;
    has_moments_ = true;
  }

  void seed_averages(const Statistics& past) {
    for (const SubgraphIndex subgraph : slots_.indices()) {
      for (const TensorIndex tensor : slots_[subgraph].indices()) {
        const TensorStatistics* earlier = past.find(model_[TensorRef{subgraph, tensor}].name);
        if (earlier) slots_[subgraph][tensor].range = earlier->range;
      }
    }
  }

  template <class Visit>
  void for_each_seen(const Visit& visit) const {
    for (const SubgraphIndex subgraph : slots_.indices()) {
      for (const TensorIndex tensor : slots_[subgraph].indices()) {
        const Slot& slot = slots_[subgraph][tensor];
        if (slot.furthest_origin) visit(TensorRef{subgraph, tensor}, slot);
      }
    }
  }

  Slot& slot_of(TensorRef ref) { return slots_[ref.subgraph][ref.tensor]; }

  const Model& model_;
  std::deque<CalibrationPass> passes_;
  std::optional<float> moving_average_;
  bool is_stream_;
  bool all_histograms_;
  bool hessians_;
  bool has_moments_ = false;
  IndexedVector<SubgraphIndex, IndexedVector<TensorIndex, Slot>> slots_;
  std::vector<Slot*> touched_;
  int64_t samples_ = 0;
  int64_t last_checked_ = 0;
  std::optional<Warning> nan_warning_;
};

/// The last state that came out never went in, but on the device it will.
void share_linked_ranges(const Model& model, std::span<const StateFeedback::Pair> links,
                         Statistics& statistics) {
  for (const StateFeedback::Pair& pair : links) {
    const auto output = statistics.tensors.find(model[pair.output].name);
    const auto input = statistics.tensors.find(model[pair.input].name);
    if (output == statistics.tensors.end() || input == statistics.tensors.end()) continue;
    output->second.range.include(input->second.range);
    input->second.range = output->second.range;
  }
}

}  // namespace

/// Each lane sees other samples, but the union of what they find is the same however those fall.
class Calibrator::State {
 public:
  State(const Model& calibrated, const CalibrationOptions& given, Statistics past)
      : model(calibrated),
        options(given),
        settings(given.settings ? *given.settings : ResolvedRecipe()),
        earlier(std::move(past)) {
    if (options.settings) options.settings = &settings;
    sharing = {.thread_bytes = further_run_bytes(model),
               .is_sequential = lanes.borrow()->depends_on_order()};
  }

  const Model& model;
  CalibrationOptions options;
  ResolvedRecipe settings;
  Statistics earlier;
  Spares<CalibrationLane> lanes{[this, constants = make_shared_constants()] {
    return std::make_unique<CalibrationLane>(model, options, earlier, constants);
  }};
  Sharing sharing;
  int64_t added = 0;
};

Calibrator::Calibrator(const Model& model, const CalibrationOptions& options, Statistics earlier)
    : state_(std::make_unique<State>(model, options, std::move(earlier))) {}

Calibrator::~Calibrator() = default;

void Calibrator::add(std::span<const Sample> samples,
                     const std::function<bool(double share)>& proceed) {
  const auto add_sample = [&](size_t number) {
    if (proceed && !proceed(static_cast<double>(number) / static_cast<double>(samples.size())))
      return;
    state_->lanes.borrow()->add(samples[number], state_->added + static_cast<int64_t>(number));
  };
  for_each_task(samples.size(), add_sample, state_->sharing);
  state_->added += std::ssize(samples);
}

Statistics Calibrator::take_statistics() {
  Statistics all = std::move(state_->earlier);
  for (const auto& lane : state_->lanes.all()) {
    const Statistics fresh = lane->take_statistics();
    merge(all, fresh);
    if (!state_->options.moving_average) continue;
    for (const auto& [name, entry] : fresh.tensors) {
      if (!all.tensors[name].pinned) all.tensors[name].range = entry.range;
    }
  }
  share_linked_ranges(state_->model, state_->lanes.all().front()->links(), all);
  return all;
}

CalibrationNotes Calibrator::notes() const {
  const auto& lanes = state_->lanes.all();
  CalibrationNotes notes;
  for (const auto& lane : lanes) merge(notes, lane->notes());
  // The order in which the lanes met their warnings depends on the threads.
  std::ranges::sort(notes.warnings, {}, &Warning::message);
  const auto& first = *std::ranges::min_element(lanes, {}, &CalibrationLane::first_nan_sample);
  if (const auto& warning = first->nan_warning()) notes.warnings.push_back(*warning);
  return notes;
}

}  // namespace bitpress
