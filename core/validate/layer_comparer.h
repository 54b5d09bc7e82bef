#pragma once

#include <span>
#include <vector>

#include "core/run/runtime/interpreter.h"
#include "core/validate/gains.h"
#include "core/validate/metrics.h"
#include "core/validate/pairing.h"

namespace bitpress {

/// Watches three runs of one sample and compares their tensors.
class LayerComparer final : public Observer {
 public:
  enum class Run : uint8_t {
    Reference,
    Candidate,
    /// The candidate again, with each tensor replaced by the reference's once it is compared. The
    /// error seen then is that of a single layer.
    Corrected,
  };

  /// `sums` has one element a pair.
  LayerComparer(const Model& reference, const Model& candidate, std::span<const TensorPair> pairs,
                std::span<MetricSums> sums);

  void start(Run run);
  void on_value(TensorRef ref, const Value& value) override;

 private:
  struct Track {
    /// The reference's values at each of a loop's first passes.
    std::vector<std::vector<float>> visits;
    size_t recorded = 0;
    size_t compared = 0;
    TensorRef reference;
  };
  using PairNumbers = IndexedVector<SubgraphIndex, IndexedVector<TensorIndex, int32_t>>;

  void record(Track& track, TensorRef ref, const Value& value);
  void compare(Track& track, MetricSums& sums, TensorRef ref, const Value& value);

  const Model& reference_;
  const Model& candidate_;
  ChannelGains reference_gains_;
  ChannelGains candidate_gains_;
  std::span<MetricSums> sums_;
  PairNumbers reference_numbers_;
  PairNumbers candidate_numbers_;
  std::vector<Track> tracks_;
  Run run_ = Run::Reference;
  std::vector<float> expected_;
  std::vector<float> found_;
};

}  // namespace bitpress
