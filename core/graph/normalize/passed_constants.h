#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// Converters often keep a branch's or a loop's weights in the caller, and pass them in on every
/// call. This makes each such float32 constant one of the called subgraphs' own, so that its
/// readers see it as weights. Returns how many moved. Leaves dead tensors behind.
int move_passed_constants(Model& model);

}  // namespace bitpress
