#include "core/validate/layer_comparer.h"

#include <algorithm>
#include <functional>

#include "core/run/runtime/ops/numbers.h"

namespace bitpress {
namespace {

constexpr int32_t kUnpaired = -1;

/// Bounds the memory that a tensor inside a loop takes.
constexpr size_t kComparedVisits = 16;

std::vector<float> relative_gains(std::vector<float> reference, std::vector<float> candidate) {
  if (candidate.empty()) candidate.resize(reference.size(), 1);
  if (reference.size() != candidate.size()) return candidate;
  for (size_t channel = 0; channel < candidate.size(); ++channel) {
    candidate[channel] /= reference[channel];
  }
  return candidate;
}

template <class Combine>
void apply_gains(std::span<float> values, std::span<const float> gains, const Combine& combine) {
  if (gains.empty()) return;
  for (size_t first = 0; first + gains.size() <= values.size(); first += gains.size()) {
    for (size_t channel = 0; channel < gains.size(); ++channel) {
      values[first + channel] = combine(values[first + channel], gains[channel]);
    }
  }
}

/// Leaves a value of any other form as it is.
void overwrite(const Value& value, std::span<const float> real) {
  if (value.is_constant || real.size() != value.elements) return;
  if (value.type != TensorType::Float32 && !has_plain_codes(value)) return;
  Value same_bytes = value;
  op_kernels::store_reals(real, same_bytes);
}

}  // namespace

LayerComparer::LayerComparer(const Model& reference, const Model& candidate,
                             std::span<const TensorPair> pairs, std::span<MetricSums> sums)
    : reference_(reference),
      candidate_(candidate),
      reference_gains_(reference),
      candidate_gains_(candidate),
      sums_(sums) {
  for (const Subgraph& subgraph : reference.subgraphs) {
    reference_numbers_.emplace_back(subgraph.tensors.size(), kUnpaired);
  }
  for (const Subgraph& subgraph : candidate.subgraphs) {
    candidate_numbers_.emplace_back(subgraph.tensors.size(), kUnpaired);
  }
  for (const auto& [ours, theirs] : pairs) {
    const auto number = static_cast<int32_t>(tracks_.size());
    reference_numbers_[ours.subgraph][ours.tensor] = number;
    candidate_numbers_[theirs.subgraph][theirs.tensor] = number;
    tracks_.push_back({.reference = ours});
  }
}

void LayerComparer::start(Run run) {
  run_ = run;
  for (Track& track : tracks_) {
    track.compared = 0;
    if (run == Run::Reference) track.recorded = 0;
  }
}

void LayerComparer::on_value(TensorRef ref, const Value& value) {
  const PairNumbers& numbers = run_ == Run::Reference ? reference_numbers_ : candidate_numbers_;
  const int32_t number = numbers[ref.subgraph][ref.tensor];
  if (number == kUnpaired) return;
  if (run_ == Run::Reference) {
    record(tracks_[number], ref, value);
  } else {
    compare(tracks_[number], sums_[number], ref, value);
  }
}

void LayerComparer::record(Track& track, TensorRef ref, const Value& value) {
  if (track.recorded == kComparedVisits) return;
  if (track.recorded == track.visits.size()) track.visits.emplace_back();
  read_real(reference_, ref, value, track.visits[track.recorded++]);
}

void LayerComparer::compare(Track& track, MetricSums& sums, TensorRef ref, const Value& value) {
  if (track.compared == track.recorded) return;
  std::vector<float>& visit = track.visits[track.compared++];
  read_real(candidate_, ref, value, found_);
  const std::vector<float> gains =
      relative_gains(reference_gains_.of(reference_[track.reference], value.shape),
                     candidate_gains_.of(candidate_[ref], value.shape));
  apply_gains(found_, gains, std::divides());
  std::span<const float> expected = visit;
  if (!are_comparable(visit, found_)) {
    expected_ = visit;
    make_comparable(expected_, found_);
    expected = expected_;
  }
  if (run_ == Run::Candidate) {
    sums.add(expected, found_);
    return;
  }
  const Energy energy = energy_of(expected, found_);
  sums.own_signal += energy.signal;
  sums.own_noise += energy.noise;
  apply_gains(visit, gains, std::multiplies());
  overwrite(value, visit);
}

}  // namespace bitpress
