#pragma once

// Steps that map inputs 0 and 1 to output 0, or input 0 and one fixed operand.

#include <optional>

#include "core/run/kernels/convert.h"
#include "core/run/kernels/elementwise.h"
#include "core/run/runtime/ops/rows.h"

namespace bitpress::op_kernels {

Run float_step(const OpContext& context, kernels::Elementwise op, Range limits,
               std::optional<float> operand = std::nullopt);
Run code_step(const OpContext& context, const kernels::CodeArithmetic& arithmetic);

/// Multiplies input 0 by `factor`: all of it for Copy, and its negative values for Prelu.
Run scaling_step(OpContext& context, kernels::Elementwise op, float factor, Range limits);

/// For an 8-bit input: looks up what `code_of` gives for each code.
Run table_step(OpContext& context, const std::function<int32_t(int32_t)>& code_of);

}  // namespace bitpress::op_kernels
