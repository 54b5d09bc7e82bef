#pragma once

// What weight recipes do with constants that no kernel reads as weights.

#include "core/plan/planning.h"

namespace bitpress {

/// A smaller constant does not repay the ops that would widen it.
inline constexpr int64_t kLargeConstantElements = 1024;

/// For the constant that a GATHER or GATHER_ND picks from.
WeightFormat table_format(const Planning& planning, OpRef ref);

}  // namespace bitpress
