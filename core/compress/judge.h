#pragma once

#include "core/compress/compress.h"

namespace bitpress {

/// Adds what the user should know of a result: its measured error, or failing that its weights',
/// and whether the device can run it. Refuses one whose outputs are useless.
void judge_compression(const Model& original, std::span<const Sample> samples, bool allow_degraded,
                       const Progress& progress, Compression& result);

}  // namespace bitpress
