#pragma once

// Finds LayerNorm, RMSNorm and instance norms by what their ops compute, since each converter
// spells them its own way.

#include <optional>
#include <vector>

#include "core/graph/edit/graph_editor.h"

namespace bitpress {

struct Norm {
  /// factors * normalized + offsets, each with one value or one a channel.
  struct Result {
    TensorIndex tensor{};
    std::vector<float> factors;
    std::vector<float> offsets;
    Activation activation = Activation::None;
  };

  TensorIndex input{};
  bool is_instance = false;  ///< Over each channel's positions, not each position's channels.
  bool is_centered = false;
  double epsilon = 0;
  TensorIndex variance{};  ///< With epsilon, times `variance_unit`.
  double variance_unit = 1;
  std::vector<Result> results;  ///< In run order. Those that only lead to others are left out.
};

/// The norm whose root this op takes, if it is one.
std::optional<Norm> norm_rooted_at(const GraphEditor& graph, OpIndex root);

}  // namespace bitpress
