// The fully integer LSTM: int8 data and weights, int16 gates and cell state.

#include <algorithm>
#include <cmath>

#include "core/quantize/plan/ranges.h"
#include "core/quantize/plan/recurrent/planner.h"
#include "core/run/runtime/lstm_operands.h"

namespace bitpress::recurrent {
namespace {

using namespace lstm;

/// With layer normalization, biases are added to values that have 10 fractional bits.
constexpr float kNormalizedScale = 0x1p-10F;

/// Fewer integer bits would add precision that an int8 output cannot show.
constexpr int kLeastCellIntegerBits = 2;

/// Runtimes have differed in the sign they give the hidden state's zero point, so it is 0. Little
/// is lost: tanh makes the range nearly symmetric.
Encoding hidden_encoding(Range range) { return encoding_for(range, TensorType::Int8, true); }

Encoding cell_encoding(float largest) {
  const float bits =
      std::clamp<float>(std::ceil(std::log2(largest)), kLeastCellIntegerBits, kMostCellIntegerBits);
  return {TensorType::Int16, std::exp2(bits - 15)};
}

std::optional<float> largest_intermediate(const RecurrentRequest& request, int position) {
  const std::vector<TensorIndex>& intermediates = request.model[request.op].intermediates;
  return intermediates.size() == kIntermediateCount ? largest_seen(request, intermediates[position])
                                                    : std::nullopt;
}

Intermediate intermediate_of(const Encoding& encoding) {
  return {encoding.type, quantization_of(encoding)};
}

/// Returns the encoding of the gate's sum.
Encoding plan_gate(Planner& planner, Gate gate, const Encoding& input) {
  const float least_bias_scale = planner.least_bias_scale(kBiases + gate);
  planner.store_weights(kRecurrentWeights + gate, TensorType::Int8);
  planner.store_weights(peephole_position(gate), TensorType::Int16);
  if (!planner.has(kNormWeights + gate)) {
    const float scale = planner.store_weights(kInputWeights + gate, TensorType::Int8,
                                              least_bias_scale / input.scale);
    planner.store_bias(kBiases + gate, scale * input.scale);
    return {TensorType::Int16, kGateScale};
  }
  planner.store_weights(kInputWeights + gate, TensorType::Int8);
  const float scale = planner.store_weights(kNormWeights + gate, TensorType::Int16,
                                            least_bias_scale / kNormalizedScale);
  planner.store_bias(kBiases + gate, scale * kNormalizedScale);
  // The sum saturates term by term, so it gets room for terms that cancel.
  const float largest = 2 * largest_intermediate(planner.request, gate).value_or(0);
  return encoding_for({-largest, largest}, TensorType::Int16, true);
}

bool has_sound_operands(const RecurrentRequest& request) {
  const Operator& op = request.model[request.op];
  const auto has = [&](int position) { return op.input(position) != kNoTensor; };
  for (int position = 1; position < op.inputs.size(); ++position) {
    const bool is_state = position == kOutputState || position == kCellState;
    if (has(position) &&
        request.model[TensorRef{request.op.subgraph, op.inputs[position]}].is_variable != is_state)
      return false;
  }
  const auto is_whole = [&](Gate gate) {
    return has(kInputWeights + gate) == has(kRecurrentWeights + gate) &&
           has(kInputWeights + gate) == has(kBiases + gate);
  };
  return std::ranges::all_of(kGates, is_whole) && has(kRecurrentWeights + kOutputGate) &&
         has(kOutputState) && has(kCellState) &&
         (has(kProjectionWeights) || !has(kProjectionBias)) &&
         op.inputs.size() <= kNormWeights + std::size(kGates);
}

}  // namespace

std::optional<FloatReason> why_not_integer_lstm(const RecurrentRequest& request) {
  const Operator& op = request.model[request.op];
  const auto has = [&](int position) { return op.input(position) != kNoTensor; };
  if (op.options.integer("kernel_type") != 0 || op.options.flag("diagonal_recurrent_tensors") ||
      !has_sound_operands(request)) {
    return FloatReason{FloatCause::Operands, "its operands are not those of the full LSTM"};
  }
  if (op.options.activation() != Activation::Tanh) {
    return FloatReason{FloatCause::NoKernel, "LiteRT's integer LSTM takes no activation but tanh"};
  }
  const Shape& sizes =
      request.model[TensorRef{request.op.subgraph, op.inputs[kRecurrentWeights + kOutputGate]}]
          .shape;
  if (has(peephole_position(kOutputGate)) && (sizes.size() != 2 || sizes[0] != sizes[1])) {
    return FloatReason{
        FloatCause::NoKernel,
        "LiteRT's integer LSTM misapplies peepholes where cells and outputs differ in number"};
  }
  bool is_calibrated = largest_seen(request, op.inputs[kCellState]).has_value();
  for (const Gate gate : kGates)
    is_calibrated &= !has(kNormWeights + gate) || largest_intermediate(request, gate);
  is_calibrated &= !has(kProjectionWeights) || largest_intermediate(request, kHiddenIntermediate);
  if (!is_calibrated)
    return FloatReason{FloatCause::NotCalibrated,
                       "the statistics lack its cell state or its gates"};
  return std::nullopt;
}

void plan_lstm(Planner& planner, const Encoding& input) {
  const RecurrentRequest& request = planner.request;
  RecurrentPlan& plan = planner.plan;
  for (const Gate gate : kGates)
    plan.intermediates.push_back(intermediate_of(plan_gate(planner, gate, input)));
  const Range output = request.range(planner.op().outputs[0]);
  Encoding hidden = hidden_encoding(output);
  plan.output = hidden;
  if (planner.has(kProjectionWeights)) {
    const float largest = *largest_intermediate(request, kHiddenIntermediate);
    hidden = hidden_encoding({-largest, largest});
    // The projection's clip acts on codes, as if their zero point were 0.
    plan.output =
        encoding_for(output, TensorType::Int8, planner.op().options.real("proj_clip") > 0);
    const float scale =
        planner.store_weights(kProjectionWeights, TensorType::Int8,
                              planner.least_bias_scale(kProjectionBias) / hidden.scale);
    planner.store_bias(kProjectionBias, scale * hidden.scale);
  }
  plan.intermediates.push_back(intermediate_of(hidden));
  plan.inputs[kOutputState].state = plan.output;
  plan.inputs[kCellState].state =
      cell_encoding(*largest_seen(request, planner.op().inputs[kCellState]));
}

}  // namespace bitpress::recurrent
