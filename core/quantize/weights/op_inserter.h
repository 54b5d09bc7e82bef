#pragma once

// Builds the float ops that undo a weight transform on the activation's side.

#include <map>
#include <vector>

#include "core/graph/edit/op_builder.h"

namespace bitpress {

class OpInserter : public OpBuilder {
 public:
  using OpBuilder::OpBuilder;

  /// Each computes `to`, of the same shape, from `from`. The custom op needs a fixed shape, as its
  /// kernel never resizes its output.
  void rotate_with_custom_op(TensorIndex from, TensorIndex to, int32_t size);
  void rotate_with_builtin_ops(TensorIndex from, TensorIndex to, int32_t size);
  void multiply_rows(TensorIndex from, TensorIndex to, const std::vector<float>& multipliers);

 private:
  TensorIndex hadamard_matrix(int32_t size);
  void reshape_back(TensorIndex from, TensorIndex to, TensorIndex original);
  TensorIndex rotate_last_axis(TensorIndex from);

  std::map<int32_t, TensorIndex> matrices_;
};

}  // namespace bitpress
