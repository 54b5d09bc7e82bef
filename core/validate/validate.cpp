#include "core/validate/validate.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/calibrate/finite.h"
#include "core/model/graph.h"
#include "core/validate/layer_comparer.h"

namespace bitpress {
namespace {

/// How many scores an output holds if it is one row of them, else 0.
size_t score_count(const Value& value) {
  const bool is_one_row = !value.shape.empty() && value.shape.back() == value.elements;
  return is_one_row && value.elements > 1 ? value.elements : 0;
}

int64_t best_of(const std::vector<float>& scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

/// The class that an output predicts: its best score, its one integer, or whether its one
/// probability passes a half.
std::optional<int64_t> prediction(const Value& reference, const std::vector<float>& real) {
  if (score_count(reference) > 0) return best_of(real);
  if (reference.elements != 1) return std::nullopt;
  const bool is_class = type_row(reference.type).type_class != TypeClass::Float &&
                        !reference.quantization().is_quantized();
  if (is_class) return static_cast<int64_t>(std::clamp(real[0], -1.0F, 1e9F));
  return real[0] > 0.5F ? 1 : 0;
}

/// Doubles only, like MetricSums.
struct Counts {
  double samples = 0;
  double labelled = 0;
  double reference_hits = 0;
  double candidate_hits = 0;
};

template <class Sums>
std::span<double> doubles_of(std::span<Sums> sums) {
  return {reinterpret_cast<double*>(sums.data()), sums.size_bytes() / sizeof(double)};
}

}  // namespace

class Validator::State {
 public:
  State(const Model& reference, const Model& candidate, const ValidationOptions& options)
      : reference_(reference, {.path = options.path}),
        candidate_(candidate, {.path = options.path}),
        entries_(pair_entries(reference, candidate)),
        feedback_(reference, options.links) {
    for (const EntryPair& entry : entries_) {
      outputs_.insert(outputs_.end(), entry.outputs.begin(), entry.outputs.end());
    }
    if (!options.outputs_only) tensors_ = pair_tensors(reference, candidate, entries_);
    sums_.resize(outputs_.size() + tensors_.size());
    if (options.outputs_only) return;
    layers_.emplace(reference, candidate, tensors_, std::span(sums_).subspan(outputs_.size()));
    reference_.set_observer(&*layers_);
    candidate_.set_observer(&*layers_);
  }

  void add(const Sample& given) {
    const Sample sample = feedback_.complete(given);
    const auto entry = std::ranges::find(entries_, sample.subgraph, &EntryPair::reference);
    if (entry == entries_.end()) {
      fail(ErrorKind::BadArgument, "Subgraph ", sample.subgraph, " has no signature to run.");
    }
    run(reference_, sample, LayerComparer::Run::Reference);
    const Sample translated = for_candidate(sample, *entry);
    run(candidate_, translated, LayerComparer::Run::Candidate);
    compare_outputs(sample);
    remember_states(*entry);
    if (layers_) run(candidate_, translated, LayerComparer::Run::Corrected);
    counts_.samples += 1;
  }

  std::vector<double> take_sums() {
    const auto counts = doubles_of(std::span(&counts_, 1));
    const auto metrics = doubles_of(std::span(sums_));
    std::vector<double> all(counts.begin(), counts.end());
    all.insert(all.end(), metrics.begin(), metrics.end());
    counts_ = {};
    std::ranges::fill(sums_, MetricSums());
    return all;
  }

  void merge(std::span<const double> more) {
    const auto counts = doubles_of(std::span(&counts_, 1));
    const auto metrics = doubles_of(std::span(sums_));
    if (more.size() != counts.size() + metrics.size()) {
      fail(ErrorKind::Internal, "The workers compared different tensors.");
    }
    const double* next = more.data();
    for (double& sum : counts) sum += *next++;
    for (double& sum : metrics) sum += *next++;
  }

  Validation result() const {
    if (counts_.samples == 0) fail(ErrorKind::BadData, "There are no samples to validate on.");
    Validation validation{.samples = static_cast<int64_t>(counts_.samples)};
    describe_outputs(validation);
    describe_tensors(validation);
    if (counts_.labelled > 0) {
      validation.accuracy = {static_cast<int64_t>(counts_.labelled),
                             counts_.reference_hits / counts_.labelled,
                             counts_.candidate_hits / counts_.labelled};
    }
    return validation;
  }

 private:
  void run(Interpreter& interpreter, const Sample& sample, LayerComparer::Run kind) {
    if (layers_) layers_->start(kind);
    interpreter.reset_state();
    feed_finite(interpreter, sample);
    interpreter.invoke(sample.subgraph);
  }

  /// Codes for a quantized reference would mean something else to the candidate, so they go over
  /// as real values.
  Sample for_candidate(const Sample& sample, const EntryPair& entry) {
    Sample translated{.subgraph = entry.candidate, .origin = sample.origin};
    const Model& model = reference_.model();
    for (const size_t source : entry.input_sources) {
      Array array = sample.inputs.at(source);
      const TensorRef input{entry.reference, model.subgraphs[entry.reference].inputs[source]};
      if (const auto state = candidate_states_.find(input); state != candidate_states_.end()) {
        array = state->second;
      } else if (array.type != TensorType::Float32 && model[input].quantization.is_quantized()) {
        read_real(model, input, reference_.value(input), expected_);
        array = {TensorType::Float32, array.shape, Data::copy_of(bytes_of(expected_))};
      }
      translated.inputs.push_back(std::move(array));
    }
    return translated;
  }

