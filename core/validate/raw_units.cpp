#include "core/validate/raw_units.h"

#include <algorithm>
#include <cmath>

#include "core/base/range.h"
#include "core/fit/layers.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

/// int8 then leaves the smallest channel's weights about one code.
constexpr float kRawUnitRatio = 100;
/// Larger layers read pictures or sound, and reading their weights would take a large model's time.
constexpr size_t kMostTableWeights = size_t{1} << 22;

/// Those that read the input as it is, or in another shape.
std::vector<Layer> first_layers(const Model& model, TensorRef input) {
  const Subgraph& subgraph = model.subgraphs[input.subgraph];
  std::vector<TensorIndex> carriers{input.tensor};
  std::vector<Layer> layers;
  for (const OpIndex position : subgraph.operators.indices()) {
    const Operator& op = subgraph.operators[position];
    if (std::ranges::none_of(op.inputs,
                             [&](TensorIndex one) { return std::ranges::contains(carriers, one); }))
      continue;
    if (only_reshapes(op.code) || op.code == OpCode::Pad || op.code == OpCode::Concatenation) {
      carriers.append_range(op.outputs);
    } else if (const auto layer = layer_at(model, {input.subgraph, position});
               layer && layer->groups == 1 && layer->rows * layer->columns() <= kMostTableWeights) {
      layers.push_back(*layer);
    }
  }
  return layers;
}

/// For each input channel, the input that would give the layer's sums a size of about 1.
std::vector<float> units_of(const Model& model, const Layer& layer) {
  std::vector<double> squares(layer.depth);
  const std::vector<float> weights = weight_matrix(model, layer);
  for (size_t at = 0; at < weights.size(); ++at) {
    squares[at % layer.depth] += double{weights[at]} * weights[at];
  }
  std::vector<float> units;
  Range sizes;
  for (const double sum : squares) {
    const double share = sum / static_cast<double>(layer.rows) * static_cast<double>(layer.depth);
    const auto unit = static_cast<float>(1 / std::sqrt(share));
    // A channel without weights is unused, and shows no unit.
    const bool is_used = unit > 0 && unit < kSentinelMagnitude;
    if (is_used) sizes.include({unit, unit});
    units.push_back(is_used ? unit : 1);
  }
  return !sizes.empty() && sizes.max > kRawUnitRatio * sizes.min ? units : std::vector<float>();
}

}  // namespace

std::vector<OpRef> layers_with_raw_units(const Model& model, SubgraphIndex subgraph) {
  std::vector<OpRef> found;
  for (const TensorIndex input : model.subgraphs[subgraph].inputs) {
    for (const Layer& layer : first_layers(model, {subgraph, input})) {
      if (!units_of(model, layer).empty()) found.push_back(layer.op);
    }
  }
  return found;
}

std::vector<float> raw_units_of(const Model& model, TensorRef input) {
  for (const Layer& layer : first_layers(model, input)) {
    std::vector<float> units = units_of(model, layer);
    if (!units.empty() && element_count(model[input].shape) % units.size() == 0) return units;
  }
  return {};
}

}  // namespace bitpress
