#include "core/validate/runner.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/run/calibrate/finite.h"
#include "core/run/runtime/memory_plan.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

Model with_inner_tensors_kept(Model model) {
  for (const SubgraphIndex index : entry_subgraphs(model)) {
    std::vector<TensorIndex> kept = stand_ins(model, index);
    kept.append_range(ranked_tensors(model.subgraphs[index]));
    model.subgraphs[index].outputs.append_range(kept);
  }
  return model;
}

/// The tensor at the same place in the other model's list, if the lists are alike.
TensorIndex counterpart(TensorIndex tensor, const std::vector<TensorIndex>& theirs,
                        const std::vector<TensorIndex>& ours) {
  const auto found = std::ranges::find(theirs, tensor);
  return found != theirs.end() && ours.size() == theirs.size() ? ours[found - theirs.begin()]
                                                               : kNoTensor;
}

Array float_array(const Shape& shape, std::span<const float> real) {
  return {TensorType::Float32, shape, Data::copy_of(bytes_of(real))};
}

}  // namespace

Runner::Runner(const Model& reference, const Model& model, const RunOptions& options,
               std::shared_ptr<SharedConstants> constants)
    : reference_(reference),
      model_(with_inner_tensors_kept(model)),
      interpreter_(model_, {.path = options.path,
                            .skip_unsupported = options.skip_unsupported,
                            .drops_weights = is_too_large_to_hold(reference),
                            .constants = std::move(constants)}),
      carries_variables_(options.carries_variables),
      entries_(pair_entries(reference, model)),
      feedback_(reference, options.links) {
  for (const WatchedOutput& output : watched_outputs(reference, {}, {})) {
    const TensorRef ref = output.tensor;
    TensorPair& pair = watched_.emplace_back(ref, TensorRef{ref.subgraph, kNoTensor});
    if (output.use == WatchedUse::Branch) {
      interpreter_.set_observer(&visits_);
      continue;
    }
    const auto entry = std::ranges::find(entries_, ref.subgraph, &EntryPair::reference);
    if (entry == entries_.end()) continue;
    pair.candidate.subgraph = entry->candidate;
    if (output.use == WatchedUse::Port) {
      const auto port = std::ranges::find(entry->outputs, ref, &TensorPair::reference);
      if (port != entry->outputs.end()) pair = *port;
      continue;
    }
    const std::vector<TensorIndex> inner = stand_ins(reference, entry->reference);
    pair.candidate.tensor =
        std::ranges::contains(inner, ref.tensor)
            ? counterpart(ref.tensor, inner, stand_ins(model, entry->candidate))
            : counterpart(ref.tensor, ranked_tensors(reference.subgraphs[entry->reference]),
                          ranked_tensors(model.subgraphs[entry->candidate]));
  }
}

void Runner::set_observer(Observer* observer) {
  visits_.next = observer;
  interpreter_.set_observer(&visits_);
}

void Runner::Visits::on_value(TensorRef ref, const Value& value) {
  subgraphs.insert(ref.subgraph);
  if (next) next->on_value(ref, value);
}

void Runner::Visits::on_op(OpContext& context) {
  if (next) next->on_op(context);
}

/// Codes for a quantized reference would mean something else to another model, so they go over as
/// real values.
Sample Runner::in_own_terms(const Sample& sample, const EntryPair& entry) const {
  const std::vector<TensorIndex>& inputs = reference_.subgraphs[entry.reference].inputs;
  if (sample.inputs.size() != inputs.size()) return sample;  // Feeding it names the fault.
  Sample own{.subgraph = entry.candidate, .origin = sample.origin};
  for (const size_t source : entry.input_sources) {
    Array array = sample.inputs[source];
    const TensorRef input{entry.reference, inputs[source]};
    if (const auto state = states_.find(input); state != states_.end()) {
      array = state->second;
    } else if (array.type == reference_[input].type && array.type != TensorType::Float32 &&
               reference_[input].quantization.is_quantized()) {
      std::vector<float> real(element_count(array.shape));
      Dequantizer(reference_, input, array.shape).decode(array.data, 0, real);
      array = float_array(array.shape, real);
    }
    own.inputs.push_back(std::move(array));
  }
  return own;
}

Outputs Runner::run(const Sample& sample) {
  const auto entry = std::ranges::find(entries_, sample.subgraph, &EntryPair::reference);
  if (entry == entries_.end()) {
    fail(ErrorKind::BadArgument, "Subgraph ", sample.subgraph, " has no signature to run.");
  }
  if (!carries_variables_) interpreter_.reset_state();
  feed_finite(interpreter_, in_own_terms(feedback_.complete(sample), *entry));
  visits_.subgraphs.clear();
  interpreter_.invoke(entry->candidate);

  Outputs outputs(watched_.size());
  for (size_t number = 0; number < watched_.size(); ++number) {
    const auto [theirs, ours] = watched_[number];
    if (theirs.tensor == kNoTensor && visits_.subgraphs.contains(theirs.subgraph))
      outputs[number].emplace();
    if (theirs.subgraph != sample.subgraph || ours.tensor == kNoTensor) continue;
    const Value& value = interpreter_.value(ours);
    if (!value.is_available) continue;
    OutputValues& output = outputs[number].emplace(value.shape);
    read_real(model_, ours, value, output.real);
    for (const StateFeedback::Pair& link : feedback_.pairs()) {
      if (link.output != theirs) continue;
      states_[link.input] = value.quantization().is_quantized()
                                ? float_array(value.shape, output.real)
                                : Array{value.type, value.shape, Data::copy_of(value.view())};
    }
  }
  return outputs;
}

Spares<Runner> spare_runners(const Model& reference, const Model& model,
                             const RunOptions& options) {
  return Spares<Runner>([&, constants = make_shared_constants()] {
    return std::make_unique<Runner>(reference, model, options, constants);
  });
}

}  // namespace bitpress
