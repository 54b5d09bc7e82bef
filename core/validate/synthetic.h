#pragma once

#include <vector>

#include "core/run/runtime/sample.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

/// `count` seeded samples for each of the subgraphs, as near to real ones as the model lets on:
/// pictures with structure at every scale, token ids within their table, and full masks. Floats
/// span the range that the metadata or the statistics give, else [-1, 1] and [0, 1] in turn, in the
/// raw units that the weights show. Refuses an input that is not numeric as ErrorKind::Unsupported.
std::vector<Sample> synthetic_samples(const Model& model, std::span<const SubgraphIndex> subgraphs,
                                      const Statistics& statistics, int count);

/// The entry subgraphs that none of the samples is for.
std::vector<SubgraphIndex> unsampled_entries(const Model& model, std::span<const Sample> samples);

}  // namespace bitpress
