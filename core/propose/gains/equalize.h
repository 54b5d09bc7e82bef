#pragma once

// Cross-layer equalization. A tensor has one scale for all its channels, so a channel with a small
// range is left few codes. Multiplying that channel by a gain in the layer that writes it, and
// dividing by it in those that read it, computes the same function with the codes better used.

#include "core/propose/gains/profile.h"
#include "core/rules/recipe/resolve.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

enum class Balance : uint8_t {
  Activations,  ///< Each channel fills its tensor's range.
  Halfway,      ///< The square root of those gains, which asks less of coarse weights.
  Joint,        ///< The least noise over all activations and weights that share the gains.
  Weights,      ///< A writer's rows match its readers' columns, for weights with one scale.
};

/// Changes the constants of `model` and records the gains in its metadata. Inputs, outputs and
/// tensors with pinned ranges keep their values. False when no channel could be given a gain.
bool equalize(Model& model, const Profile& profile, const ResolvedRecipe& settings,
              const Statistics& statistics, Balance balance);

/// The same for attention, where `equalize` stops: gains between queries and keys, and between
/// values and the output layer. Call it after `equalize`.
bool balance_attention(Model& model, const Profile& profile, const ResolvedRecipe& settings,
                       const Statistics& statistics);

}  // namespace bitpress
