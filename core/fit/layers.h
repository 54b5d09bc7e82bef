#pragma once

// The ops whose weights can be fitted, seen as matrices.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// A convolution or FULLY_CONNECTED op with constant float32 weights. As a matrix, its weights have
/// a row for each output channel and a column for each tap and input channel of that row's group.
struct Layer {
  OpRef op;
  TensorRef input;
  TensorRef output;
  TensorRef weights;
  std::optional<TensorRef> bias;
  int weights_position = 1;
  bool is_depthwise = false;  ///< Its weights are stored as the transpose of the matrix.
  size_t rows = 0;
  size_t taps = 1;
  size_t depth = 0;  ///< Input channels a group.
  size_t groups = 1;

  size_t columns() const { return taps * depth; }
  size_t rows_a_group() const { return rows / groups; }
  size_t input_channels() const { return groups * depth; }
};

/// Null for any other op, and for one whose operands do not fit together.
std::optional<Layer> layer_at(const Model& model, OpRef op);

/// The same with weights of any type, and without a look at the bias, which it leaves out.
std::optional<Layer> matrix_at(const Model& model, OpRef op);

/// How many operands and outputs each tensor is.
std::map<TensorRef, int> use_counts(const Model& model);

/// Smaller weights may be equal by chance and merged for it, and a second copy costs little.
inline constexpr uint64_t kSharedOnPurposeBytes = 1024;

/// The layers that share their weights and bias with no other op, so that they can change alone.
std::map<OpRef, Layer> changeable_layers(const Model& model);

/// Gives a layer that shares its bias tensor with another op a copy of its own.
void separate_biases(Model& model);

std::vector<float> weight_matrix(const Model& model, const Layer& layer);

/// The same values, which are read only when needed unless they must be transposed.
Data matrix_data(const Model& model, const Layer& layer);

/// From a matrix's order to that of the layer's weight tensor.
template <class Element>
std::vector<Element> in_stored_order(const Layer& layer, std::vector<Element> matrix) {
  if (!layer.is_depthwise) return matrix;
  std::vector<Element> stored(matrix.size());
  for (size_t row = 0; row < layer.rows; ++row) {
    for (size_t tap = 0; tap < layer.taps; ++tap) {
      stored[tap * layer.rows + row] = matrix[row * layer.taps + tap];
    }
  }
  return stored;
}

/// Points a constant at a new buffer. The old one is left, since other tensors may read it.
void replace_constant(Model& model, TensorRef ref, std::span<const float> values);

/// Roughly the multiplications of one inference, for deciding how much measuring to afford.
double inference_cost(const Model& model);
double op_cost(const Model& model, OpRef op);

/// Writing an element takes about as long as this many multiplications in a matrix product.
inline constexpr double kElementCost = 12;

}  // namespace bitpress
