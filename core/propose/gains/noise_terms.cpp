#include "core/propose/gains/noise_terms.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/propose/gains/channel_flow.h"
#include "core/propose/gains/importance.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

/// A channel that hardly moved in calibration is taken to reach this share of a middle one.
constexpr double kLeastExtentShare = 0.125;
/// GPTQ cancels about half of a weight's noise.
constexpr double kUncancelledShare = 0.5;

double step_power(int bits) { return std::pow(std::exp2(bits) - 1, -2); }

double total_of(const std::vector<double>& values) {
  return std::ranges::fold_left(values, 1e-300, std::plus());
}

double least_extent(const ChannelProfile& profile) {
  std::vector<float> extents;
  for (size_t channel = 0; channel < profile.lowest.size(); ++channel) {
    const float extent = std::max(-profile.lowest[channel], profile.highest[channel]);
    if (extent > 0) extents.push_back(extent);
  }
  std::ranges::sort(extents);
  return extents.empty() ? 1 : kLeastExtentShare * extents[extents.size() / 2];
}

class NoiseEstimate {
 public:
  explicit NoiseEstimate(const NoiseRequest& request)
      : request_(request),
        subgraph_(request.model.subgraphs[request.subgraph]),
        connections_(subgraph_),
        importance_(channel_importance(request.model, request.subgraph, request.profile)) {}

  void add_activation(OpIndex index, std::vector<NoiseTerm>& terms) const {
    const Operator& op = subgraph_.operators[index];
    const OpSetting& setting = request_.settings.operators[index].setting;
    const OpRow* row = op_row(op.code);
    const TensorIndex table = looked_up_table(request_.model, request_.subgraph, op);
    if (op.outputs.empty() || importance_[op.outputs[0]].empty() ||
        setting.mode() != Mode::Static || !row ||
        (row->constraint == Constraint::SameAsInput && table == kNoTensor)) {
      return;
    }
    const TensorIndex tensor = op.outputs[0];
    // A small term of a sum matters only as much as it does in the sum.
    double signal = signal_of(tensor);
    for (const Use& use : connections_.consumers[tensor]) {
      const Operator& reader = subgraph_.operators[use.op];
      if ((reader.code == OpCode::Add || reader.code == OpCode::Sub) && !reader.outputs.empty()) {
        signal = std::max(signal, signal_of(reader.outputs[0]));
      }
    }
    if (!(signal > 0) || std::isinf(signal)) return;

    ChannelProfile profile = profile_of(tensor);
    if (table != kNoTensor) include_table(profile, table);
    std::vector<double> weights = importance_[tensor];
    const double total = total_of(weights);
    for (double& weight : weights) weight = weight / total / signal;
    terms.push_back(
        with_gains(activation_noise(profile, setting.activations->bits, weights), tensor));
  }

  void add_weights(const Layer& layer, std::vector<NoiseTerm>& terms) const {
    const OpSetting& setting = request_.settings.operators[layer.op.op].setting;
    // One row is a norm's mean, which bears coarse weights.
    if (layer.groups > 1 || layer.rows == 1 || setting.mode() == Mode::Float ||
        setting.weights.is_float) {
      return;
    }
    const NoiseTerm term =
        weight_noise(request_.model, layer, profile_of(layer.input.tensor), setting.weights.bits);
    terms.push_back(with_gains(term, layer.input.tensor));
  }

 private:
  NoiseTerm with_gains(NoiseTerm term, TensorIndex tensor) const {
    for (NoiseTerm::Channel& channel : term.channels)
      channel.gain = request_.gain_of(tensor, channel.gain);
    return term;
  }

  const ChannelProfile& profile_of(TensorIndex tensor) const {
    return request_.profile.channels.at({request_.subgraph, tensor});
  }

  /// One scale must hold every row, also those that no sample picked.
  void include_table(ChannelProfile& profile, TensorIndex table) const {
    const std::vector<float> values = real_values(request_.model, {request_.subgraph, table});
    for (size_t at = 0; at < values.size(); ++at) {
      const size_t channel = at % profile.lowest.size();
      profile.below[channel] = std::max(profile.below[channel], -values[at]);
      profile.above[channel] = std::max(profile.above[channel], values[at]);
    }
  }

  /// The channels' mean squares, averaged by their importance.
  double signal_of(TensorIndex tensor) const {
    const std::vector<double>& weights = importance_[tensor];
    double sum = 0;
    for (size_t channel = 0; channel < weights.size(); ++channel) {
      sum += weights[channel] * profile_of(tensor).squares[channel] / profile_of(tensor).rows;
    }
    return sum / total_of(weights);
  }

  const NoiseRequest& request_;
  const Subgraph& subgraph_;
  Connections connections_;
  IndexedVector<TensorIndex, std::vector<double>> importance_;
};

}  // namespace

NoiseTerm activation_noise(const ChannelProfile& profile, int bits,
                           std::span<const double> weights) {
  const double least = least_extent(profile);
  NoiseTerm term;
  for (size_t channel = 0; channel < weights.size(); ++channel) {
    term.channels.push_back({channel, profile.below[channel],
                             std::max<double>(profile.above[channel], least),
                             step_power(bits) * weights[channel]});
  }
  return term;
}

NoiseTerm weight_noise(const Model& model, const Layer& layer, const ChannelProfile& input,
                       int bits) {
  const size_t channels = input.squares.size();
  const std::vector<float> matrix = weight_matrix(model, layer);
  std::vector<double> sixths(channels);
  for (size_t first = 0; first < matrix.size(); first += layer.columns()) {
    const std::span row = std::span(matrix).subspan(first, layer.columns());
    double signal = 1e-300;
    for (size_t column = 0; column < row.size(); ++column) {
      signal += double{row[column]} * row[column] * input.squares[column % channels];
    }
    for (size_t column = 0; column < row.size(); ++column) {
      const double share = std::min(double{row[column]} * row[column] / signal, 1e30);
      sixths[column % channels] += share * share * share / static_cast<double>(layer.rows);
    }
  }
  const double repeats = static_cast<double>(layer.columns()) / static_cast<double>(channels);
  NoiseTerm term;
  for (size_t channel = 0; channel < channels; ++channel) {
    const double extent = std::cbrt(std::sqrt(sixths[channel]));
    term.channels.push_back(
        {channel, extent, extent,
         kUncancelledShare * step_power(bits) * repeats * input.squares[channel], true});
  }
  return term;
}

std::vector<NoiseTerm> noise_terms(const NoiseRequest& request) {
  const NoiseEstimate estimate(request);
  std::vector<NoiseTerm> terms;
  for (const OpIndex op : request.model.subgraphs[request.subgraph].operators.indices()) {
    estimate.add_activation(op, terms);
  }
  for (const Layer& layer : request.layers) estimate.add_weights(layer, terms);
  return terms;
}

}  // namespace bitpress
