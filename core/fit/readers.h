#pragma once

#include <functional>
#include <vector>

#include "core/fit/layers.h"
#include "core/quantize/plan/plan.h"

namespace bitpress {

/// A weight buffer in one format, with all the ops that read it so, in every signature.
struct WeightReaders {
  WeightFormat format;
  std::vector<Layer> layers;  ///< In run order. They all see the same matrix.
  std::vector<TensorRef> tensors;
  std::vector<float> scale_floors;
  bool has_other_readers = false;  ///< Such as the lookup of a tied embedding.
};

/// The weights that can be fitted and that some op `wants` fitted, in an order in which few are
/// ever partly measured.
std::vector<WeightReaders> find_weights(
    const Model& model, const ResolvedRecipe& settings, const Plan& plan,
    const std::function<bool(OpRef op, TensorRef weights)>& wants);

}  // namespace bitpress
