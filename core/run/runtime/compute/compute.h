#pragma once

// The ops that take most of a model's time, on the SIMD loops of core/run/kernels.

#include "core/run/runtime/ops/rows.h"

namespace bitpress::op_kernels {

Rows convolution_rows();
Rows matrix_rows();
Rows arithmetic_rows();
Rows activation_rows();
Rows conversion_rows();
Rows image_rows();

}  // namespace bitpress::op_kernels
