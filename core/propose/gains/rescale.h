#pragma once

#include <vector>

#include "core/fit/layers.h"

namespace bitpress {

/// Calls `visit(weight, row, input channel)` along the layer's matrix.
template <class Visit>
void for_each_weight(const Layer& layer, std::vector<float>& matrix, const Visit& visit) {
  float* weight = matrix.data();
  for (size_t row = 0; row < layer.rows; ++row) {
    const size_t first = row / layer.rows_a_group() * layer.depth;
    for (size_t tap = 0; tap < layer.taps; ++tap) {
      for (size_t offset = 0; offset < layer.depth; ++offset) visit(*weight++, row, first + offset);
    }
  }
}

/// Makes the layer read channels with the `input` gains and write them with the `output` gains.
/// Both lists repeat.
void rescale(Model& model, const Layer& layer, const std::vector<float>& input,
             const std::vector<float>& output);

}  // namespace bitpress
