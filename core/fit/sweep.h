#pragma once

// Takes the samples through one subgraph, op by op, and measures what each layer reads once all
// before it are quantized.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/fit/layer_fit.h"
#include "core/fit/stream.h"

namespace bitpress {

/// The constants that have been fitted so far.
struct Fitted {
  std::map<TensorRef, FixedWeight> weights;
  std::map<TensorRef, std::vector<float>> biases;
};

/// The real values of the op's constant at `position`, as planned and as fitted. Computed when
/// read.
Data rounded_constant(const Model& model, const Plan& plan, const Fitted& fitted, OpRef op,
                      size_t position);

class Sweep {
 public:
  /// No layer lies past op `last`. Takes as many of the subgraph's samples as fit in memory. The
  /// model, the plan and `fitted` must outlive it.
  Sweep(const Model& model, const Plan& plan, const Fitted& fitted, OpRef last,
        std::span<const Sample> samples, bool follows_float);

  size_t sample_count() const { return samples_.size(); }

  /// Adds the moments of the layer's input to `sums`, unless the samples cannot reach
  /// it. Layers come in run order. `matrix` is read if errors are wanted.
  void measure(const Layer& layer, const Data& matrix, const Moments::Wanted& wanted,
               std::span<GroupMoments> sums);

 private:
  void run_up_to(OpIndex op);
  std::map<TensorIndex, Data> rounded_constants(OpRef ref) const;
  std::vector<Moments> measure_shard(size_t shard, const Layer& layer,
                                     std::span<const float> weights,
                                     const Moments::Wanted& wanted) const;

  const Model& model_;
  const Plan& plan_;
  const Fitted& fitted_;
  SubgraphIndex subgraph_;
  bool follows_float_;
  std::vector<Sample> samples_;
  std::optional<Stream> quantized_;
  std::optional<Stream> exact_;
};

}  // namespace bitpress
