#pragma once

// The kernel table. A kernel here is one function, which checks the operands, sizes the outputs
// and returns the step that computes them.

#include <functional>
#include <span>
#include <string_view>

#include "core/run/runtime/kernel.h"

namespace bitpress::op_kernels {

using Run = std::function<void(OpContext&)>;
using Prepare = Run (*)(OpContext&);

struct Row {
  OpCode code;
  Prepare prepare;
  std::string_view custom_code;
};

using Rows = std::span<const Row>;

Rows shape_rows();
Rows slice_rows();
Rows join_rows();
Rows layout_rows();
Rows unary_rows();
Rows binary_rows();
Rows reduce_rows();
Rows normalization_rows();
Rows index_rows();
Rows select_rows();
Rows search_rows();
Rows segment_rows();
Rows signal_rows();
Rows audio_rows();
Rows volume_rows();
Rows detection_rows();
Rows random_rows();
Rows control_rows();
Rows lstm_rows();
Rows recurrent_rows();
Rows gated_delta_rows();
Rows stablehlo_rows();

}  // namespace bitpress::op_kernels
