#pragma once

#include "core/graph/normalize/normalize.h"

namespace bitpress {

/// Turns the sparse, narrow float and integer weights of float ops into dense float32 constants,
/// removes the ops that used to do so at run time, and counts them. Leaves dead tensors behind.
void fold_weights(Normalized& normalized);

}  // namespace bitpress
