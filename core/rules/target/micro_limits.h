#pragma once

#include <optional>

#include "core/rules/target/profile.h"
#include "core/rules/target/stored_op.h"

namespace bitpress {

/// Why TFLite Micro's kernel refuses these operands or options, or computes wrong numbers from
/// them. Precondition: it has a kernel for the op.
std::optional<Obstacle> micro_operand_obstacle(const StoredOp& stored);

/// Whether an LSTM has all four gates, and no peepholes, projection or layer normalization.
bool is_plain_lstm(const StoredOp& stored);

}  // namespace bitpress
