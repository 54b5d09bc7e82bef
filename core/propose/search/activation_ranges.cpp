#include "core/propose/search/activation_ranges.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/graph.h"
#include "core/quantize/plan/ranges.h"
#include "core/rules/ops/op_rows.h"
#include "core/run/calibrate/range_methods.h"
#include "core/validate/gains.h"

namespace bitpress {
namespace {

constexpr Range kEverything{-INFINITY, INFINITY};

using Configs = IndexedVector<TensorIndex, const TensorConfig*>;

/// The narrowest form that each activation takes anywhere; null where it stays float.
Configs narrowest_configs(const Subgraph& subgraph, const SubgraphSettings& settings) {
  Configs configs(subgraph.tensors.size(), nullptr);
  const auto note = [&](const std::vector<TensorIndex>& tensors, const OpSetting& setting) {
    if (setting.mode() != Mode::Static) return;
    for (const TensorIndex tensor : tensors) {
      if (tensor == kNoTensor) continue;
      const TensorConfig*& known = configs[tensor];
      if (!known || setting.activations->bits < known->bits) known = &*setting.activations;
    }
  };
  for (const OpIndex op : subgraph.operators.indices()) {
    note(subgraph.operators[op].inputs, settings.operators[op].setting);
    note(subgraph.operators[op].outputs, settings.operators[op].setting);
  }
  return configs;
}

/// Whether each output value is one of the input values, so that clipping before equals clipping
/// after.
bool only_selects(OpCode code) {
  if (code == OpCode::AveragePool2D || code == OpCode::ResizeBilinear || code == OpCode::Sum ||
      code == OpCode::ScatterNd || code == OpCode::Mean) {
    return false;
  }
  const OpRow* row = op_row(code);
  return row && (row->constraint == Constraint::SameAsInput ||
                 row->constraint == Constraint::SameAsOutput);
}

/// The inputs beyond which an op's result no longer changes by half a code.
Range told_apart_by(OpCode code, bool is_int8) {
  const float saturation = is_int8 ? 6.3F : 11.2F;
  switch (code) {
    case OpCode::Relu: return {0, INFINITY};
    case OpCode::Relu6: return {0, 6};
    case OpCode::Relu0To1: return {0, 1};
    case OpCode::ReluN1To1: return {-1, 1};
    case OpCode::HardSwish: return {-3, INFINITY};
    case OpCode::Gelu: return {is_int8 ? -4.0F : -6.0F, INFINITY};
    case OpCode::Logistic: return {-saturation, saturation};
    case OpCode::Tanh: return {-saturation / 2, saturation / 2};
    default: return kEverything;
  }
}

/// For each tensor, the values that some reader tells apart.
IndexedVector<TensorIndex, Range> used_ranges(const Model& model, SubgraphIndex index,
                                              const SubgraphSettings& settings,
                                              const Profile& profile) {
  const Subgraph& subgraph = model.subgraphs[index];
  IndexedVector<TensorIndex, Range> used(subgraph.tensors.size());
  for (const TensorIndex output : subgraph.outputs) used[output] = kEverything;
  for (auto position = static_cast<int32_t>(subgraph.operators.size()); position-- > 0;) {
    const OpRef ref{index, OpIndex{position}};
    const Operator& op = model[ref];
    const OpSetting& setting = settings.operators[ref.op].setting;
    const bool is_int8 = setting.mode() == Mode::Static && setting.activations->bits <= 8;
    Range wanted = told_apart_by(op.code, is_int8);
    if (only_selects(op.code) && op.options.activation() == Activation::None) {
      wanted = {};
      for (const TensorIndex output : op.outputs) wanted.include(used[output]);
    }
    const auto logits = profile.deciding_logits.find(ref);
    if (is_int8 && logits != profile.deciding_logits.end()) wanted = logits->second;
    for (const TensorIndex input : op.inputs) {
      if (input != kNoTensor) used[input].include(wanted);
    }
  }
  return used;
}

Range within(Range range, Range bounds) {
  if (bounds.empty()) return range;
  const Range common{std::max(range.min, bounds.min), std::min(range.max, bounds.max)};
  return common.min < common.max ? common : range;
}

/// A gate's input may saturate in every channel whose gate is shut by then.
float lowest_before_gate(const ChannelProfile& profile, const std::vector<float>& gains) {
  float lowest = 0;
  for (size_t channel = 0; channel < profile.lowest.size(); ++channel) {
    lowest = std::min(lowest, profile.lowest[channel] * (gains.empty() ? 1 : gains[channel]));
  }
  return lowest;
}

/// Changes the range of a tensor, and of those whose scale it inherits.
template <class Change>
void change_from_source(const Subgraph& subgraph, const Connections& connections, TensorRef ref,
                        std::map<TensorRef, Range>& ranges, const Change& change) {
  while (ranges.contains(ref)) {
    change(ranges[ref]);
    if (connections.producer[ref.tensor] == kNoOp) return;
    const Operator& writer = subgraph.operators[connections.producer[ref.tensor]];
    const OpRow* row = op_row(writer.code);
    if (!row || row->constraint != Constraint::SameAsInput) return;
    ref.tensor = writer.input(row->data_input);
  }
}

void suit_attention(const Subgraph& subgraph, SubgraphIndex index, const Profile& profile,
                    std::map<TensorRef, Range>& ranges) {
  const Connections connections(subgraph);
  // Logits in the scale of their masked sum are rounded only once.
  for (const auto& [sum, logits] : profile.masked_logits) {
    if (sum.subgraph != index || !ranges.contains(sum)) continue;
    change_from_source(subgraph, connections, {index, logits}, ranges,
                       [wanted = ranges[sum]](Range& range) { range = wanted; });
  }
}

/// Some of the values that the samples give an input.
std::vector<float> input_values(const Model& model, TensorRef input,
                                std::span<const Sample> samples) {
  constexpr size_t kSamples = 64;
  constexpr size_t kValuesASample = 2048;
  const auto& inputs = model.subgraphs[input.subgraph].inputs;
  const size_t position = std::ranges::find(inputs, input.tensor) - inputs.begin();
  std::vector<float> values;
  for (size_t number = 0; number < samples.size(); number += samples.size() / kSamples + 1) {
    const Sample& sample = samples[number];
    if (sample.subgraph != input.subgraph) continue;
    if (sample.inputs.at(position).type != TensorType::Float32) continue;
    const std::vector<float> all = sample.inputs[position].data.to_vector<float>();
    const size_t stride = all.size() / kValuesASample | 1U;
    for (size_t index = 0; index < all.size(); index += stride) values.push_back(all[index]);
  }
  return values;
}

double rounding_error(std::span<const float> values, const Encoding& encoding) {
  const Range limits = range_of(encoding);
  double sum = 0;
  for (const float value : values) {
    const float kept = std::clamp(value, limits.min, limits.max);
    const double error = std::rint(kept / encoding.scale) * encoding.scale - value;
    if (std::abs(value) < kSentinelMagnitude) sum += error * error;
  }
  return sum;
}

/// Inputs often lie on a grid, which a histogram does not show. Pixels scaled to [0, 1] fit their
/// extremes exactly, while those scaled to [-1, 1] all fall midway between two codes, and do three
/// times better with a slightly wider range.
Range fitted_to_grid(Range searched, Range extremes, std::span<const float> values,
                     bool symmetric) {
  const auto error_of = [&](Range range) {
    return rounding_error(values, encoding_for(range, TensorType::Int8, symmetric));
  };
  Range best = searched;
  double least = error_of(searched) * 0.8;
  for (const float widening : {1.0F, 1.004F}) {
    const Range range{extremes.min * widening, extremes.max * widening};
    if (const double error = error_of(range); error <= least) {
      least = error;
      best = range;
    }
  }
  return best;
}

}  // namespace

std::map<TensorRef, Range> choose_activation_ranges(const Candidate& candidate,
                                                    const ResolvedRecipe& settings,
                                                    const Profile& profile,
                                                    std::span<const Sample> samples,
                                                    const RangeChoice& choice) {
  const Model& model = candidate.model;
  const ChannelGains gains(model);
  std::map<TensorRef, Range> ranges;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    const Configs configs = narrowest_configs(subgraph, settings.subgraphs[index]);
    const auto used = used_ranges(model, index, settings.subgraphs[index], profile);
    for (const TensorIndex tensor : subgraph.tensors.indices()) {
      const TensorConfig* config = configs[tensor];
      const TensorStatistics* seen = candidate.statistics.find(subgraph.tensors[tensor].name);
      if (!config || !seen || seen->pinned || !seen->histogram) continue;
      if (subgraph.tensors[tensor].is_variable || !(seen->range.min < seen->range.max)) continue;
      Range bounds = choice.follows_consumers ? used[tensor] : kEverything;
      if (choice.follows_consumers && profile.gated.contains({index, tensor})) {
        bounds.min =
            lowest_before_gate(profile.channels.at({index, tensor}),
                               gains.of(subgraph.tensors[tensor], subgraph.tensors[tensor].shape));
      }
      const Range extremes = within(seen->range, bounds);
      Range& range = ranges[{index, tensor}];
      if (!choice.clipping_weight) {
        range = choose_range(*seen->histogram, extremes, *config);
      } else if (config->bits > 8) {
        const Range wide{std::min(extremes.min, 0.0F) * kWideHeadroom,
                         std::max(extremes.max, 0.0F) * kWideHeadroom};
        range = within(within(wide, bounds), {-kSentinelMagnitude / 2, kSentinelMagnitude / 2});
      } else {
        range = least_error_range(*seen->histogram, extremes, config->bits, config->symmetric,
                                  *choice.clipping_weight);
        if (!is_input(subgraph, tensor)) continue;
        const std::vector<float> values = input_values(model, {index, tensor}, samples);
        if (!values.empty()) range = fitted_to_grid(range, extremes, values, config->symmetric);
      }
    }
    if (choice.follows_consumers) suit_attention(subgraph, index, profile, ranges);
  }
  return ranges;
}

}  // namespace bitpress
