#pragma once

#include <optional>

#include "core/rules/target/profile.h"
#include "core/rules/target/stored_op.h"

namespace bitpress {

/// Why this op makes Vela fail on the whole model, where it might have left the op to the CPU.
std::optional<Obstacle> vela_obstacle(const StoredOp& stored, Runtime runtime);

}  // namespace bitpress
