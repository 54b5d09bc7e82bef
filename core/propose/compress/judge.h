#pragma once

#include "core/propose/compress/compress.h"

namespace bitpress {

/// Adds a result's verdict, its refusal if it fails, and whether the device can run it.
void judge_compression(const Model& original, const CompressOptions& options,
                       const CompressSamples& samples, const Progress& progress,
                       Compression& result);

}  // namespace bitpress
