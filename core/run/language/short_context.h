#pragma once

// A window fills little of a long cache, and the mask hides the rest. Cutting that rest off changes
// no result, and makes the cost of attention follow the window.

#include "core/run/language/decoder.h"

namespace bitpress {

/// The positions that the signature's masks cover, not counting a local one. Nothing without a
/// mask.
std::optional<size_t> masked_positions(const Model& flat, const DecoderSignature& ports);

/// Cuts longer masks down to `tokens` positions, with the caches, scores and constants that share
/// their axis. Leaves the flat model as it is if an op uses that axis in another way.
void shorten_context(Model& flat, const DecoderSignature& ports, size_t tokens);

/// Copies a cache into one of more or fewer positions, where the rest is zeros. Returns false
/// unless the two differ in the extent of one axis at most.
bool copy_cache(const Tensor& from, ByteView values, const Tensor& to, MutableByteView into);

}  // namespace bitpress
