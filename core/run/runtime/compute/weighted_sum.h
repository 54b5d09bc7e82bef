#pragma once

// The arithmetic that convolutions and matrix products share: float, integer or dynamic-range,
// as the operands' types decide.

#include <cstddef>
#include <memory>

#include "core/run/kernels/window.h"
#include "core/run/runtime/ops/rows.h"

namespace bitpress::op_kernels {

struct WeightedSumSpec {
  kernels::Convolution shape;
  int input_position = 0;
  int weights_position = 1;
  int bias_position = 2;

  /// The axis of the weights that per-channel scales run along.
  int channel_axis = 0;
};

/// The operands of one product. BATCH_MATMUL has many in its tensors.
struct Slice {
  const void* input = nullptr;
  size_t first_weight = 0;
  void* output = nullptr;
};

class WeightedSum {
 public:
  virtual ~WeightedSum() = default;

  /// May give the extremes of a float output, if the context wants them.
  virtual std::optional<Range> run(OpContext& context, const Slice& slice) = 0;
};

/// Checks types, scales and the bias. Precondition: the operands have the extents in `spec.shape`.
std::shared_ptr<WeightedSum> make_weighted_sum(OpContext& context, const WeightedSumSpec& spec);

/// Sizes the output of an op that is one such sum, and gives its step.
Run prepare_weighted_sum(OpContext& context, const WeightedSumSpec& spec,
                         const Shape& output_shape);

}  // namespace bitpress::op_kernels
