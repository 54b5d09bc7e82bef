#pragma once

#include <optional>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/propose/auto/choose.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// All that a caller chooses, apart from the recipe.
struct QuantizeOptions {
  /// Without one, the recipe's INPUT or OUTPUT rules decide.
  std::optional<TensorType> input_type;
  std::optional<TensorType> output_type;
  Target target;
  SearchOptions search;
  StateOptions state;
  Thresholds thresholds;
  AutoFeedback feedback;

  /// Gives one range to tensors of equal name and shape in different signatures.
  bool align = false;

  /// Hands out a result that fails its verdict, with a warning.
  bool allow_degraded = false;

  /// What the algorithms that fit weights go by, where the statistics hold no Hessians.
  std::span<const Sample> fitting_samples;
};

/// From `QuantizeOptions` of the API.
void from_json(const Json& json, QuantizeOptions& options);

}  // namespace bitpress
