#pragma once

// `--min-snr`, `--max-bytes` and the curve of size against error.

#include <span>

#include "core/propose/search/search.h"
#include "core/propose/search/tuner.h"

namespace bitpress {

/// `tuner` is null under `--effort fast`. Fills in the result's candidate and curve, and with a
/// tuner gives how that candidate was tuned.
std::optional<Tuned> mix_precisions(const SearchRequest& request, std::span<const Sample> samples,
                                    const Tuner* tuner, const ProgressRange& progress,
                                    SearchResult& result);

}  // namespace bitpress
