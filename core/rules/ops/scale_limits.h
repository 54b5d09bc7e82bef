#pragma once

// Scales at which an integer kernel aborts or refuses to load. The planner stays clear of them, and
// the verifier checks that it did.

#include <optional>
#include <string>

#include "core/format/model/model.h"
#include "core/rules/ops/encoding.h"

namespace bitpress {

/// Kernels round a value to a 32-bit code first, and clamp it to the output's type afterwards.
inline constexpr float kLargestUnclampedCode = 0x1p30F;

/// A dynamic kernel whose inputs have a zero point needs the sum of each row of weights. On x86 it
/// adds that in so many lanes of 16 bits, each taking two neighbours in turn.
inline constexpr int64_t kRowSumLanes = 8;

/// Whether an activation, fused or not, can leave the output far narrower than the inputs.
bool clamps_output(const Operator& op);

/// The output's scale must be above this, given the largest scale of each of the two data operands.
float least_output_scale(const Operator& op, TensorType type, float first_scale,
                         float second_scale);

/// The input's scale must be above this.
float least_input_scale(const Operator& op);

/// Why the integer comparisons cannot take such operands, as a clause; nothing when they can.
std::optional<std::string> why_not_comparable(const Encoding& left, const Encoding& right);

/// Whatever the scales, the comparisons round their operands to this.
inline constexpr float kComparisonStep = 0x1p-8F;

}  // namespace bitpress
