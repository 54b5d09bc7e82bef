#include "core/quantize/plan/large_constants.h"

#include <algorithm>
#include <cmath>

#include "core/base/half.h"
#include "core/format/model/decode.h"
#include "core/quantize/plan/weight_form.h"

namespace bitpress {
namespace {

/// From these lengths on, a row of codes repays a scale of one byte, and one of four.
constexpr int32_t kLeastScaledRow = 8;
constexpr int32_t kLeastFloatScaledRow = 64;

/// Every runtime's MUL broadcasts over this many axes.
constexpr size_t kLargestScaledRank = 4;

/// Below the first, float16's subnormal steps would be coarse beside the largest value.
constexpr Range kHalfMagnitudes{0x1p-10F, 65504};

bool fits_float16(Planning& planning, TensorRef ref) {
  const Range range = planning.ranges.extremes(ref);
  return std::max(-range.min, range.max) >= kHalfMagnitudes.min && !exceeds_float16(planning, ref);
}

/// The largest magnitude in a few evenly spread pieces, so that large weights are read only once.
float sampled_peak(const Data& values) {
  constexpr uint64_t kPieces = 8;
  constexpr uint64_t kPieceElements = 4096;
  const uint64_t count = values.size() / sizeof(float);
  float peak = 0;
  for (uint64_t first = 0; first < count; first += std::max(kPieceElements, count / kPieces)) {
    const uint64_t length = std::min(kPieceElements, count - first);
    const auto piece = values.slice(first * sizeof(float), length * sizeof(float)).load();
    for (const float value : piece->as<float>()) {
      if (std::abs(value) < kSentinelMagnitude) peak = std::max(peak, std::abs(value));
    }
  }
  return peak;
}

/// Whether all that the recipe has for the op is a `*` rule for weights, which it cannot take.
bool is_passed_over_for_weights(const Planning& planning, OpRef ref) {
  const ResolvedSetting& resolved = planning.request.settings[ref];
  const Operator& op = planning.model[ref];
  const OpRow* row = op_row(op.code);
  const bool is_plain = row == nullptr || row->reads_table() ||
                        (!row->has_weights() && row->constraint != Constraint::Boundary);
  return resolved.rule == kNoRule && is_plain && op.code != OpCode::Custom &&
         called_subgraphs(op).empty() && planning.plan[ref].precision == OpPrecision::Float32 &&
         (resolved.passed_over_mode == Mode::Dynamic ||
          resolved.passed_over_mode == Mode::WeightOnly);
}

/// An output layer tied to the table has a scale for each row, and can then share its codes.
bool is_tied_table(const Planning& planning, OpRef ref) {
  return std::ranges::any_of(
      planning.connections[ref.subgraph].consumers[planning.model[ref].input(0)],
      [&](const Use& use) {
        return planning.model[OpRef{ref.subgraph, use.op}].code == OpCode::FullyConnected;
      });
}

}  // namespace

bool exceeds_float16(Planning& planning, TensorRef constant) {
  const Range range = planning.ranges.extremes(constant);
  return std::max(-range.min, range.max) > kHalfMagnitudes.max ||
         planning.ranges.holds_sentinel(constant);
}

WeightFormat table_format(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const TensorConfig& asked = planning.setting(ref).weights;
  if (asked.is_float) return {.type = TensorType::Float16};
  const Shape& shape = planning.model[TensorRef{ref.subgraph, op.input(0)}].shape;
  const bool picks_rows =
      op.code == OpCode::Gather && shape.size() == 2 && channel_axis(op, 2) == 0 &&
      planning.model[TensorRef{ref.subgraph, op.outputs[0]}].shape.size() <= kLargestScaledRank;
  if (asked.granularity == Granularity::Tensor || !picks_rows ||
      (shape[1] < kLeastScaledRow && !is_tied_table(planning, ref))) {
    return {.symmetric = asked.symmetric};
  }
  return {.granularity = Granularity::Channel};
}

bool has_byte_scales(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  return op.code == OpCode::Gather &&
         planning.plan[ref].weights->granularity == Granularity::Channel &&
         planning.model[TensorRef{ref.subgraph, op.input(0)}].shape[1] < kLeastFloatScaledRow &&
         !is_tied_table(planning, ref);
}

bool suits_float16(const Planning& planning, OpRef ref, const WeightFormat& format) {
  if (planning.request.sizes_only) return true;
  const bool is_half = format.type == TensorType::Float16;
  const float highest = is_half ? 1 : static_cast<float>(highest_code(format.type));
  return std::ranges::all_of(planning.weight_inputs(ref), [&](int position) {
    const Tensor& weights =
        planning.model[TensorRef{ref.subgraph, planning.model[ref].input(position)}];
    const float peak = sampled_peak(dense_data(planning.model, weights)) / highest;
    return peak == 0 || (peak >= kSmallestNormalFloat16 && peak <= kHalfMagnitudes.max);
  });
}

void halve_large_constants(Planning& planning) {
  for (const OpRef ref : planning.all_ops()) {
    if (!is_passed_over_for_weights(planning, ref)) continue;
    const std::vector<TensorIndex>& inputs = planning.model[ref].inputs;
    OpPlan& form = planning.plan[ref];
    for (int position = 0; position < inputs.size(); ++position) {
      const TensorRef input{ref.subgraph, inputs[position]};
      if (input.tensor == kNoTensor || !planning.is_constant(input) ||
          element_count(planning.model[input].shape) < kLargeConstantElements ||
          !fits_float16(planning, input)) {
        continue;
      }
      if (form.halved.empty()) form.weights_input = position;
      form.halved.push_back(position);
    }
    if (form.halved.empty()) continue;
    form.precision = OpPrecision::WeightOnly;
    form.weights = WeightFormat{.type = TensorType::Float16};
    if (auto reason = why_target_refuses(planning, ref, form.weights))
      planning.leave_in_float(ref, {FloatCause::Target, std::move(*reason)});
  }
}

}  // namespace bitpress
