#pragma once

// The ways to choose the one scale of a group of values.

#include <optional>
#include <span>

#include "core/quantize/weights/rounding.h"
#include "core/rules/ops/algorithms.h"

namespace bitpress {

/// What a format can store.
struct ScaleRules {
  CodeLimits limits;
  bool in_blocks = false;

  /// The nearest usable scale. A block's must be a normal float16, and also a bfloat16, which is
  /// what XNNPACK turns it into.
  float storable(float scale) const;

  /// Min/max: the scale that gives `peak` the highest code.
  float for_peak(float peak) const;

  /// The same for many blocks, in place.
  void for_block_peaks(std::span<float> peaks) const;
};

/// Finite values, which symmetric codes are to stand for.
struct Group {
  std::span<const float> values;
  float peak = 0;

  /// How much each value's squared error counts, repeating along `values`; empty for all alike.
  std::span<const float> masses;
};

/// Each of these three starts from AI Edge Quantizer's answer, and moves only to scales whose
/// measured error is lower.

/// OCTAV (Sakr et al., 2022): Newton's method for the clipping point that balances modelled
/// rounding noise against clipping noise.
float octav_scale(const Group& group, const ScaleRules& rules);

/// OSCAR's clipping point, which is the same balance with masses.
float oscar_scale(const Group& group, const ScaleRules& rules);

/// A search over clipping points for the least squared error.
float least_error_scale(const Group& group, const ScaleRules& rules);

/// The scale of values that were quantized once and stored as floats; nothing if they were not.
std::optional<float> recovered_scale(const Group& group, const ScaleRules& rules);

/// One of the above, as an algorithm's row names it.
std::optional<float> searched_scale(ScaleSearch search, const Group& group,
                                    const ScaleRules& rules);

}  // namespace bitpress
