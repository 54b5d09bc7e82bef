#include "core/propose/gains/joint_gains.h"

#include <algorithm>
#include <cmath>

#include "core/base/tasks.h"

namespace bitpress {
namespace {

constexpr int kRounds = 60;

/// The terms are dealt into this many tasks on any number of threads, so their sums have one order.
constexpr size_t kTermShards = 4;

/// Fewer gains than this are moved sooner than another thread wakes.
constexpr size_t kLeastTaskGains = 1024;

/// A range is taken as the 6-norm of its channels' extents, not their maximum. That makes the noise
/// smooth and convex in the gains' logarithms, and leaves small channels room for unseen values.
double sixth_power(double value) { return value * value * value * value * value * value; }

/// How much of the noise would grow with each gain, and how much would shrink.
struct Slopes {
  std::vector<double> growing;
  std::vector<double> shrinking;
};

void add_slopes(const NoiseTerm& term, std::span<const double> gains, Slopes& slopes) {
  const auto factor_of = [&](const NoiseTerm::Channel& channel) {
    return channel.is_divided ? 1 / gains[channel.gain] : gains[channel.gain];
  };
  double below = 1e-300;
  double above = 1e-300;
  double weight = 0;
  for (const NoiseTerm::Channel& channel : term.channels) {
    const double factor = factor_of(channel);
    below += sixth_power(channel.below * factor);
    above += sixth_power(channel.above * factor);
    weight += channel.weight / (factor * factor);
  }
  const double low = std::cbrt(std::sqrt(below));
  const double high = std::cbrt(std::sqrt(above));
  const double range = low + high;
  for (const NoiseTerm::Channel& channel : term.channels) {
    auto& by_range = channel.is_divided ? slopes.shrinking : slopes.growing;
    auto& by_weight = channel.is_divided ? slopes.growing : slopes.shrinking;
    const double factor = factor_of(channel);
    by_range[channel.gain] += weight * range *
                              (low * (sixth_power(channel.below * factor) / below) +
                               high * (sixth_power(channel.above * factor) / above));
    by_weight[channel.gain] += range * range * channel.weight / (factor * factor);
  }
}

}  // namespace

std::vector<double> least_noise_gains(std::span<const NoiseTerm> terms,
                                      std::span<const double> limits, bool may_shrink) {
  std::vector<double> gains(limits.size(), 1);
  std::vector<Slopes> shards(kTermShards);
  const auto add_shard = [&](size_t shard) {
    shards[shard] = {std::vector<double>(gains.size()), std::vector<double>(gains.size())};
    for (size_t term = shard; term < terms.size(); term += kTermShards)
      add_slopes(terms[term], gains, shards[shard]);
  };
  const auto move_gains = [&](size_t first, size_t end) {
    for (size_t index = first; index < end; ++index) {
      double shrinking = 0;
      double growing = 0;
      for (const Slopes& slopes : shards) {
        shrinking += slopes.shrinking[index];
        growing += slopes.growing[index];
      }
      const double ratio = shrinking / growing;
      if (!(ratio > 0) || std::isinf(ratio)) continue;
      // Each side changes with at most the 6th power, so this step never overshoots.
      const double moved = gains[index] * std::cbrt(std::sqrt(std::sqrt(ratio)));
      gains[index] = std::max(std::min(moved, limits[index]), may_shrink ? 1 / limits[index] : 1);
    }
  };
  for (int round = 0; round < kRounds; ++round) {
    for_each_task(kTermShards, add_shard, {.is_sequential = gains.size() < kLeastTaskGains});
    for_each_range(gains.size(), kLeastTaskGains, move_gains);
  }
  return gains;
}

}  // namespace bitpress
