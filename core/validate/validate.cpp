#include "core/validate/validate.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/runtime/memory_plan.h"
#include "core/validate/layer_comparer.h"
#include "core/validate/output_sums.h"

namespace bitpress {

/// Both models on all samples, with their variables either reset or carried.
class Validator::Pass {
 public:
  Pass(const Model& reference, const Model& candidate, const RunOptions& options,
       const OutputKinds& kinds, bool outputs_only,
       const std::shared_ptr<SharedConstants>& of_reference,
       const std::shared_ptr<SharedConstants>& of_candidate)
      : reference_model_(reference),
        candidate_model_(candidate),
        is_carried_(options.carries_variables),
        reference_(reference, reference, options, of_reference),
        candidate_(reference, candidate, options, of_candidate),
        outputs_(reference, options.links, kinds) {
    if (outputs_only) return;
    tensors_ = pair_tensors(reference, candidate, pair_entries(reference, candidate));
    sums_.resize(tensors_.size());
    layers_.emplace(reference, candidate, tensors_, sums_);
    reference_.set_observer(&*layers_);
    candidate_.set_observer(&*layers_);
    // A second run of the same candidate would move its state on twice.
    if (is_carried_ || !options.links.empty()) {
      corrected_.emplace(reference, candidate, options, of_candidate).set_observer(&*layers_);
    }
  }

  void add(const Sample& sample) {
    const Outputs expected = run(reference_, sample, LayerComparer::Run::Reference);
    outputs_.add(sample, expected, run(candidate_, sample, LayerComparer::Run::Candidate));
    if (layers_) run(corrected_ ? *corrected_ : candidate_, sample, LayerComparer::Run::Corrected);
  }

  void take(std::vector<double>& doubles) {
    outputs_.take(doubles);
    doubles.append_range(doubles_of(std::span(sums_)));
    std::ranges::fill(sums_, MetricSums());
  }

  void merge(std::span<const double>& doubles) {
    outputs_.merge(doubles);
    merge_doubles(doubles_of(std::span(sums_)), doubles);
  }

  void add_to(Validation& validation) const {
    Validation own = outputs_.result();
    describe_tensors(own);
    add_pass(validation, std::move(own), is_carried_);
  }

 private:
  Outputs run(Runner& runner, const Sample& sample, LayerComparer::Run kind) {
    if (layers_) layers_->start(kind);
    return runner.run(sample);
  }

  void describe_tensors(Validation& validation) const {
    const Model& model = reference_model_;
    const ShortNames short_names(model);
    std::optional<Connections> connections;
    for (size_t number = 0; number < tensors_.size(); ++number) {
      const auto [ours, theirs] = tensors_[number];
      const Subgraph& subgraph = model.subgraphs[ours.subgraph];
      if (number == 0 || tensors_[number - 1].reference.subgraph != ours.subgraph) {
        connections.emplace(subgraph);
      }
      const MetricSums& sums = sums_[number];
      if (sums.comparisons == 0) continue;

      TensorComparison tensor{.name = model[ours].name,
                              .short_name = short_names[ours],
                              .tensor = ours,
                              .candidate = theirs,
                              .candidate_type = candidate_model_[theirs].type,
                              .metrics = sums.metrics(),
                              .own_snr_db = snr_db(sums.own_signal, sums.own_noise),
                              .inherited_snr_db = snr_db(sums.signal, sums.noise - sums.own_noise)};
      if (const OpIndex op = connections->producer[ours.tensor]; op != kNoOp) {
        tensor.op = op;
        tensor.op_name = subgraph.operators[op].name();
      }
      validation.tensors.push_back(std::move(tensor));
    }
  }

  const Model& reference_model_;
  const Model& candidate_model_;
  bool is_carried_;
  Runner reference_;
  Runner candidate_;
  std::optional<Runner> corrected_;
  OutputSums outputs_;
  std::vector<TensorPair> tensors_;
  std::vector<MetricSums> sums_;
  std::optional<LayerComparer> layers_;
};

std::vector<TensorComparison> Validation::worst_layers(size_t count) const {
  std::vector<TensorComparison> worst = tensors;
  std::ranges::stable_sort(worst, {}, &TensorComparison::own_snr_db);
  worst.resize(std::min(count, worst.size()));
  return worst;
}

struct Validator::State {
  using Passes = std::vector<std::unique_ptr<Pass>>;

  std::unique_ptr<Passes> make_passes() const {
    auto passes = std::make_unique<Passes>();
    for (const bool is_carried : variable_passes(reference, options.state.keep_state)) {
      const RunOptions run{options.state.links, is_carried, options.path, options.skip_unsupported};
      passes->push_back(std::make_unique<Pass>(reference, candidate, run, options.kinds,
                                               options.outputs_only, of_reference, of_candidate));
    }
    return passes;
  }

  const Model& reference;
  const Model& candidate;
  ValidationOptions options;
  std::shared_ptr<SharedConstants> of_reference = make_shared_constants();
  std::shared_ptr<SharedConstants> of_candidate = make_shared_constants();
  /// These only add up what the spares find, in the order of the samples.
  std::unique_ptr<Passes> totals = make_passes();
  Spares<Passes> spares{[this] { return make_passes(); }};
};

Validator::Validator(const Model& reference, const Model& candidate,
                     const ValidationOptions& options)
    : state_(std::make_unique<State>(reference, candidate, options)) {}

Validator::~Validator() = default;

void Validator::add(std::span<const Sample> samples) {
  State& state = *state_;
  const auto sums_of = [&](size_t number) {
    const auto passes = state.spares.borrow();
    std::vector<double> doubles;
    for (const auto& pass : *passes) {
      pass->add(samples[number]);
      pass->take(doubles);
    }
    return doubles;
  };
  const auto merge = [&](size_t, const std::vector<double>& doubles) {
    std::span<const double> rest = doubles;
    for (const auto& pass : *state.totals) pass->merge(rest);
  };
  // Comparing the layers holds a copy of each of the reference's tensors.
  const uint64_t copied_bytes =
      state.options.outputs_only ? 0 : estimate_memory(state.reference, true).activation_bytes;
  run_tasks(samples.size(), sums_of, merge,
            {.thread_bytes = further_run_bytes(state.reference) +
                             further_run_bytes(state.candidate) + copied_bytes,
             .is_sequential = is_stream(state.reference, state.options.state)});
}

Validation Validator::result() const {
  Validation validation;
  for (const auto& pass : *state_->totals) pass->add_to(validation);
  if (validation.samples == 0) fail(ErrorKind::BadData, "There are no samples to validate on.");
  return validation;
}

}  // namespace bitpress
