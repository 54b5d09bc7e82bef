#pragma once

// What weight recipes do with constants that no kernel reads as weights.

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// A smaller constant does not repay the ops that would widen it.
inline constexpr int64_t kLargeConstantElements = 1024;

/// Whether the op reads a table whose rows are so short that each scale is stored in one byte.
bool has_byte_scales(const Planning& planning, OpRef ref);

/// Whether the op's weights, or for blocks their scales, are of a size that float16 holds.
bool suits_float16(const Planning& planning, OpRef ref, const WeightFormat& format);

bool exceeds_float16(Planning& planning, TensorRef constant);

/// For the constant that a GATHER or GATHER_ND picks from.
WeightFormat table_format(const Planning& planning, OpRef ref);

}  // namespace bitpress
