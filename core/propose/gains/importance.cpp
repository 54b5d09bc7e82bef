#include "core/propose/gains/importance.h"

#include <algorithm>
#include <cmath>

#include "core/fit/layers.h"
#include "core/format/model/decode.h"
#include "core/propose/gains/channel_flow.h"
#include "core/quantize/plan/ranges.h"

namespace bitpress {
namespace {

using Importance = IndexedVector<TensorIndex, std::vector<double>>;

/// A ReLU that never opened in calibration may still open on other data.
constexpr double kLeastOpenShare = 0.01;
/// An activation's own gate varies only while the activation is this small.
constexpr double kMostGatedPower = 3;
/// Typical, where the steepest is 0.25.
constexpr double kLogisticSlope = 0.2;
/// A larger factor makes a mask.
constexpr double kLargestFactor = 1000;

double mean_of(const std::vector<double>& values) {
  const double sum = std::ranges::fold_left(values, 0.0, std::plus());
  return values.empty() ? 1 : sum / static_cast<double>(values.size());
}

/// Each output counts the same, whatever its scale.
double output_importance(const ChannelProfile& profile) {
  double energy = 1e-30;
  for (size_t channel = 0; channel < profile.lowest.size(); ++channel) {
    const double extent = std::max(-profile.lowest[channel], profile.highest[channel]);
    energy += extent * extent;
  }
  return 1 / energy;
}

/// Noise gets through a rectifier only where it is open.
std::vector<double> before_activation(std::vector<double> after, const ChannelProfile& profile) {
  for (size_t channel = 0; channel < after.size(); ++channel) {
    after[channel] *= std::max(profile.nonzeros[channel] / profile.rows, kLeastOpenShare);
  }
  return after;
}

void through_layer(const Model& model, const Layer& layer, const std::vector<double>& output,
                   std::vector<double>& input) {
  const std::vector<float> weights = weight_matrix(model, layer);
  std::vector<double> sums(layer.input_channels());
  const float* weight = weights.data();
  for (size_t row = 0; row < layer.rows; ++row) {
    double* const group = sums.data() + row / layer.rows_a_group() * layer.depth;
    for (size_t tap = 0; tap < layer.taps; ++tap) {
      for (size_t channel = 0; channel < layer.depth; ++channel, ++weight) {
        group[channel] += output[row] * *weight * *weight;
      }
    }
  }
  for (size_t channel = 0; channel < sums.size(); ++channel) {
    input[channel % input.size()] += sums[channel];
  }
}

void through_flow(const ChannelFlow& flow, const std::vector<double>& output,
                  std::vector<double>& input) {
  for (size_t first = flow.first; first + input.size() <= output.size(); first += flow.period) {
    for (size_t channel = 0; channel < input.size(); ++channel) {
      input[channel] += output[first + channel];
    }
  }
}

/// Noise in one factor is scaled by the other. False for any other op.
bool through_product(const Model& model, OpRef ref, const Profile& profile,
                     const std::vector<double>& output, Importance& importance) {
  const Operator& op = model[ref];
  if (op.code != OpCode::Mul || op.inputs.size() != 2 || output.empty() ||
      std::ranges::contains(op.inputs, kNoTensor)) {
    return false;
  }
  const auto at = [&](size_t side) { return TensorRef{ref.subgraph, op.inputs[side]}; };
  const auto has_channels = [&](size_t side) {
    return importance[op.inputs[side]].size() == output.size();
  };
  if (has_channels(0) && is_float_constant(model, model[at(1)]) &&
      element_count(model[at(1)].shape) == 1) {
    const double factor = real_values(model, at(1))[0];
    if (!(std::abs(factor) < kLargestFactor)) return false;
    for (size_t channel = 0; channel < output.size(); ++channel) {
      importance[op.inputs[0]][channel] += output[channel] * factor * factor;
    }
    return true;
  }
  if (!has_channels(0) || !has_channels(1)) return false;
  for (const size_t side : {0, 1}) {
    const ChannelProfile& own = profile.channels.at(at(side));
    const ChannelProfile& other = profile.channels.at(at(1 - side));
    const bool is_own_gate = own.rows == other.rows && std::ranges::min(own.lowest) >= 0 &&
                             std::ranges::max(own.highest) <= 1.001F;
    const double least = kLeastOpenShare * std::ranges::fold_left(other.squares, 0.0, std::plus()) /
                         other.rows / static_cast<double>(output.size());
    for (size_t channel = 0; channel < output.size(); ++channel) {
      const double power = other.squares[channel] / other.rows;
      importance[op.inputs[side]][channel] +=
          output[channel] *
          (is_own_gate ? std::min(power, kMostGatedPower) : std::max(power, least));
    }
  }
  return true;
}

void through_op(const Model& model, OpRef ref, const Profile& profile, Importance& importance) {
  const Operator& op = model[ref];
  if (op.outputs.empty()) return;
  std::vector<double> output = importance[op.outputs[0]];
  const bool rectifies = op.code == OpCode::Relu || op.code == OpCode::Relu6 ||
                         op.options.activation() != Activation::None;
  if (rectifies && !output.empty()) {
    output = before_activation(output, profile.channels.at({ref.subgraph, op.outputs[0]}));
  }
  const auto layer = layer_at(model, ref);
  if (layer && output.size() == layer->rows && !importance[layer->input.tensor].empty()) {
    through_layer(model, *layer, output, importance[layer->input.tensor]);
    return;
  }
  if (through_product(model, ref, profile, output, importance)) return;
  if (op.code == OpCode::Logistic && !output.empty() &&
      importance[op.input(0)].size() == output.size()) {
    for (size_t channel = 0; channel < output.size(); ++channel) {
      importance[op.input(0)][channel] += output[channel] * kLogisticSlope * kLogisticSlope;
    }
    return;
  }
  const auto flows = channel_flows(model, ref).value_or(std::vector<ChannelFlow>());
  for (const TensorIndex input : op.inputs) {
    if (input == kNoTensor || importance[input].empty()) continue;
    const auto flow = std::ranges::find(flows, input, &ChannelFlow::input);
    if (flow != flows.end() && !output.empty()) {
      through_flow(*flow, output, importance[input]);
    } else {
      const double even = mean_of(output);
      for (double& channel : importance[input]) channel += even;
    }
  }
}

}  // namespace

Importance channel_importance(const Model& model, SubgraphIndex index, const Profile& profile) {
  const Subgraph& subgraph = model.subgraphs[index];
  Importance importance(subgraph.tensors.size());
  for (const TensorIndex tensor : subgraph.tensors.indices()) {
    const auto found = profile.channels.find({index, tensor});
    if (found == profile.channels.end()) continue;
    const bool is_output = std::ranges::contains(subgraph.outputs, tensor);
    importance[tensor].assign(found->second.lowest.size(),
                              is_output ? output_importance(found->second) : 0);
  }
  for (auto op = static_cast<int32_t>(subgraph.operators.size()); op-- > 0;) {
    through_op(model, {index, OpIndex{op}}, profile, importance);
  }
  return importance;
}

}  // namespace bitpress
