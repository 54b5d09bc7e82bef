#pragma once

// An instance norm's channels may lie last or, between two transposes, first. This follows where
// they are, for one sample's tensors: those with all its values, and those with one a channel.

#include <map>

#include "core/graph/edit/graph_editor.h"

namespace bitpress {

class InstanceLayout {
 public:
  /// One sample with its channels last, and a fixed number of positions.
  static bool suits(const Tensor& input);

  InstanceLayout(const GraphEditor& graph, TensorIndex input);

  /// Whether the op keeps each channel apart, and its operands agree on where they lie. Notes where
  /// they do in its output. Precondition: the operands that hold all values have been followed.
  bool follow(const Operator& op);

  bool has_channels_last(TensorIndex tensor) const;

 private:
  /// These give the channels' axis, counted from the last, or -1.
  int axis_of_operand(TensorIndex operand) const;
  int axis_after_move(const Operator& op) const;
  bool pools_positions(const Operator& op) const;

  const GraphEditor& graph_;
  int32_t channels_;
  std::map<TensorIndex, int> axes_;
};

}  // namespace bitpress
