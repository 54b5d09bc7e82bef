#include "core/fit/layers.h"

#include <algorithm>

#include "core/format/model/decode.h"
#include "core/format/model/edit.h"
#include "core/quantize/plan/ranges.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

bool has_float_values(const Model& model, const Tensor& tensor) {
  return is_float_constant(model, tensor) && !tensor.sparsity && element_count(tensor.shape) > 0;
}

bool find_geometry(const Model& model, Layer& layer) {
  const Shape& weights = model[layer.weights].shape;
  const Shape& input = model[layer.input].shape;
  if (model[layer.op].code == OpCode::FullyConnected) {
    if (weights.size() != 2) return false;
    layer.rows = weights[0];
    layer.depth = weights[1];
    return true;
  }
  if (weights.size() != 4 || input.size() != 4 || input[3] <= 0) return false;
  layer.taps = static_cast<size_t>(weights[1]) * weights[2];
  layer.rows = weights[layer.is_depthwise ? 3 : 0];
  layer.depth = layer.is_depthwise ? 1 : weights[3];
  layer.groups = input[3] / layer.depth;
  return (!layer.is_depthwise || weights[0] == 1) && input[3] % layer.depth == 0 &&
         layer.rows % layer.groups == 0;
}

std::vector<Layer> all_layers(const Model& model) {
  std::vector<Layer> layers;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      if (const auto layer = layer_at(model, {subgraph, op})) layers.push_back(*layer);
    }
  }
  return layers;
}

}  // namespace

std::map<TensorRef, int> use_counts(const Model& model) {
  std::map<TensorRef, int> counts;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    for (const Operator& op : model.subgraphs[index].operators) {
      for (const TensorIndex input : op.inputs) ++counts[{index, input}];
    }
    for (const TensorIndex output : model.subgraphs[index].outputs) ++counts[{index, output}];
  }
  return counts;
}

std::optional<Layer> matrix_at(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  if (op.code != OpCode::Conv2D && op.code != OpCode::DepthwiseConv2D &&
      op.code != OpCode::TransposeConv && op.code != OpCode::FullyConnected) {
    return std::nullopt;
  }
  const OpRow& row = *op_row(op.code);
  const TensorIndex input = op.input(row.data_input);
  const TensorIndex weights = op.input(row.weights.input);
  if (input == kNoTensor || weights == kNoTensor || op.outputs.size() != 1) return std::nullopt;
  Layer layer{.op = ref,
              .input = {ref.subgraph, input},
              .output = {ref.subgraph, op.outputs[0]},
              .weights = {ref.subgraph, weights},
              .weights_position = row.weights.input,
              .is_depthwise = op.code == OpCode::DepthwiseConv2D};
  if (element_count(model[layer.weights].shape) <= 0 || !find_geometry(model, layer))
    return std::nullopt;
  return layer;
}

std::optional<Layer> layer_at(const Model& model, OpRef ref) {
  const std::optional<Layer> matrix = matrix_at(model, ref);
  if (!matrix) return std::nullopt;
  Layer layer = *matrix;
  if (model[layer.input].type != TensorType::Float32 || model.is_constant(model[layer.input]) ||
      !has_float_values(model, model[layer.weights])) {
    return std::nullopt;
  }
  const Operator& op = model[ref];
  const OpRow& row = *op_row(op.code);
  if (op.input(row.weights.bias) == kNoTensor) return layer;
  layer.bias = {ref.subgraph, op.input(row.weights.bias)};
  const Tensor& bias = model[*layer.bias];
  if (!has_float_values(model, bias) || element_count(bias.shape) != layer.rows)
    return std::nullopt;
  return layer;
}

std::map<OpRef, Layer> changeable_layers(const Model& model) {
  std::map<TensorRef, int> uses = use_counts(model);
  std::map<BufferIndex, int> tensors_on_buffer;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) ++tensors_on_buffer[tensor.buffer];
  }
  std::map<OpRef, Layer> layers;
  for (const Layer& layer : all_layers(model)) {
    const Tensor& weights = model[layer.weights];
    if (uses[layer.weights] > 1 || (layer.bias && uses[*layer.bias] > 1)) continue;
    if (tensors_on_buffer[weights.buffer] > 1 &&
        model.data_of(weights).size() >= kSharedOnPurposeBytes) {
      continue;
    }
    layers.emplace(layer.op, layer);
  }
  return layers;
}

void separate_biases(Model& model) {
  std::map<TensorRef, int> uses = use_counts(model);
  NameSet names(model);
  for (const Layer& layer : all_layers(model)) {
    if (!layer.bias || uses[*layer.bias] == 1 || uses[layer.weights] > 1) continue;
    --uses[*layer.bias];
    Tensor copy = model[*layer.bias];
    copy.name = names.claim(copy.name);
    Operator& op = model[layer.op];
    op.inputs[op_row(op.code)->weights.bias] =
        model.subgraphs[layer.op.subgraph].tensors.add(std::move(copy));
  }
}

std::vector<float> weight_matrix(const Model& model, const Layer& layer) {
  std::vector<float> stored = real_values(model, layer.weights);
  if (!layer.is_depthwise) return stored;
  // Transposing twice is the identity.
  Layer transposed = layer;
  std::swap(transposed.rows, transposed.taps);
  return in_stored_order(transposed, std::move(stored));
}

Data matrix_data(const Model& model, const Layer& layer) {
  return layer.is_depthwise ? Data::copy_of(bytes_of(weight_matrix(model, layer)))
                            : dense_data(model, model[layer.weights]);
}

void replace_constant(Model& model, TensorRef ref, std::span<const float> values) {
  model[ref].buffer = model.buffers.add(Data::copy_of(bytes_of(values)));
}

double op_cost(const Model& model, OpRef op) {
  const auto layer = layer_at(model, op);
  const double each = kElementCost + (layer ? static_cast<double>(layer->columns()) : 0);
  double cost = 0;
  for (const TensorIndex output : model[op].outputs) {
    cost += each * static_cast<double>(element_count(model[TensorRef{op.subgraph, output}].shape));
  }
  return cost;
}

double inference_cost(const Model& model) {
  double cost = 0;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[index].operators.indices()) {
      cost += op_cost(model, {index, op});
    }
  }
  return cost;
}

}  // namespace bitpress