  void remember_states(const EntryPair& entry) {
    feedback_.remember(reference_, entry.reference);
    for (const StateFeedback::Pair& link : feedback_.pairs()) {
      const auto output = std::ranges::find(entry.outputs, link.output, &TensorPair::reference);
      if (output == entry.outputs.end()) continue;
      const Value& value = candidate_.value(output->candidate);
      Array& state = candidate_states_[link.input];
      if (value.quantization().is_quantized()) {
        read_real(candidate_.model(), output->candidate, value, found_);
        state = {TensorType::Float32, value.shape, Data::copy_of(bytes_of(found_))};
      } else {
        state = {value.type, value.shape, Data::copy_of(value.view())};
      }
    }
  }

  void compare_outputs(const Sample& sample) {
    std::optional<int32_t> label = sample.label;
    for (size_t number = 0; number < outputs_.size(); ++number) {
      const auto [ours, theirs] = outputs_[number];
      if (ours.subgraph != sample.subgraph) continue;
      const Value& value = reference_.value(ours);
      read_real(reference_.model(), ours, value, expected_);
      read_real(candidate_.model(), theirs, candidate_.value(theirs), found_);
      MetricSums& sums = sums_[number];
      sums.non_finite += loses_finiteness(expected_, found_) ? 1 : 0;
      make_comparable(expected_, found_);
      if (score_count(value) > 0) {
        sums.rankings += 1;
        sums.agreements += best_of(expected_) == best_of(found_) ? 1 : 0;
      }
      if (label && prediction(value, expected_)) {
        counts_.labelled += 1;
        counts_.reference_hits += prediction(value, expected_) == *label ? 1 : 0;
        counts_.candidate_hits += prediction(value, found_) == *label ? 1 : 0;
        label.reset();
      }
      sums.add(expected_, found_);
    }
  }

  void describe_outputs(Validation& validation) const {
    for (size_t number = 0; number < outputs_.size(); ++number) {
      const MetricSums& sums = sums_[number];
      if (sums.comparisons == 0) continue;
      const TensorRef ref = outputs_[number].reference;
      OutputComparison output{.name = reference_.model()[ref].name,
                              .tensor = ref,
                              .metrics = sums.metrics(),
                              .is_silent = sums.signal == 0,
                              .is_finite = sums.non_finite == 0};
      if (sums.rankings > 0) output.top1_agreement = sums.agreements / sums.rankings;
      validation.outputs.push_back(std::move(output));
    }
    const bool all_silent = std::ranges::all_of(validation.outputs, &OutputComparison::is_silent);
    validation.snr_db = validation.worst_snr_db = snr_db(1, 0);
    double count = 0;
    for (const OutputComparison& output : validation.outputs) {
      if (output.is_silent && !all_silent) continue;
      validation.snr_db += (output.metrics.snr_db - validation.snr_db) / ++count;
      validation.worst_snr_db = std::min(validation.worst_snr_db, output.metrics.snr_db);
    }
  }

  void describe_tensors(Validation& validation) const {
    const Model& model = reference_.model();
    std::optional<Connections> connections;
    for (size_t number = 0; number < tensors_.size(); ++number) {
      const auto [ours, theirs] = tensors_[number];
      const Subgraph& subgraph = model.subgraphs[ours.subgraph];
      if (number == 0 || tensors_[number - 1].reference.subgraph != ours.subgraph) {
        connections.emplace(subgraph);
      }
      const MetricSums& sums = sums_[outputs_.size() + number];
      if (sums.comparisons == 0) continue;
      TensorComparison tensor{.name = model[ours].name,
                              .tensor = ours,
                              .candidate = theirs,
                              .candidate_type = candidate_.model()[theirs].type,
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

  Interpreter reference_;
  Interpreter candidate_;
  std::vector<EntryPair> entries_;
  StateFeedback feedback_;
  std::map<TensorRef, Array> candidate_states_;  ///< By the reference's input.
  std::vector<TensorPair> outputs_;
  std::vector<TensorPair> tensors_;
  Counts counts_;
  std::vector<MetricSums> sums_;  ///< The outputs', then the tensors'.
  std::optional<LayerComparer> layers_;
  std::vector<float> expected_;
  std::vector<float> found_;
};

std::vector<TensorComparison> Validation::worst_layers(size_t count) const {
  std::vector<TensorComparison> worst = tensors;
  std::ranges::stable_sort(worst, {}, &TensorComparison::own_snr_db);
  worst.resize(std::min(count, worst.size()));
  return worst;
}

Validator::Validator(const Model& reference, const Model& candidate,
                     const ValidationOptions& options)
    : state_(std::make_unique<State>(reference, candidate, options)) {}

Validator::~Validator() = default;

void Validator::add(const Sample& sample) { state_->add(sample); }

std::vector<double> Validator::take_sums() { return state_->take_sums(); }

void Validator::merge(std::span<const double> sums) { state_->merge(sums); }

Validation Validator::result() const { return state_->result(); }

}  // namespace bitpress
