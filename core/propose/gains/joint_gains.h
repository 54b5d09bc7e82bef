#pragma once

// The gains with the least rounding noise over all the tensors and weights that they touch.

#include <span>
#include <vector>

namespace bitpress {

/// One tensor with one scale. Its noise is the square of its range, which the gains stretch, times
/// what noise counts for in each channel, which they shrink.
struct NoiseTerm {
  struct Channel {
    size_t gain = 0;  ///< Which of the gains it has.
    double below = 0;
    double above = 0;
    double weight = 0;
    bool is_divided = false;  ///< As a layer's weights are by its input's gains.
  };

  std::vector<Channel> channels;
};

/// Each gain lies between 1, or with `may_shrink` its limit's inverse, and its limit. For one
/// tensor alone, it comes to the channel's range to the power -0.75.
std::vector<double> least_noise_gains(std::span<const NoiseTerm> terms,
                                      std::span<const double> limits, bool may_shrink = false);

}  // namespace bitpress
