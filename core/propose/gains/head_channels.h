#pragma once

// Follows the channels of attention's projections through the ops that split them into heads,
// wherever a converter has put them, and back to the layer that merges the heads.

#include <map>
#include <vector>

#include "core/fit/layers.h"

namespace bitpress {

/// The channel that each element of a tensor comes from. The projections' channels are numbered on
/// from one to the next.
struct ChannelLabels {
  uint32_t axes = 0;  ///< A bit for each axis along which the labels differ.
  std::vector<uint32_t> channels;
  double factor = 1;  ///< What scalars have multiplied the values by.
};

struct HeadChannels {
  /// A query's channel and the key's that it multiplies.
  struct Pair {
    uint32_t first = 0;
    uint32_t second = 0;
    double weight = 0;  ///< The square of the product's factor, over the number of heads.
  };

  std::vector<Layer> writers;
  std::vector<Layer> readers;
  size_t count = 0;
  std::map<TensorIndex, ChannelLabels> labels;
  std::vector<Pair> pairs;
  std::vector<uint32_t> fixed;  ///< Channels that reach anything else.
};

/// `layers` are those that may take gains.
HeadChannels trace_heads(const Model& model, SubgraphIndex subgraph,
                         const std::map<OpRef, Layer>& layers);

}  // namespace bitpress
