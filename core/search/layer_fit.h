#pragma once

#include <optional>
#include <vector>

#include "core/fit/layers.h"
#include "core/search/search.h"

namespace bitpress {

/// Patches of a layer's input, as [group, row, column].
struct LayerInputs {
  size_t rows = 0;
  size_t fitted_rows = 0;     ///< The rows from here on come from other samples.
  std::vector<float> actual;  ///< As the quantized model computes them.
  std::vector<float> errors;  ///< The float model's, less `actual`.
};

struct LayerRequest {
  const Layer& layer;
  std::vector<float> matrix;
  std::vector<float> bias;  ///< Empty when the layer has none.
  WeightFormat format;
  WeightChoice planned;
  float input_scale = 0;  ///< 0 unless the bias will be stored in integers.
  Methods methods;
};

struct FittedLayer {
  WeightChoice choice;
  std::vector<float> weights;  ///< The real values of the codes, in the tensor's order.
  std::vector<float> bias;
};

/// Whether `fit_layer` handles weights of this form.
bool can_fit(const Layer& layer, const WeightFormat& format);

/// Chooses codes, scales and a bias under which the layer, given its actual inputs, comes closest
/// to what it computes in the float model.
FittedLayer fit_layer(LayerRequest request, LayerInputs inputs);

}  // namespace bitpress
