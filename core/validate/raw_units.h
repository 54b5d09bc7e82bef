#pragma once

// A model that takes a table in raw units, such as a salary beside a ratio, has their scaling
// folded into its first layer. That shows in the weights, even without samples.

#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// The layers that read an input of the subgraph, and whose input channels' weights differ so much
/// in size that one scale for a row of them, or for the input, would lose the small ones.
std::vector<OpRef> layers_with_raw_units(const Model& model, SubgraphIndex subgraph);

/// The size that each channel of this input seems to have, if such a layer reads it; else empty.
std::vector<float> raw_units_of(const Model& model, TensorRef input);

}  // namespace bitpress
