#pragma once

// The algorithms that change the float graph before it is planned: both Hadamard rotations, and
// OSCAR's scaling of input channels. Each keeps the function that the graph computes.

#include <vector>

#include "core/format/model/model.h"
#include "core/rules/recipe/resolve.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

/// Whether transform_weights has anything to do.
bool has_weight_transforms(const ResolvedRecipe& settings);

/// For each subgraph, where each op stood before; kInsertedOp for a new one.
using OpOrigins = IndexedVector<SubgraphIndex, IndexedVector<OpIndex, OpIndex>>;
inline constexpr OpIndex kInsertedOp{-1};

/// Inserts float ops, with float settings, and appends tensors; the old ones keep their indices.
/// Transformed weights stay lazy. `statistics` gains the entries that choose_weight will ask for.
OpOrigins transform_weights(Model& model, ResolvedRecipe& settings, Statistics& statistics);

}  // namespace bitpress
