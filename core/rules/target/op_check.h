#pragma once

#include <optional>

#include "core/rules/target/profile.h"

namespace bitpress {

/// The first reason why the target cannot run one op of a model.
std::optional<Obstacle> check_op(const Model& model, OpRef ref, const Target& target);

}  // namespace bitpress
