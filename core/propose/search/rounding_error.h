// How much each way of storing weights rounds them. A layer's error in the model's outputs grows in
// proportion, so one probe of the layer prices all those ways.
#pragma once

#include <map>

#include "core/propose/search/precisions.h"

namespace bitpress {

/// Replaces a row of weights by what they become in an integer format, and gives the squared error.
/// With `clips`, the scales are those with the least error, and else those of the extremes.
double round_row(std::span<float> row, const TensorConfig& format, bool clips);

class RoundingErrors {
 public:
  /// Reads a few rows of each of the unit's weights. The space must outlive it.
  RoundingErrors(const PrecisionSpace& space, size_t unit);

  /// The squared error over the weights' own power, summed over the unit's layers.
  double of(Form form, bool clips) const;

 private:
  const PrecisionSpace& space_;
  std::map<OpRef, std::vector<std::vector<float>>> rows_;
};

}  // namespace bitpress
