#include <algorithm>
#include <cmath>

#include "core/run/kernels/fixed_point.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/gate_curves.h"
#include "core/run/runtime/ops/lstm.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

using namespace lstm;
using enum TensorType;
using kernels::Multiplier;
using kernels::quantize_multiplier;
using kernels::requantize;

int16_t to_int16(int64_t x) {
  return static_cast<int16_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
}
int8_t to_int8(int64_t x) {
  return static_cast<int8_t>(std::clamp<int64_t>(x, INT8_MIN, INT8_MAX));
}

/// Checks an optional input, and gives its scale or 0.
float checked_scale(OpContext& context, int position, TensorType type, const Shape& shape) {
  const Value* value = context.optional_input(position);
  if (value == nullptr) return 0;
  require_type(*value, {type});
  require_shape(*value, shape);
  return type == Int32 ? 0 : affine_of(*value).scale;
}

Affine intermediate_affine(OpContext& context, int position) {
  const std::vector<TensorIndex>& intermediates = context.op().intermediates;
  if (intermediates.size() != kIntermediateCount) {
    fail(ErrorKind::Unsupported, "there is no integer kernel with ", intermediates.size(),
         " intermediates");
  }
  const Tensor& tensor =
      context.interpreter().model()[TensorRef{context.ref().subgraph, intermediates[position]}];
  return affine_of({.tensor = &tensor, .type = Int16});
}

/// Null for an input that is left out.
template <class T>
const T* data_at(const OpContext& op, int position) {
  const Value* value = op.optional_input(position);
  return value != nullptr ? value->as<T>().data() : nullptr;
}

/// Normalizes with 10 fractional bits, then weighs, adds the bias and rescales to 12 bits.
void normalize(std::span<int16_t> values, const int16_t* weights, const int32_t* biases,
               float weight_scale) {
  const auto count = static_cast<int64_t>(values.size());
  int64_t sum = 0;
  int64_t squares = 0;
  for (const int64_t value : values) {
    sum += value;
    squares += value * value;
  }
  const int64_t mean = sum * 1024 / count;
  int64_t variance = (squares * ((1 << 20) / count) - mean * mean) / (1 << 20);
  if (variance < 1) variance = std::max(1, saturating_cast<int32_t>(10000 * weight_scale));
  const Multiplier inverse_deviation =
      quantize_multiplier(1 / std::sqrt(static_cast<double>(variance)));
  const Multiplier to_gate = quantize_multiplier(weight_scale / kGateScale);
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t weighed =
        int64_t{requantize(static_cast<int32_t>(1024 * values[i] - mean), inverse_deviation)} *
            weights[i] +
        biases[i];
    values[i] = to_int16(
        requantize(static_cast<int32_t>((weighed + (weighed > 0 ? 512 : -512)) / 1024), to_gate));
  }
}

class IntegerLstm {
 public:
  IntegerLstm(OpContext& context, const LstmShape& shape)
      : shape_(shape),
        input_affine_(affine_of(context.input(0))),
        hidden_affine_(intermediate_affine(context, kHiddenIntermediate)),
        hidden_(shape.cells) {
    require_state(context, kOutputState, Int8, int64_t{shape.sequence.batches} * shape.outputs);
    require_state(context, kCellState, Int16, int64_t{shape.sequence.batches} * shape.cells);
    output_affine_ = affine_of(context.input(kOutputState));
    const float cell_scale = affine_of(context.input(kCellState)).scale;
    cell_bits_ = 15 + static_cast<int>(std::round(std::log2(cell_scale)));
    require(cell_bits_ >= 0 && cell_bits_ <= kMostCellIntegerBits,
            "its cell state needs a scale from 2^-15 to 2^-9");
    cell_clip_ = saturating_cast<int16_t>(context.options().real("cell_clip") / cell_scale);
    projection_clip_ = saturating_cast<int8_t>(context.options().real("proj_clip") /
                                               affine_of(context.output(0)).scale);
    to_hidden_ = quantize_multiplier(static_cast<float>(0x1p-30 / hidden_affine_.scale));
    checked_scale(context, kProjectionBias, Int32, {shape.outputs});
    projection_ = quantize_multiplier(
        checked_scale(context, kProjectionWeights, Int8, {shape.outputs, shape.cells}) *
        hidden_affine_.scale / output_affine_.scale);
    for (const Gate gate : shape.gates()) prepare_gate(context, gate, cell_scale);
  }

  void operator()(OpContext& op) {
    const Sequence& sequence = shape_.sequence;
    for (size_t batch = 0; batch < sequence.batches; ++batch) {
      output_ =
          op.state_input(kOutputState).as<int8_t>().subspan(batch * shape_.outputs, shape_.outputs);
      cell_ = op.state_input(kCellState).as<int16_t>().subspan(batch * shape_.cells, shape_.cells);
      for (size_t time = 0; time < sequence.steps; ++time) {
        const size_t row = sequence.row(time, batch);
        input_ = op.input(0).as<int8_t>().subspan(row * sequence.width, sequence.width);
        update_cell(op);
        update_output(op);
        std::ranges::copy(output_, op.output(0).as<int8_t>().begin() + row * shape_.outputs);
      }
    }
  }

 private:
  struct GateState {
    Multiplier input;
    Multiplier recurrent;
    Multiplier peephole;
    float norm_scale = 0;
    std::vector<int16_t> values;
  };

