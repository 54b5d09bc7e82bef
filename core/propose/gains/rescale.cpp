#include "core/propose/gains/rescale.h"

#include <algorithm>

#include "core/format/model/decode.h"

namespace bitpress {

void rescale(Model& model, const Layer& layer, const std::vector<float>& input,
             const std::vector<float>& output) {
  const auto is_one = [](float gain) { return gain == 1; };
  if (std::ranges::all_of(input, is_one) && std::ranges::all_of(output, is_one)) return;
  std::vector<float> matrix = weight_matrix(model, layer);
  for_each_weight(layer, matrix, [&](float& weight, size_t row, size_t channel) {
    weight *= output[row % output.size()] / input[channel % input.size()];
  });
  replace_constant(model, layer.weights, in_stored_order(layer, std::move(matrix)));
  if (!layer.bias) return;
  std::vector<float> bias = real_values(model, *layer.bias);
  for (size_t row = 0; row < layer.rows; ++row) bias[row] *= output[row % output.size()];
  replace_constant(model, *layer.bias, bias);
}

}  // namespace bitpress
