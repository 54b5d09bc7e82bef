#include "core/propose/gains/equalize.h"

#include <algorithm>
#include <cmath>

#include "core/base/disjoint_sets.h"
#include "core/fit/layers.h"
#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/propose/gains/channel_flow.h"
#include "core/propose/gains/importance.h"
#include "core/propose/gains/joint_gains.h"
#include "core/propose/gains/noise_terms.h"
#include "core/propose/gains/rescale.h"
#include "core/validate/gains.h"

namespace bitpress {
namespace {

/// A channel is raised only until its noise is about this share of an average channel's. More would
/// gain little, and the room left over keeps a rarely used channel from clipping on new data.
constexpr double kEnoughShare = 0.5;

constexpr double kLargestJointGain = 1024;

/// How much further than in calibration a channel must be free to go before a ReLU6 stops it, where
/// no int8 range would stop it anyway.
constexpr float kClampHeadroom = 2;

/// Channels that must share a gain, with the most that each set may have.
class GainSets : private DisjointSets {
 public:
  explicit GainSets(size_t count) : DisjointSets(count), limits_(count, INFINITY) {}

  using DisjointSets::set_of;
  void join(size_t a, size_t b) {
    limit(a, limit_of(b));
    unite(a, b);
  }
  void limit(size_t node, double most) {
    double& known = limits_[set_of(node)];
    known = std::min(known, most);
  }
  double limit_of(size_t node) { return limits_[set_of(node)]; }

 private:
  std::vector<double> limits_;
};

/// The share of its tensor's range that each channel may use, on the side where it uses more.
std::vector<double> filled_shares(const ChannelProfile& profile) {
  const double below = -std::ranges::min(profile.lowest);
  const double above = std::ranges::max(profile.highest);
  // Widening a short side costs the range little, so it does not hold a channel back.
  const double least_side = std::max(std::max(below, above) / 4, 1e-30);
  std::vector<double> shares;
  for (size_t channel = 0; channel < profile.lowest.size(); ++channel) {
    shares.push_back(std::max(profile.below[channel] / std::max(below, least_side),
                              profile.above[channel] / std::max(above, least_side)));
  }
  return shares;
}

class Equalizer {
 public:
  Equalizer(Model& model, SubgraphIndex index, const Profile& profile,
            const std::map<OpRef, Layer>& layers)
      : model_(model),
        index_(index),
        subgraph_(model.subgraphs[index]),
        profile_(profile),
        candidates_(layers),
        sets_(number_channels()) {}

  void tie_channels(const SubgraphSettings& settings, const Statistics& statistics) {
    const Connections connections(subgraph_);
    for (const TensorIndex tensor : subgraph_.inputs) freeze(tensor);
    for (const TensorIndex tensor : subgraph_.outputs) freeze(tensor);
    for (const TensorIndex tensor : subgraph_.tensors.indices()) {
      const TensorStatistics* known = statistics.find(subgraph_.tensors[tensor].name);
      if (known && known->pinned) freeze(tensor);
    }
    for (const OpIndex op : subgraph_.operators.indices()) {
      const OpSetting& setting = settings.operators[op].setting;
      if (!tie_layer(op, setting) && !tie_constant(op, connections) && !tie_flows(op)) {
        freeze_operands(op, {});
      }
      const bool is_int8 = setting.mode() == Mode::Static && setting.activations->bits <= 8;
      keep_below_clamp(subgraph_.operators[op], is_int8 ? 1 : kClampHeadroom);
    }
  }

  void balance_activations(double strength) {
    const auto importance = channel_importance(model_, index_, profile_);
    for (const TensorIndex tensor : subgraph_.tensors.indices()) {
      if (channels_of(tensor) == 0) continue;
      const std::vector<double> shares = filled_shares(profile_.channels.at({index_, tensor}));
      const std::vector<double>& weights = importance[tensor];
      double typical = 0;
      for (size_t channel = 0; channel < shares.size(); ++channel) {
        typical += weights[channel] * shares[channel] * shares[channel] / shares.size();
      }
      for (size_t channel = 0; channel < shares.size(); ++channel) {
        const double enough = kEnoughShare * typical / std::max(weights[channel], 1e-300);
        const double share = std::sqrt(shares[channel] * shares[channel] + enough);
        sets_.limit(node(tensor, channel), std::pow(share, -strength));
      }
    }
  }

