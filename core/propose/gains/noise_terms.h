#pragma once

#include <functional>

#include "core/fit/layers.h"
#include "core/propose/gains/joint_gains.h"
#include "core/propose/gains/profile.h"
#include "core/rules/recipe/resolve.h"

namespace bitpress {

/// In these two, channel c has gain c. `weights` say what noise counts for in each.
NoiseTerm activation_noise(const ChannelProfile& profile, int bits,
                           std::span<const double> weights);

/// A row has one scale, so a column that its gain shrinks is left with few codes.
NoiseTerm weight_noise(const Model& model, const Layer& layer, const ChannelProfile& input,
                       int bits);

struct NoiseRequest {
  const Model& model;
  SubgraphIndex subgraph;
  const SubgraphSettings& settings;
  const Profile& profile;
  std::span<const Layer> layers;  ///< Those that will take the gains.
  std::function<size_t(TensorIndex tensor, size_t channel)> gain_of;
};

/// A term for each activation and weight that will be rounded. Each is relative to its own signal,
/// so that all count alike.
std::vector<NoiseTerm> noise_terms(const NoiseRequest& request);

}  // namespace bitpress
