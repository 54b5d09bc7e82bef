// Fits a model's weights to its samples, one layer at a time. Each layer is measured on the inputs
// that the quantized layers before it really give, then fitted, and its moments are dropped.
#pragma once

#include <functional>

#include "core/fit/sweep.h"
#include "core/run/language/decoder.h"

namespace bitpress {

struct FitRequest {
  const Model& model;  ///< Float and normalized.
  const ResolvedRecipe& settings;
  const Plan& plan;  ///< Of that model under those settings.
  FitMethods methods;

  /// What the layers are measured on. A decoder takes windows of text, and any other model samples.
  std::span<const Sample> samples;
  std::span<const std::vector<int32_t>> windows;
  const Companions* companions = nullptr;
  const Statistics* saved = nullptr;  ///< Its Hessians take the place of samples.

  /// If set, only the weights whose algorithm asks for it are fitted, less those that this has. One
  /// that cannot be measured is then refused. Otherwise all are fitted that can be.
  const PlanOverrides* known = nullptr;

  /// Told how many weights are done, and can end the work early.
  std::function<bool(size_t done, size_t total)> proceed = [](size_t, size_t) { return true; };

  /// `rounded` are the weights' real values as they were fitted.
  std::function<void(BufferIndex weights, const Moments& moments, const Data& rounded)> on_fitted;
};

Fitted fit_weights(const FitRequest& request);

/// Whether some op's algorithm is a fitted one, and `known` has no choice for its weights.
bool has_unfitted_weights(const Model& model, const ResolvedRecipe& settings,
                          const PlanOverrides& known);

}  // namespace bitpress
