#pragma once

// Quantization-aware training leaves its rounding in the exported graph, as FAKE_QUANT ops or as
// pairs of QUANTIZE and DEQUANTIZE.

#include "core/format/model/model.h"

namespace bitpress {

/// Turns each 8-bit FAKE_QUANT into the pair that computes the same.
void split_fake_quant_ops(Model& model);

/// Makes `output` the constant that QUANTIZE gives for the constant `source`, if it can.
bool fold_quantize(Model& model, TensorRef source, Tensor& output);

/// For the float weights that these parameters gave: `min` and `max` at 127 steps from zero, from
/// which the planner takes the trained scales again.
Quantization trained_bounds(const Quantization& trained);

}  // namespace bitpress
