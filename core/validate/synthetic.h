#pragma once

#include <vector>

#include "core/run/runtime/sample.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

/// `count` seeded samples for each signature, as near to real ones as the model lets on: pictures
/// with structure at every scale, token ids within their table, and full masks. Floats span the
/// range that the metadata or the statistics give, else [-1, 1] and [0, 1] in turn. Refuses an
/// input that is not numeric as ErrorKind::Unsupported.
std::vector<Sample> synthetic_samples(const Model& model, const Statistics& statistics, int count);

}  // namespace bitpress