  void balance_jointly(const SubgraphSettings& settings) {
    std::vector<double> limits(first_nodes_.back());
    for (size_t set = 0; set < limits.size(); ++set) {
      limits[set] = std::min(sets_.limit_of(set), kLargestJointGain);
    }
    const std::vector<NoiseTerm> terms = noise_terms(
        {model_, index_, settings, profile_, layers_,
         [&](TensorIndex tensor, size_t channel) { return sets_.set_of(node(tensor, channel)); }});
    const std::vector<double> gains = least_noise_gains(terms, limits);
    for (size_t set = 0; set < gains.size(); ++set) {
      if (sets_.set_of(set) == set) sets_.limit(set, gains[set]);
    }
  }

  void balance_weights() {
    std::vector<double> written(first_nodes_.back());
    std::vector<double> read(first_nodes_.back());
    for (const Layer& layer : layers_) {
      std::vector<float> matrix = weight_matrix(model_, layer);
      const auto [lowest, highest] = std::ranges::minmax(matrix);
      const double largest = std::max<double>({-lowest, highest, 1e-30});
      for_each_weight(layer, matrix, [&](float weight, size_t row, size_t channel) {
        double& in_row = written[sets_.set_of(node(layer.output.tensor, row))];
        double& in_column = read[sets_.set_of(node(layer.input.tensor, channel))];
        in_row = std::max(in_row, std::abs(weight) / largest);
        in_column = std::max(in_column, std::abs(weight) / largest);
      });
    }
    for (size_t set = 0; set < written.size(); ++set) {
      if (sets_.set_of(set) != set) continue;
      sets_.limit(set, written[set] > 0 ? std::sqrt(read[set] / written[set]) : 1);
    }
  }

  bool apply(ChannelGains& record) {
    IndexedVector<TensorIndex, std::vector<float>> gains(subgraph_.tensors.size());
    bool changed = false;
    for (const TensorIndex tensor : subgraph_.tensors.indices()) {
      std::vector<uint8_t> steps = steps_of(tensor);
      for (const uint8_t step : steps) gains[tensor].push_back(gain_of_step(step));
      if (steps.empty() || std::ranges::max(steps) == 0) continue;
      record.set(subgraph_.tensors[tensor].name, std::move(steps));
      changed = true;
    }
    for (const Layer& layer : layers_) {
      rescale(model_, layer, gains[layer.input.tensor], gains[layer.output.tensor]);
    }
    for (const auto& [constant, output] : constants_) {
      const std::vector<float>& factors = gains[output];
      if (std::ranges::max(factors) == 1) continue;
      std::vector<float> values = real_values(model_, {index_, constant});
      for (size_t at = 0; at < values.size(); ++at) values[at] *= factors[at % factors.size()];
      replace_constant(model_, {index_, constant}, values);
    }
    return changed;
  }

 private:
  size_t number_channels() {
    first_nodes_ = {0};
    for (const TensorIndex tensor : subgraph_.tensors.indices()) {
      const auto found = profile_.channels.find({index_, tensor});
      const size_t count = found == profile_.channels.end() ? 0 : found->second.lowest.size();
      first_nodes_.push_back(first_nodes_.back() + count);
    }
    return first_nodes_.back();
  }

  size_t channels_of(TensorIndex tensor) const {
    const auto position = static_cast<size_t>(tensor);
    return tensor == kNoTensor ? 0 : first_nodes_[position + 1] - first_nodes_[position];
  }

  /// FULLY_CONNECTED flattens its input, so its columns may go round the channels many times.
  size_t node(TensorIndex tensor, size_t channel) const {
    return first_nodes_[static_cast<size_t>(tensor)] + channel % channels_of(tensor);
  }

  void freeze(TensorIndex tensor) {
    for (size_t channel = 0; channel < channels_of(tensor); ++channel) {
      sets_.limit(node(tensor, channel), 1);
    }
  }

  void freeze_operands(OpIndex index, const std::vector<ChannelFlow>& except) {
    const Operator& op = subgraph_.operators[index];
    for (const TensorIndex input : op.inputs) {
      const auto listed = std::ranges::count(except, input, &ChannelFlow::input);
      if (listed < std::ranges::count(op.inputs, input)) freeze(input);
    }
    if (!except.empty()) return;
    for (const TensorIndex output : op.outputs) freeze(output);
  }

  bool tie_layer(OpIndex op, const OpSetting& setting) {
    const auto found = candidates_.find({index_, op});
    // Recovery needs the weights on the grid that training left them on.
    if (found == candidates_.end() || algorithm_row(setting.algorithm).keeps_values()) return false;
    const Layer& layer = found->second;
    const size_t inputs = channels_of(layer.input.tensor);
    if (inputs == 0 || layer.input_channels() % inputs != 0) return false;
    if (channels_of(layer.output.tensor) != layer.rows) return false;
    if (!has_linear_pieces(subgraph_.operators[op])) freeze(layer.output.tensor);
    layers_.push_back(layer);
    return true;
  }

