#pragma once

#include <map>

#include "core/quantize/plan/plan.h"

namespace bitpress {

/// The min/max rule of docs/quantization.md. The range is widened to hold 0.
Encoding encoding_for(Range range, TensorType type, bool symmetric);

/// Whether the range is so near 0 that it gives no usable scale.
bool is_degenerate(Range range);

/// The same rule for an activation. One that calibration saw only at 0 gets the range [-1, 1].
Encoding activation_encoding(Range range, const TensorConfig& config);

/// A float32 tensor whose bytes are in the file and never change.
bool is_float_constant(const Model& model, const Tensor& tensor);

/// The values that each float tensor takes: a constant's by reading it, others' from statistics.
class RangeTable {
 public:
  explicit RangeTable(const PlanRequest& request);

  /// Without sentinels. Empty for an activation that calibration never saw.
  Range extremes(TensorRef ref);

  /// What `config` keeps of the extremes, unless the caller has overridden it.
  Range chosen(TensorRef ref, const TensorConfig& config);

  /// From now on, what `chosen` gives for the tensor.
  void settle(TensorRef ref, Range range) { settled_[ref] = range; }

  /// Whether it is a constant that holds a sentinel, an infinity or a NaN.
  bool holds_sentinel(TensorRef ref);

  const TensorStatistics* statistics(TensorRef ref) const;

 private:
  struct Scan {
    Range range;
    bool has_sentinel = false;
  };

  const Scan& scan(const Tensor& constant);
  const Range* override_of(TensorRef ref) const;

  const PlanRequest& request_;
  std::map<TensorRef, Range> settled_;
  std::map<std::pair<BufferIndex, int64_t>, Scan> scans_;  ///< By buffer and element count.
};

}  // namespace bitpress
