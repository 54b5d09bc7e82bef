#pragma once

// Activation-aware scaling, as AWQ does (Lin et al., 2024): the columns whose errors cost most are
// made larger, so that they get more of their block's codes, and their inputs smaller to match.

#include <map>
#include <optional>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// By a layer's weights: what a squared error costs in each column.
using ColumnCosts = std::map<BufferIndex, std::vector<float>>;

/// The same function, with the inverse scales in a norm's gains or in the rows of a gated layer.
/// Nothing if no input can take them.
std::optional<Model> with_scaled_columns(const Model& model, const ColumnCosts& costs);

}  // namespace bitpress