  /// Whether the op only looks rows up. A constant that others read too cannot take gains.
  bool tie_constant(OpIndex index, const Connections& connections) {
    const Operator& op = subgraph_.operators[index];
    const TensorIndex constant = scaled_constant(model_, {index_, index});
    if (constant == kNoTensor || op.outputs.size() != 1) return false;
    const Tensor& tensor = subgraph_.tensors[constant];
    const auto is_on_buffer = [&](const Subgraph& subgraph) {
      return std::ranges::count(subgraph.tensors, tensor.buffer, &Tensor::buffer);
    };
    const bool is_own =
        connections.consumers[constant].size() == 1 && !is_output(subgraph_, constant) &&
        std::ranges::count_if(model_.subgraphs, is_on_buffer) == 1 && is_on_buffer(subgraph_) == 1;
    if (is_own && channels_of(op.outputs[0]) == tensor.shape.back()) {
      constants_.emplace_back(constant, op.outputs[0]);
    } else {
      freeze(op.outputs[0]);
    }
    return op.code != OpCode::Add && op.code != OpCode::Sub;
  }

  bool tie_flows(OpIndex op) {
    const auto flows = channel_flows(model_, {index_, op});
    if (!flows) return false;
    const TensorIndex output = subgraph_.operators[op].outputs[0];
    const auto is_unknown = [&](const ChannelFlow& flow) { return channels_of(flow.input) == 0; };
    if (channels_of(output) == 0 || std::ranges::any_of(*flows, is_unknown)) return false;
    for (const ChannelFlow& flow : *flows) {
      const size_t count = channels_of(flow.input);
      for (size_t first = flow.first; first + count <= channels_of(output); first += flow.period) {
        for (size_t channel = 0; channel < count; ++channel) {
          sets_.join(node(output, first + channel), node(flow.input, channel));
        }
      }
    }
    freeze_operands(op, *flows);
    return true;
  }

  /// A channel that reaches the clamp keeps a gain of 1; any other may rise until it would.
  void keep_below_clamp(const Operator& op, float headroom) {
    const float clamp = clamp_of(op);
    if (std::isinf(clamp) || op.outputs.empty() || channels_of(op.outputs[0]) == 0) return;
    const ChannelProfile& profile = profile_.channels.at({index_, op.outputs[0]});
    for (size_t channel = 0; channel < profile.lowest.size(); ++channel) {
      const float extent = std::max(-profile.lowest[channel], profile.highest[channel]);
      if (extent > 0) sets_.limit(node(op.outputs[0], channel), clamp / (extent * headroom));
    }
  }

  std::vector<uint8_t> steps_of(TensorIndex tensor) {
    std::vector<uint8_t> steps;
    for (size_t channel = 0; channel < channels_of(tensor); ++channel) {
      const double limit = sets_.limit_of(node(tensor, channel));
      const double step = std::isinf(limit) ? 0 : std::log2(limit) * kGainStepsPerOctave;
      steps.push_back(step > 0 ? static_cast<uint8_t>(std::min(step, 255.0)) : 0);
    }
    return steps;
  }

  Model& model_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  const Profile& profile_;
  const std::map<OpRef, Layer>& candidates_;
  std::vector<size_t> first_nodes_;  ///< By tensor, and then the count of all.
  GainSets sets_;
  std::vector<Layer> layers_;
  std::vector<std::pair<TensorIndex, TensorIndex>> constants_;  ///< With their ops' outputs.
};

}  // namespace

bool equalize(Model& model, const Profile& profile, const ResolvedRecipe& settings,
              const Statistics& statistics, Balance balance) {
  const std::map<OpRef, Layer> layers = changeable_layers(model);
  ChannelGains record;
  bool changed = false;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    Equalizer equalizer(model, index, profile, layers);
    equalizer.tie_channels(settings.subgraphs[index], statistics);
    if (balance == Balance::Weights) {
      equalizer.balance_weights();
    } else if (balance == Balance::Joint) {
      equalizer.balance_jointly(settings.subgraphs[index]);
    } else {
      equalizer.balance_activations(balance == Balance::Halfway ? 0.5 : 1);
    }
    changed |= equalizer.apply(record);
  }
  record.write_to(model);
  return changed;
}

}  // namespace bitpress
