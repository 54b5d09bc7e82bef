#pragma once

#include "core/runtime/kernel.h"

namespace bitpress {

/// The kernel of an op that takes most of a model's time: convolutions, matrix products, pools,
/// ADD, SUB, MUL, the RELU family, HARD_SWISH, RESIZE_BILINEAR, QUANTIZE and DEQUANTIZE.
/// Null for any other op.
KernelPointer make_compute_kernel(const Operator& op);

}  // namespace bitpress
