#pragma once

// What a layer's inputs look like, as the Gram matrix X'X with one column for each weight column.

#include <map>
#include <span>
#include <vector>

#include "core/base/progress.h"
#include "core/runtime/sample.h"

namespace bitpress {

/// Whether `op` is a matrix product with few enough columns for a Gram matrix.
bool has_input_gram(const Subgraph& subgraph, const Operator& op);

/// Measured by running the model. Ops that the samples never reach, or past a memory bound, are
/// left out.
std::map<OpRef, std::vector<float>> measure_input_grams(const Model& model,
                                                        std::span<const OpRef> ops,
                                                        std::span<const Sample> samples,
                                                        const Progress& progress);

/// For when there are no samples: neighbouring pixels are alike, and inputs that cannot be negative
/// have a common mean.
std::vector<float> typical_input_gram(const Subgraph& subgraph, const Operator& op);

}  // namespace bitpress
