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
#include "core/run/statistics/gather.h"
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
  CalibrationPass(const Model& model, const CalibrationOptions& options, bool carries)
      : interpreter(model, {.path = options.path,
                            .skip_unsupported = true,
                            .drops_weights = is_too_large_to_hold(model)}),
        feedback(model, options.state.links),
        is_carried(carries) {}

  Interpreter interpreter;
  StateFeedback feedback;
  bool is_carried;
};

}  // namespace

class Calibrator::State final : public Observer {
 public:
  State(const Model& model, const CalibrationOptions& options, Statistics earlier)
      : model_(model),
        moving_average_(options.moving_average),
        is_stream_(is_stream(model, options.state)),
        all_histograms_(options.all_histograms),
        hessians_(options.hessians),
        earlier_(std::move(earlier)) {
    slots_.resize(model.subgraphs.size());
    for (const SubgraphIndex index : model.subgraphs.indices()) {
      slots_[index].resize(model.subgraphs[index].tensors.size());
      if (options.settings) prepare_for(index, options.settings->subgraphs[index]);
    }
    if (moving_average_) seed_averages();
    for (const bool is_carried : variable_passes(model, options.state.keep_state)) {
      passes_.emplace_back(model, options, is_carried).interpreter.set_observer(this);
    }
  }

  void add(const Sample& sample) {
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
    Statistics all = std::move(earlier_);
    merge(all, fresh);
    if (moving_average_) {
      for (const auto& [name, entry] : fresh.tensors) {
        if (!all.tensors[name].pinned) all.tensors[name].range = entry.range;
      }
    }
    share_linked_ranges(all);
    return all;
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
    if (nan_warning_) notes.warnings.push_back(*nan_warning_);
    return notes;
  }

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

  void seed_averages() {
    for (const SubgraphIndex subgraph : slots_.indices()) {
      for (const TensorIndex tensor : slots_[subgraph].indices()) {
        const TensorStatistics* earlier = earlier_.find(model_[TensorRef{subgraph, tensor}].name);
        if (earlier) slots_[subgraph][tensor].range = earlier->range;
      }
    }
  }

  /// The last state that came out never went in, but on the device it will.
  void share_linked_ranges(Statistics& statistics) const {
    for (const StateFeedback::Pair& pair : passes_.front().feedback.pairs()) {
      const auto output = statistics.tensors.find(model_[pair.output].name);
      const auto input = statistics.tensors.find(model_[pair.input].name);
      if (output == statistics.tensors.end() || input == statistics.tensors.end()) continue;
      output->second.range.include(input->second.range);
      input->second.range = output->second.range;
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
  Statistics earlier_;
  IndexedVector<SubgraphIndex, IndexedVector<TensorIndex, Slot>> slots_;
  std::vector<Slot*> touched_;
  int64_t samples_ = 0;
  std::optional<Warning> nan_warning_;
};

Calibrator::Calibrator(const Model& model, const CalibrationOptions& options, Statistics earlier)
    : state_(std::make_unique<State>(model, options, std::move(earlier))) {}

Calibrator::~Calibrator() = default;

void Calibrator::add(const Sample& sample) { state_->add(sample); }

bool Calibrator::depends_on_order() const { return state_->depends_on_order(); }

Statistics Calibrator::take_statistics() { return state_->take_statistics(); }

CalibrationNotes Calibrator::notes() const { return state_->notes(); }

Statistics calibrate_all(const Model& model, const CalibrationOptions& options,
                         std::span<const Sample> samples,
                         const std::function<bool(double share)>& proceed) {
  Calibrator calibrator(model, options);
  const bool is_ordered = calibrator.depends_on_order();
  const auto add = [&](size_t number) {
    if (proceed(static_cast<double>(number) / static_cast<double>(samples.size())))
      calibrator.add(samples[number]);
    return true;
  };
  // Each worker's calibrator sees other samples, but their union is the same however they fall.
  run_tasks(samples.size(), add, [](size_t, bool) {},
            {.tasks_a_round = samples.size(), .is_sequential = is_ordered, .is_balanced = true});
  return gather_statistics(is_ordered ? 1 : worker_count(),
                           [&](size_t) { return calibrator.take_statistics(); });
}

}  // namespace bitpress
