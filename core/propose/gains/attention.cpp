// A query's channel may take any gain that the key's channel gives up, and a value's any that the
// output layer divides out.

#include <algorithm>
#include <cmath>

#include "core/base/disjoint_sets.h"
#include "core/propose/gains/equalize.h"
#include "core/propose/gains/head_channels.h"
#include "core/propose/gains/noise_terms.h"
#include "core/propose/gains/rescale.h"
#include "core/validate/gains.h"

namespace bitpress {
namespace {

constexpr double kLargestHeadGain = 128;

/// Node 2c stands for channel c's gain and node 2c + 1 for its inverse. A gain that is its own
/// inverse is 1.
class HeadBalancer {
 public:
  HeadBalancer(Model& model, SubgraphIndex index, const Profile& profile, HeadChannels heads)
      : model_(model),
        index_(index),
        profile_(profile),
        heads_(std::move(heads)),
        sets_(2 * heads_.count),
        squares_(heads_.count),
        weights_(heads_.count) {
    for (const auto& pair : heads_.pairs) invert(pair.first, pair.second);
    for (const uint32_t channel : heads_.fixed) invert(channel, channel);
  }

  void keep_pinned(const Statistics& statistics) {
    for (const auto& [tensor, labels] : heads_.labels) {
      const TensorStatistics* known = statistics.find(model_[TensorRef{index_, tensor}].name);
      if (!known || !known->pinned) continue;
      for (const uint32_t channel : labels.channels) invert(channel, channel);
    }
  }

  bool balance(const SubgraphSettings& settings, ChannelGains& record) {
    const std::vector<double> gains =
        least_noise_gains(terms(settings), limits(), /*may_shrink=*/true);
    std::map<TensorIndex, std::vector<float>> factors;
    bool changed = false;
    for (const auto& [tensor, labels] : heads_.labels) {
      std::vector<uint8_t> steps;
      for (const uint32_t channel : labels.channels) {
        const long step = std::lround(std::log2(gains[gain_of(channel)]) * kGainStepsPerOctave);
        steps.push_back(static_cast<uint8_t>(kUnitStep + (is_divided(channel) ? -step : step)));
        factors[tensor].push_back(gain_of_step(steps.back() - kUnitStep));
      }
      if (std::ranges::count(steps, kUnitStep) == std::ssize(steps)) continue;
      record.set_along(model_[TensorRef{index_, tensor}].name, labels.axes, std::move(steps));
      changed = true;
    }
    for (const Layer& layer : heads_.writers)
      rescale(model_, layer, {1}, factors[layer.output.tensor]);
    for (const Layer& layer : heads_.readers)
      rescale(model_, layer, factors[layer.input.tensor], {1});
    return changed;
  }

 private:
  void invert(size_t a, size_t b) {
    sets_.unite(2 * a, 2 * b + 1);
    sets_.unite(2 * a + 1, 2 * b);
  }
  size_t gain_of(size_t channel) {
    return std::min(sets_.set_of(2 * channel), sets_.set_of(2 * channel + 1));
  }
  bool is_divided(size_t channel) { return gain_of(channel) != sets_.set_of(2 * channel); }

  std::vector<double> limits() {
    std::vector<double> all(2 * heads_.count, 1);
    for (size_t channel = 0; channel < heads_.count; ++channel) {
      if (sets_.set_of(2 * channel) != sets_.set_of(2 * channel + 1)) {
        all[gain_of(channel)] = kLargestHeadGain;
      }
    }
    return all;
  }

  /// Gives a term whose channels are the tensor's their gains.
  NoiseTerm with_gains(NoiseTerm term, TensorIndex tensor) {
    const std::vector<uint32_t>& channels = heads_.labels.at(tensor).channels;
    for (size_t at = 0; at < channels.size(); ++at) {
      term.channels[at].gain = gain_of(channels[at]);
      term.channels[at].is_divided ^= is_divided(channels[at]);
    }
    return term;
  }

