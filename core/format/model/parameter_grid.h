#pragma once

#include <cstdint>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// Which of a tensor's scales goes with which of its elements.
class ParameterGrid {
 public:
  /// Consecutive elements that share a scale.
  struct Run {
    size_t parameter = 0;
    uint64_t length = 0;
  };

  /// Refuses an axis or block size that does not fit the shape.
  ParameterGrid(const Quantization& quantization, const Shape& shape);

  uint64_t parameter_count() const { return count_; }

  /// Whether each element simply takes the next scale, as with channels on the last axis.
  bool is_cyclic() const {
    return axes_.size() == 1 && axes_[0].stride == 1 && axes_[0].block == 1;
  }

  /// Precondition: `element` is within the shape.
  Run run_at(uint64_t element) const;

 private:
  struct Axis {
    uint64_t stride;
    uint64_t extent;
    uint64_t block;
    uint64_t block_count;
  };

  void add_axis(const Shape& shape, int64_t axis, int64_t block);

  std::vector<Axis> axes_;
  uint64_t count_ = 1;
};

}  // namespace bitpress
