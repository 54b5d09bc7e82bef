#include "core/validate/validate.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/validate/layer_comparer.h"
#include "core/validate/output_sums.h"

namespace bitpress {

/// Both models on all samples, with their variables either reset or carried.
class Validator::Pass {
 public:
  Pass(const Model& reference, const Model& candidate, const RunOptions& options,
       const OutputKinds& kinds, bool outputs_only)
      : reference_model_(reference),
        candidate_model_(candidate),
        is_carried_(options.carries_variables),
        reference_(reference, reference, options),
        candidate_(reference, candidate, options),
        outputs_(reference, options.links, kinds) {
    if (outputs_only) return;
    tensors_ = pair_tensors(reference, candidate, pair_entries(reference, candidate));
    sums_.resize(tensors_.size());
    layers_.emplace(reference, candidate, tensors_, sums_);
    reference_.set_observer(&*layers_);
    candidate_.set_observer(&*layers_);
    // A second run of the same candidate would move its state on twice.
    if (is_carried_ || !options.links.empty()) {
      corrected_.emplace(reference, candidate, options).set_observer(&*layers_);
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

Validator::Validator(const Model& reference, const Model& candidate,
                     const ValidationOptions& options) {
  for (const bool is_carried : variable_passes(reference, options.state.keep_state)) {
    const RunOptions run{options.state.links, is_carried, options.path, options.skip_unsupported};
    passes_.push_back(
        std::make_unique<Pass>(reference, candidate, run, options.kinds, options.outputs_only));
  }
}

Validator::~Validator() = default;

void Validator::add(const Sample& sample) {
  for (const auto& pass : passes_) pass->add(sample);
}

std::vector<double> Validator::take_sums() {
  std::vector<double> doubles;
  for (const auto& pass : passes_) pass->take(doubles);
  return doubles;
}

void Validator::merge(std::span<const double> sums) {
  for (const auto& pass : passes_) pass->merge(sums);
}

Validation Validator::result() const {
  Validation validation;
  for (const auto& pass : passes_) pass->add_to(validation);
  if (validation.samples == 0) fail(ErrorKind::BadData, "There are no samples to validate on.");
  return validation;
}

}  // namespace bitpress
