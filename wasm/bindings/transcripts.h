#pragma once

#include "wasm/bindings/call.h"

namespace bitpress::bindings {

/// The samples with their decoder's too, once the job's data has given the rules of decoding.
std::vector<Sample> with_transcripts(const Call& call, std::vector<Sample> samples,
                                     const Progress& progress = ignore_progress);

}  // namespace bitpress::bindings
