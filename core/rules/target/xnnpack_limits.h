#pragma once

#include <optional>
#include <string>

#include "core/rules/target/stored_op.h"

namespace bitpress {

/// The limit on options, scales or weights that the op breaks, as a clause that follows
/// "XNNPACK's CONV_2D". Precondition: the op has the operands, types and ranks of its row.
std::optional<std::string> broken_xnnpack_limit(const StoredOp& stored);

}  // namespace bitpress
