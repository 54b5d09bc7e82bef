#pragma once

#include <optional>
#include <vector>

#include "core/fit/layers.h"
#include "core/quantize/weights/weights.h"
#include "core/run/statistics/moments.h"

namespace bitpress {

struct FitMethods {
  bool clipping = false;
  bool rounding = false;  ///< GPTQ.
  bool refit = false;
  bool bias_correction = false;

  /// These two need the float model's inputs beside the quantized model's.
  bool follows_float() const { return refit || bias_correction; }
};

/// Every fourth sample checks the regression on the others.
inline constexpr size_t kCheckedEvery = 4;

/// What one group of a layer's input channels is like.
struct GroupMoments {
  Moments fitted;
  Moments checked;  ///< From other samples, where the weights are refitted.
};

struct LayerRequest {
  const Layer& layer;
  Data matrix;              ///< Float32, read a few rows at a time.
  std::vector<float> bias;  ///< Corrected if the moments are centred. Empty when there is none.
  WeightFormat format;
  WeightChoice planned;
  std::vector<float> scale_floors;  ///< Empty, or as many as the planned scales.
  float input_scale = 0;            ///< 0 unless the bias will be stored in integers.
  FitMethods methods;
  float damping = 0;
};

struct FittedLayer {
  WeightChoice choice;
  std::vector<float> bias;
};

/// Whether `fit_layer` handles weights of this form.
bool can_fit(const Layer& layer, const WeightFormat& format);

/// Chooses codes, scales and a bias under which the layer, given such inputs, comes closest to what
/// it computes in the float model. Its rows are the tasks of a step. Nothing for a layer with
/// values that no scale can serve.
std::optional<FittedLayer> fit_layer(const LayerRequest& request,
                                     std::span<const GroupMoments> groups);

}  // namespace bitpress