  void prepare_gate(OpContext& context, Gate which, float cell_scale) {
    const int32_t cells = shape_.cells;
    const float norm_scale = checked_scale(context, kNormWeights + which, Int16, {cells});
    const float sum_scale = norm_scale > 0 ? intermediate_affine(context, which).scale : kGateScale;
    const auto into_sum = [&](int position, TensorType type, const Shape& shape,
                              float operand_scale) {
      return quantize_multiplier(checked_scale(context, position, type, shape) * operand_scale /
                                 sum_scale);
    };
    checked_scale(context, kBiases + which, Int32, {cells});
    gates_[which] = {
        into_sum(kInputWeights + which, Int8, {cells, shape_.sequence.width}, input_affine_.scale),
        into_sum(kRecurrentWeights + which, Int8, {cells, shape_.outputs}, output_affine_.scale),
        into_sum(peephole_position(which), Int16, {cells}, cell_scale), norm_scale,
        std::vector<int16_t>(cells)};
  }

  /// The sum saturates after each of its terms.
  const int16_t* open(const OpContext& op, Gate which) {
    GateState& gate = gates_[which];
    const auto* input_weights = data_at<int8_t>(op, kInputWeights + which);
    const auto* recurrent_weights = data_at<int8_t>(op, kRecurrentWeights + which);
    const auto* peephole = data_at<int16_t>(op, peephole_position(which));
    const auto* norm = data_at<int16_t>(op, kNormWeights + which);
    const auto* biases = data_at<int32_t>(op, kBiases + which);
    for (size_t i = 0; i < cell_.size(); ++i) {
      const int32_t from_input =
          integer_dot_product(input_weights + i * input_.size(), input_, input_affine_.zero_point);
      const int32_t from_output = integer_dot_product<int8_t, int8_t>(
          recurrent_weights + i * output_.size(), output_, output_affine_.zero_point);
      int64_t sum = to_int16(
          requantize(wrapping_add(from_input, norm == nullptr ? biases[i] : 0), gate.input));
      sum = to_int16(sum + requantize(from_output, gate.recurrent));
      gate.values[i] = to_int16(
          sum + (peephole != nullptr ? requantize(peephole[i] * cell_[i], gate.peephole) : 0));
    }
    if (norm != nullptr) normalize(gate.values, norm, biases, gate.norm_scale);
    for (int16_t& value : gate.values)
      value = which == kCellGate ? fixed_point_tanh(value, 3) : fixed_point_logistic(value);
    return gate.values.data();
  }

  void update_cell(const OpContext& op) {
    using kernels::rounding_divide_by_power_of_two;
    const int16_t* admit = shape_.has_input_gate ? open(op, kInputGate) : nullptr;
    const int16_t* keep = open(op, kForgetGate);
    const int16_t* update = open(op, kCellGate);
    for (size_t i = 0; i < cell_.size(); ++i) {
      const int32_t admitted = (admit != nullptr ? admit[i] : INT16_MAX - keep[i]) * update[i];
      cell_[i] = to_int16(rounding_divide_by_power_of_two(keep[i] * cell_[i], 15) +
                          rounding_divide_by_power_of_two(admitted, 15 + cell_bits_));
      if (cell_clip_ > 0) cell_[i] = std::clamp<int16_t>(cell_[i], -cell_clip_, cell_clip_);
    }
  }

  void update_output(const OpContext& op) {
    const int16_t* emit = open(op, kOutputGate);
    const auto* weights = data_at<int8_t>(op, kProjectionWeights);
    const auto* biases = data_at<int32_t>(op, kProjectionBias);
    // On the way to a projection, LiteRT takes the zero point with the other sign.
    const int32_t zero_point =
        weights != nullptr ? -hidden_affine_.zero_point : hidden_affine_.zero_point;
    for (size_t i = 0; i < cell_.size(); ++i) {
      hidden_[i] = to_int8(
          int64_t{requantize(emit[i] * fixed_point_tanh(cell_[i], cell_bits_), to_hidden_)} +
          zero_point);
    }
    if (weights == nullptr) {
      std::ranges::copy(hidden_, output_.begin());
      return;
    }
    for (size_t i = 0; i < output_.size(); ++i) {
      const int32_t sum =
          integer_dot_product<int8_t, int8_t>(weights + i * hidden_.size(), hidden_, zero_point);
      output_[i] = to_int8(
          int64_t{requantize(wrapping_add(sum, biases != nullptr ? biases[i] : 0), projection_)} +
          output_affine_.zero_point);
      if (projection_clip_ > 0)
        output_[i] = std::clamp<int8_t>(output_[i], -projection_clip_, projection_clip_);
    }
  }

  LstmShape shape_;
  Affine input_affine_;
  Affine hidden_affine_;
  Affine output_affine_;
  int cell_bits_ = 0;
  int16_t cell_clip_ = 0;
  int8_t projection_clip_ = 0;
  Multiplier to_hidden_;
  Multiplier projection_;
  std::array<GateState, 4> gates_;
  std::vector<int8_t> hidden_;
  std::span<const int8_t> input_;
  std::span<int8_t> output_;
  std::span<int16_t> cell_;
};

}  // namespace

Run integer_lstm(OpContext& context, const LstmShape& shape) { return IntegerLstm(context, shape); }

}  // namespace bitpress::op_kernels
