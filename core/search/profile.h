#pragma once

// What the float model's activations look like in more detail than calibration keeps.

#include <map>
#include <span>
#include <vector>

#include "core/base/range.h"
#include "core/runtime/sample.h"
#include "core/search/progress_range.h"

namespace bitpress {

/// One value for each index along a tensor's last axis. Ranges hold zero.
struct ChannelProfile {
  std::vector<float> lowest;
  std::vector<float> highest;
  std::vector<float> nonzeros;
  double rows = 0;
};

struct Profile {
  /// Of float activations whose last extent is as declared, and that hold ordinary numbers.
  std::map<TensorRef, ChannelProfile> channels;

  /// For each SOFTMAX, the logits outside which clipping would not change its int8 output.
  std::map<OpRef, Range> deciding_logits;
};

Profile profile_model(const Model& model, std::span<const Sample> samples,
                      const ProgressRange& progress);

}  // namespace bitpress
