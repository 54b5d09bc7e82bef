#pragma once

#include <optional>

#include "core/format/model/model.h"

namespace bitpress {

/// The first op whose options hold a position in the file, as those of a model compiled for an NPU
/// do. The bytes there belong to no buffer, so a rewritten file would lose them.
std::optional<OpRef> find_compiled_code(const Model& model);

}  // namespace bitpress
