#pragma once

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// LiteRT's integer DIV fails on some values and is wrong on others. Says so when the ranges of
/// this static op allow either.
std::optional<FloatReason> why_division_is_unsafe(Planning& planning, OpRef ref);

/// Once a static DIV has its encodings: keeps a numerator below the calibrated ones from being such
/// a value.
void bound_numerator(Planning& planning, OpRef ref);

}  // namespace bitpress
