#pragma once

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// The weight format nearest to the recipe's that the op's kernels read correctly.
struct WeightForm {
  WeightFormat format;
  std::string change;  ///< Why it is not the recipe's, as a clause; empty when it is.
};

/// Precondition: the op has constant weights, and its plan has a precision that is not float.
WeightForm choose_weight_form(const Planning& planning, OpRef ref);

/// Whether it is a convolution with float16 weights and a bias. Older builds of XNNPACK,
/// LiteRT.js's among them, take that only with a float16 bias, and else run it many times slower or
/// not at all.
bool has_bias_to_halve(const Planning& planning, OpRef ref);
bool can_mix_float_widths(const Planning& planning, OpRef ref);

/// Why the target cannot run the op at this precision, as a clause; nothing when it can.
std::optional<std::string> why_target_refuses(const Planning& planning, OpRef ref,
                                              const std::optional<WeightFormat>& weights);

}  // namespace bitpress