  NoiseTerm activation_term(TensorRef ref, int bits, const std::vector<double>& weights) {
    NoiseTerm term = activation_noise(profile_.channels.at(ref), bits, weights);
    return with_gains(std::move(term), ref.tensor);
  }

  /// Noise in a logit is, in proportion, noise in the weights of the values. So it counts like
  /// noise relative to the values' signal.
  std::vector<NoiseTerm> terms(const SubgraphSettings& settings) {
    for (const Layer& layer : heads_.writers) {
      const ChannelProfile& seen = profile_.channels.at(layer.output);
      const uint32_t first = heads_.labels.at(layer.output.tensor).channels[0];
      for (size_t row = 0; row < layer.rows; ++row)
        squares_[first + row] = seen.squares[row] / seen.rows;
    }
    for (const auto& [first, second, weight] : heads_.pairs) {
      weights_[first] += weight * squares_[second];
      weights_[second] += weight * squares_[first];
    }
    std::vector<NoiseTerm> all;
    for (const Layer& layer : heads_.readers)
      add_reader(layer, settings.operators[layer.op.op].setting, all);
    for (const Layer& layer : heads_.writers) {
      const auto first = weights_.begin() + heads_.labels.at(layer.output.tensor).channels[0];
      all.push_back(activation_term(layer.output,
                                    settings.operators[layer.op.op].setting.activations->bits,
                                    {first, first + static_cast<ptrdiff_t>(layer.rows)}));
    }
    return all;
  }

  void add_reader(const Layer& layer, const OpSetting& setting, std::vector<NoiseTerm>& all) {
    const std::vector<uint32_t>& channels = heads_.labels.at(layer.input.tensor).channels;
    const ChannelProfile& seen = profile_.channels.at(layer.input);
    std::vector<double> powers(channels.size());
    std::vector<float> matrix = weight_matrix(model_, layer);
    for_each_weight(layer, matrix,
                    [&](double weight, size_t, size_t at) { powers[at] += weight * weight; });
    double of_values = 1e-300;
    double of_sums = 1e-300;
    for (size_t at = 0; at < channels.size(); ++at) {
      of_values += powers[at] * squares_[channels[at]];
      of_sums += powers[at] * seen.squares[at] / seen.rows;
    }
    for (size_t at = 0; at < channels.size(); ++at) {
      weights_[channels[at]] += powers[at] / of_values;
      powers[at] /= of_sums;
    }
    all.push_back(activation_term(layer.input, setting.activations->bits, powers));
    if (layer.groups > 1) return;
    all.push_back(
        with_gains(weight_noise(model_, layer, seen, setting.weights.bits), layer.input.tensor));
  }

  Model& model_;
  SubgraphIndex index_;
  const Profile& profile_;
  HeadChannels heads_;
  DisjointSets sets_;
  std::vector<double> squares_;  ///< By channel: its mean square.
  std::vector<double> weights_;  ///< By channel: what its noise counts for.
};

}  // namespace

bool balance_attention(Model& model, const Profile& profile, const ResolvedRecipe& settings,
                       const Statistics& statistics) {
  std::map<OpRef, Layer> layers = changeable_layers(model);
  std::erase_if(layers, [&](const auto& entry) {
    const auto& [op, layer] = entry;
    const OpSetting& setting = settings[op].setting;
    return setting.mode() != Mode::Static || algorithm_row(setting.algorithm).keeps_values() ||
           !profile.channels.contains(layer.input) || !profile.channels.contains(layer.output);
  });
  ChannelGains record(model);
  bool changed = false;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    HeadBalancer balancer(model, index, profile, trace_heads(model, index, layers));
    balancer.keep_pinned(statistics);
    changed |= balancer.balance(settings.subgraphs[index], record);
  }
  if (changed) record.write_to(model);
  return changed;
}

}  // namespace bitpress
