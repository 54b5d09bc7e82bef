#pragma once

// Fits a model's weights to its samples, one layer at a time. Each layer is measured on the inputs
// that the quantized layers before it really give, then fitted, and its moments are dropped.

#include <functional>
#include <span>

#include "core/fit/sweep.h"
#include "core/run/language/decoder.h"

namespace bitpress {

struct FitRequest {
  const Model& model;  ///< Float and normalized.
  const ResolvedRecipe& settings;
  const Plan& plan;  ///< Of that model under those settings.
  std::span<const Sample> samples;
};

/// For a search: fits every layer that it can, by `methods`. `proceed` is told the share that is
/// done, and can end the work early.
Fitted fit_layers(const FitRequest& request, FitMethods methods,
                  const std::function<bool(double share)>& proceed);

struct DecoderFit {
  std::span<const std::vector<int32_t>> windows;
  FitMethods methods;  ///< Not those that follow the float model.
  bool only_fitted_algorithms = false;
  /// `rounded` are the weights' real values as they were fitted.
  std::function<void(BufferIndex weights, const Moments& moments, const Data& rounded)> on_fitted;
  /// Told how many layers are done, and can end the work early.
  std::function<bool(size_t done, size_t total)> proceed;
};

/// The same for a decoder, on windows of text in place of the request's samples.
Fitted fit_decoder(const FitRequest& request, const Companions& companions, const DecoderFit& fit);

/// Whether some op's algorithm is a fitted one, and `known` has no choice for its weights.
bool has_unfitted_weights(const Model& model, const ResolvedRecipe& settings,
                          const PlanOverrides& known);

/// For a recipe: fits those weights, or fails. Hessians among the `saved` statistics take the place
/// of samples. `progress` is told the stage "fit", in weights.
Fitted fit_recipe_weights(const FitRequest& request, const PlanOverrides& known,
                          const Statistics& saved, const Progress& progress);

}  // namespace bitpress
