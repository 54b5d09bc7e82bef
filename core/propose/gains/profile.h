#pragma once

// What the float model's activations look like in more detail than calibration keeps.

#include <map>
#include <set>
#include <span>
#include <vector>

#include "core/base/progress_range.h"
#include "core/base/range.h"
#include "core/run/runtime/sample.h"

namespace bitpress {

/// One value for each index along a tensor's last axis. Ranges hold zero.
struct ChannelProfile {
  std::vector<float> lowest;
  std::vector<float> highest;
  std::vector<float> nonzeros;
  std::vector<float> squares;  ///< Summed over the rows.
  double rows = 0;

  /// How far from zero each channel is expected to reach on other samples.
  std::vector<float> below;
  std::vector<float> above;
};

struct Profile {
  /// Of float activations whose last extent is as declared, and that hold ordinary numbers.
  std::map<TensorRef, ChannelProfile> channels;

  /// For each SOFTMAX, the logits outside which clipping would not change its int8 output.
  std::map<OpRef, Range> deciding_logits;

  /// For the input of each root that may be a norm's: the range of each declared element.
  std::map<TensorRef, std::vector<Range>> radicands;

  /// The inputs of gates. Their `lowest` stop where the gate is shut, as nothing below counts.
  std::set<TensorRef> gated;

  /// Sums of logits and a bounded mask, with the logits.
  std::map<TensorRef, TensorIndex> masked_logits;

  void shut_below(TensorRef gate_input, float floor);
};

Profile profile_model(const Model& model, std::span<const Sample> samples,
                      const ProgressRange& progress);

}  // namespace bitpress
