// A causal decoder gives the same scores for its first tokens whatever follows them. So a graph for
// a fixed row of tokens can run on a shorter one, once every axis that counts tokens is known.
#pragma once

#include <bitset>

#include "core/format/model/model.h"

namespace bitpress {

using AxisSet = std::bitset<8>;

/// What one operand of an op must be for a shorter row.
struct ShortOperand {
  OpIndex op{};
  size_t position = 0;
  AxisSet axes;
  /// It lists the extents of the op's output, and `axes` are the output's. Otherwise it is a tensor
  /// that does not depend on the tokens, such as a mask, and `axes` are cut.
  bool is_shape = false;
};

/// Follows the last axis of `tokens` through a graph without calls. Gives nothing if an op merges
/// that axis with another, or is not known to treat all its places alike.
std::optional<std::vector<ShortOperand>> follow_token_axis(const Model& flat, TensorIndex tokens);

/// Whether each tensor is computed from one of `sources`, or is one.
IndexedVector<TensorIndex, bool> reached_from(const Subgraph& subgraph,
                                              std::span<const TensorIndex> sources);

}  // namespace bitpress
