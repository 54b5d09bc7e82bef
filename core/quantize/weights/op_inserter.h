#pragma once

// Builds the float ops that undo a weight transform on the activation's side.

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/format/model/edit.h"
#include "core/format/model/model.h"

namespace bitpress {

class OpInserter {
 public:
  OpInserter(Model& model, SubgraphIndex subgraph, NameSet& names)
      : model_(model), subgraph_(subgraph), names_(names) {}

  /// The ops made since the last call, in run order.
  std::vector<Operator> take_ops() { return std::exchange(ops_, {}); }

  /// A float activation shaped and named after `like`.
  TensorIndex activation_like(TensorIndex like, std::string_view suffix);

  /// A constant shaped and named after `like`.
  TensorIndex constant_like(TensorIndex like, std::string_view suffix, BufferIndex buffer);

  /// Whether the custom op can serve: its kernel never resizes its output.
  bool has_fixed_shape(TensorIndex tensor) const;

  /// Each computes `to`, of the same shape, from `from`.
  void rotate_with_custom_op(TensorIndex from, TensorIndex to, int32_t size);
  void rotate_with_builtin_ops(TensorIndex from, TensorIndex to, int32_t size);
  void multiply_rows(TensorIndex from, TensorIndex to, const std::vector<float>& multipliers);

 private:
  const Tensor& tensor(TensorIndex index) const { return model_[TensorRef{subgraph_, index}]; }
  TensorIndex add_tensor(Tensor added, TensorIndex namesake, std::string_view suffix);
  TensorIndex add_integers(TensorIndex namesake, std::string_view suffix, const Shape& values);
  TensorIndex hadamard_matrix(int32_t size);

  TensorIndex reshape_to_rows(TensorIndex from, const Shape& row);
  void reshape_back(TensorIndex from, TensorIndex to, TensorIndex original);
  TensorIndex rotate_last_axis(TensorIndex from);
  TensorIndex swap_last_axes(TensorIndex from);

  Model& model_;
  SubgraphIndex subgraph_;
  NameSet& names_;
  std::vector<Operator> ops_;
  std::map<int32_t, TensorIndex> matrices_;
};

}  // namespace bitpress
