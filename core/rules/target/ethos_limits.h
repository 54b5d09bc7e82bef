#pragma once

#include <optional>
#include <string>

#include "core/rules/target/stored_op.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// A clause that follows "The Ethos-U55's CONV_2D".
using NpuClause = std::optional<std::string>;

/// A shape as the NPU sees it. All the axes before the last three count as the batch.
struct FeatureMap {
  explicit FeatureMap(const Shape& shape);

  int64_t batch = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  int64_t pixels() const { return batch * height * width; }
};

/// The limit on shapes or options that the op breaks. It reads no scales or weights, so it also
/// serves for an op that is still in float.
NpuClause broken_npu_limit(const StoredOp& stored, Runtime runtime, TensorType activations);

/// The width of a bias beside int16 activations, its sign included.
constexpr int npu_bias_bits(Runtime runtime) { return runtime == Runtime::EthosU85 ? 48 : 40; }

}  // namespace bitpress
