#include "core/run/runtime/ops/recurrent_weights.h"

#include <algorithm>
#include <cmath>

#include "core/run/kernels/extremes.h"
#include "core/run/runtime/ops/curves.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

void round_to_8_bits(std::span<const float> values, bool is_asymmetric,
                     std::vector<float>& rounded) {
  Range range = kernels::extremes(values);
  range.include({0, 0});
  rounded.assign(values.size(), 0);
  if (range.min == range.max) return;
  const float largest = std::max(-range.min, range.max);
  const double scale = is_asymmetric ? (double{range.max} - range.min) / 255 : largest / 127;
  const float inverse = is_asymmetric ? 1 / static_cast<float>(scale) : 127 / largest;
  const float zero_point =
      is_asymmetric ? static_cast<float>(std::round(-128 - range.min / scale)) : 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const float code = std::clamp(std::round(zero_point + values[i] * inverse), -128.F, 127.F);
    rounded[i] = (code - zero_point) * static_cast<float>(scale);
  }
}

}  // namespace

RealWeights::RealWeights(OpContext& context, int position, const Shape& shape)
    : rounds_asymmetrically_(context.options().flag("asymmetric_quantize_inputs")),
      path_(context.path()) {
  const Value* weights = context.optional_input(position);
  if (weights == nullptr) return;
  require_type(*weights, {TensorType::Float32, TensorType::Int8, TensorType::Uint8});
  require_shape(*weights, shape);
  position_ = position;
  is_hybrid_ = weights->type != TensorType::Float32;
}

void RealWeights::load(OpContext& op) {
  if (!is_present()) return;
  const Value& weights = op.input(position_);
  if (is_hybrid_ && (dequantized_.empty() || !weights.is_constant)) {
    // Old converters stored signed codes in tensors of type uint8.
    const float scale = affine_of(weights).scale;
    dequantized_.resize(weights.elements);
    std::ranges::transform(weights.as<int8_t>(), dequantized_.begin(),
                           [=](int8_t code) { return code * scale; });
  }
  values_ = is_hybrid_ ? dequantized_ : weights.as<float>();
}

void RealWeights::multiply_add(std::span<const float> vector, std::span<float> sums) {
  if (is_hybrid_) {
    round_to_8_bits(vector, rounds_asymmetrically_, rounded_);
    vector = rounded_;
  }
  for (size_t row = 0; row < sums.size(); ++row) {
    sums[row] +=
        dot_product(values_.data() + row * vector.size(), vector.data(), vector.size(), path_);
  }
}

void apply_activation(Activation activation, std::span<float> values, KernelPath path) {
  if (activation == Activation::Tanh) return tanh_curve(path)(values, values.data());
  const Range allowed = activation_range(activation);
  for (float& value : values) value = std::clamp(value, allowed.min, allowed.max);
}

Sequence::Sequence(OpContext& context) : is_time_major(context.options().flag("time_major")) {
  const Value& input = context.input(0);
  require_rank(input, 2, 3);
  width = input.shape.back();
  batches = input.shape[0];
  if (input.rank() == 3) {
    steps = input.shape[1];
    if (is_time_major) std::swap(steps, batches);
  }
}

void require_state(OpContext& context, int position, TensorType type, int64_t elements) {
  const Value& state = context.state_input(position);
  require_type(state, {type});
  require(state.elements == elements, "its state ", state, " has shape ", state.shape, " where ",
          elements, " elements are needed");
}

void resize_rows(OpContext& context, int32_t width) {
  Shape shape = context.input(0).shape;
  shape.back() = width;
  resize_like(context, context.input(0), shape);
}

}  // namespace bitpress::op_kernels
