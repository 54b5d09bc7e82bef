#include "core/propose/compress/typical_inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bitpress {
namespace {

constexpr size_t kMostGuessedColumns = 4096;

/// Between the values of one channel at neighbouring pixels.
constexpr float kNeighbourCorrelation = 0.6F;

/// The squared mean over the variance of a rectified normal variable, 1 / (pi - 1).
constexpr float kRectifiedMeanShare = 0.47F;

bool is_never_negative(const Subgraph& subgraph, TensorIndex index) {
  const Tensor& tensor = subgraph.tensors[index];
  if (tensor.type == TensorType::Int8 && tensor.quantization.scales.size() == 1) {
    return tensor.quantization.zero_points[0] == lowest_code(tensor.type);
  }
  return std::ranges::any_of(subgraph.operators, [&](const Operator& op) {
    if (!std::ranges::contains(op.outputs, index)) return false;
    const Activation fused = op.options.activation();
    return fused == Activation::Relu || fused == Activation::Relu6 || op.code == OpCode::Relu ||
           op.code == OpCode::Relu6;
  });
}

}  // namespace

Moments typical_inputs(const Model& model, const Layer& layer) {
  const Subgraph& subgraph = model.subgraphs[layer.op.subgraph];
  const Operator& op = model[layer.op];
  const size_t columns = layer.columns();
  if (columns > kMostGuessedColumns) return {};
  const auto width =
      static_cast<int>(op.code == OpCode::Conv2D ? subgraph.tensors[op.input(1)].shape[2] : 1);
  std::vector<float> gram(columns * columns,
                          is_never_negative(subgraph, op.input(0)) ? kRectifiedMeanShare : 0);
  for (int a = 0; a < static_cast<int>(layer.taps); ++a) {
    for (int b = 0; b < static_cast<int>(layer.taps); ++b) {
      const int distance = std::abs(a / width - b / width) + std::abs(a % width - b % width);
      const float correlation = std::pow(kNeighbourCorrelation, static_cast<float>(distance));
      for (size_t channel = 0; channel < layer.depth; ++channel) {
        gram[(a * layer.depth + channel) * columns + b * layer.depth + channel] += correlation;
      }
    }
  }
  std::vector<double> squares(columns, gram[0]);
  return {.rows = 1, .squares = std::move(squares), .gram = std::move(gram)};
}

}  // namespace bitpress
