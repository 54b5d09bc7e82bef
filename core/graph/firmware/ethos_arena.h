#pragma once

#include <cstdint>

#include "core/format/model/model.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// About how much SRAM Vela plans for a model that it has yet to compile, in its memory mode
/// Shared_Sram and when it optimizes for speed, which is its default.
uint64_t estimate_ethos_arena(const Model& model, Runtime runtime);

}  // namespace bitpress
