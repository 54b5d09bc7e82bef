#pragma once

// Moments from runs of the whole model as it is stored, for layers that a Sweep cannot reach: those
// of a quantized model, inside a loop, or beside a resource variable.

#include <map>
#include <span>
#include <vector>

#include "core/base/progress.h"
#include "core/fit/layers.h"
#include "core/run/runtime/sample.h"
#include "core/run/statistics/moments.h"

namespace bitpress {

class WholeRuns {
 public:
  /// For the Gram matrices that one pass over the samples measures.
  static constexpr uint64_t kPassBytes = uint64_t{256} << 20;

  /// `layers` have one group each, and come in the order in which they will be taken. The model and
  /// the samples must outlive it.
  WholeRuns(const Model& model, std::vector<Layer> layers, std::span<const Sample> samples,
            Progress progress);

  /// With a Gram matrix, or with no rows where no sample reaches the op. Runs the samples for as
  /// many of the coming layers as fit in a fixed amount of memory.
  Moments take(OpRef op);

 private:
  const Model& model_;
  std::vector<Layer> layers_;
  std::span<const Sample> samples_;
  Progress progress_;
  std::map<OpRef, Moments> measured_;
};

}  // namespace bitpress
