#pragma once

// Makes float ops and their tensors for a subgraph. The caller puts the ops in place.

#include <string_view>
#include <utility>
#include <vector>

#include "core/format/model/edit.h"

namespace bitpress {

class OpBuilder {
 public:
  OpBuilder(Model& model, SubgraphIndex subgraph, NameSet& names)
      : model_(model), index_(subgraph), names_(names) {}

  const Tensor& tensor(TensorIndex index) const { return model_[TensorRef{index_, index}]; }
  bool has_fixed_shape(TensorIndex index) const;

  /// The ops made since the last call, in run order.
  std::vector<Operator> take_ops() { return std::exchange(ops_, {}); }

  /// Each new tensor is named after another, with a suffix.
  TensorIndex activation_like(TensorIndex like, std::string_view suffix);
  TensorIndex constant_like(TensorIndex like, std::string_view suffix, BufferIndex buffer);
  TensorIndex constant(TensorIndex namesake, Shape shape, const std::vector<float>& values,
                       std::string_view suffix = "/constant");
  TensorIndex integers(TensorIndex namesake, std::string_view suffix, const Shape& values);

  /// These return the op's output.
  TensorIndex add_op(OpCode code, std::vector<TensorIndex> inputs, TensorIndex to,
                     Options options = {});
  TensorIndex fully_connected(TensorIndex from, TensorIndex weights, TensorIndex bias,
                              TensorIndex to);
  TensorIndex transpose(TensorIndex from, const Shape& order);
  /// Precondition: `to` has at most one dynamic extent.
  TensorIndex reshape(TensorIndex from, TensorIndex to);
  /// To a shape in which one -1 stands for whatever is left.
  TensorIndex reshape_to_rows(TensorIndex from, const Shape& wanted);

 protected:
  TensorIndex add_tensor(Tensor added, TensorIndex namesake, std::string_view suffix);

  Model& model_;
  SubgraphIndex index_;
  NameSet& names_;
  std::vector<Operator> ops_;
};

}  // namespace bitpress
