#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// An op of a finished model, with its tensors at hand.
struct StoredOp {
  StoredOp(const Model& owner, OpRef ref)
      : model(owner), subgraph(owner.subgraphs[ref.subgraph]), op(owner[ref]) {}

  /// Null for one that is left out.
  const Tensor* input(size_t position) const {
    const TensorIndex index = op.input(position);
    return index == kNoTensor ? nullptr : &subgraph.tensors[index];
  }
  const Tensor* output() const {
    return op.outputs.empty() ? nullptr : &subgraph.tensors[op.outputs[0]];
  }
  bool has_input_of(size_t position, TensorType type) const {
    return input(position) != nullptr && input(position)->type == type;
  }
  bool has_constant_input(size_t position) const {
    const Tensor* tensor = input(position);
    return tensor != nullptr && (model.is_constant(*tensor) || tensor->external_buffer != 0);
  }

  const Model& model;
  const Subgraph& subgraph;
  const Operator& op;
};

}  // namespace bitpress
