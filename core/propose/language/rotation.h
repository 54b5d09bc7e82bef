#pragma once

// Rotates the residual stream, as QuaRot does (Ashkboos et al., 2024). Its outliers then spread
// over all channels, in the activations and in the weights that meet them.

#include <optional>

#include "core/propose/search/search.h"

namespace bitpress {

/// The same function with the rotation folded into the weights, or nothing where that cannot be
/// done. Two cases take one more small layer, which the recipe keeps in float16: embeddings that
/// come from outside, and a tied table, which cannot absorb the last norm's gains.
std::optional<Candidate> with_rotated_stream(const Candidate& candidate);

}  // namespace bitpress
