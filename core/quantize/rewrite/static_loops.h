#pragma once

#include "core/quantize/rewrite/rewrite.h"

namespace bitpress {

/// Keras writes each step's result into a sequence by slicing off the rows before and after it,
/// and joining the three parts. The slices change size from step to step, and TFLite Micro never
/// resizes a tensor. This puts one DYNAMIC_UPDATE_SLICE in their place, whose shapes are fixed.
void give_loops_static_shapes(Rewritten& rewritten);

}  // namespace bitpress
