#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/fit/layers.h"

namespace bitpress {

/// The inputs behind each output position of a layer, laid out like a row of its weight matrix:
/// the rows of the matrix X for which the layer computes X times its transposed weights.
class Patches {
 public:
  /// There are none when `input` does not fit the layer.
  Patches(const Model& model, const Layer& layer, const Shape& input);

  size_t count() const { return count_; }

  /// Leaves out all but the first `count`.
  void keep_first(size_t count) { count_ = std::min(count_, count); }

  /// Writes `picks` of the patches, at most `count()`, as rows of each group's matrix. The matrices
  /// lie `group_stride` elements apart. The picks are spread evenly, and differ with `sample`.
  void pick(std::span<const float> input, size_t sample, size_t picks, float* into,
            size_t group_stride);

 private:
  void gather(std::span<const float> input, size_t position, float* into, size_t group_stride);

  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t padding = 0;
  };

  /// Where along the input a tap falls; negative in the padding.
  int64_t source(const Axis& axis, int64_t position, int64_t tap) const;

  Layer layer_;
  bool is_transposed_;
  Axis height_;
  Axis width_;
  size_t count_;
  std::vector<float> zeros_;
  std::vector<const float*> pixels_;
};

/// How many patches, of all samples together, tell enough about a layer.
size_t wanted_patches(const Layer& layer);

}  // namespace bitpress
