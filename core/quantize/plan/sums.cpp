#include "core/quantize/plan/sums.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/rules/ops/scale_limits.h"

namespace bitpress {
namespace {

constexpr int64_t kLargestSum = INT32_MAX;

/// How far a code can lie from its zero point.
constexpr int64_t kInt8Reach = 255;
constexpr int64_t kInt16Reach = 32768;

/// A layer's bias may take the other half of the accumulator.
constexpr int64_t kLargestCodeSum = (int64_t{1} << 30) / kInt8Reach;

/// Accelerators keep 40 bits of an int64 bias.
constexpr float kLargestWideBiasCode = 0x1p38F;

/// The int8 softmaxes add values of up to 1, with 12 bits before the point.
constexpr int64_t kMostSoftmaxTerms = 4095;

/// TFLite Micro's aborts once that sum reaches 512, which takes nearly equal inputs.
constexpr int64_t kMostMicroSoftmaxTerms = 511;

/// In int16, even the smallest term adds a code to the sum, which makes 3% here.
constexpr int64_t kMostWideSoftmaxTerms = 1024;

constexpr int64_t kLongestOrdinarySum = 1 << 20;
constexpr int64_t kUnknownTerms = INT64_MAX;
constexpr int64_t kSumPieceElements = 1 << 14;

const Tensor& weights_at(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  return planning.model[TensorRef{ref.subgraph, op.input(op_row(op.code)->weights.input)}];
}

int64_t terms_along(const Tensor& tensor, std::vector<int64_t> axes) {
  const auto rank = static_cast<int64_t>(tensor.shape.size());
  if (rank == 0) return tensor.has_rank ? 1 : kUnknownTerms;
  int64_t terms = 1;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!std::ranges::contains(axes, axis) && !std::ranges::contains(axes, axis - rank)) continue;
    if (axis < tensor.shape_signature.size() && tensor.shape_signature[axis] < 0)
      return kUnknownTerms;
    terms *= tensor.shape[axis];
  }
  return terms;
}

int64_t reduced_terms(const Model& model, OpRef ref, const Tensor& data) {
  if (model[ref].input(1) == kNoTensor) return 0;
  const Tensor& axes = model[TensorRef{ref.subgraph, model[ref].input(1)}];
  if (!model.is_constant(axes)) return terms_along(data, {0, 1, 2, 3, 4, 5, 6, 7});
  return terms_along(data, integer_values(model, axes));
}

struct SumLength {
  int64_t terms = 0;
  int64_t most = 0;
};

SumLength sum_length(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const OpPlan& form = planning.plan[ref];
  const OpRow& row = *op_row(op.code);
  if (row.constraint == Constraint::Boundary) return {};
  const Tensor& data = planning.model[TensorRef{ref.subgraph, op.input(row.data_input)}];
  const bool is_wide = form.precision == OpPrecision::Int16;
  const int64_t most_codes = kLargestSum / (is_wide ? kInt16Reach : kInt8Reach);
  const int64_t most_products = is_wide ? most_codes : most_codes / kInt8Reach;
  switch (op.code) {
    case OpCode::Mean:
    case OpCode::Sum: return {reduced_terms(planning.model, ref, data), most_codes};
    case OpCode::AveragePool2D:
      return {op.options.integer("filter_width") * op.options.integer("filter_height"), most_codes};
    case OpCode::L2Normalization: return {terms_along(data, {-1}), most_products};
    case OpCode::LogSoftmax: return {terms_along(data, {-1}), kMostSoftmaxTerms};
    case OpCode::Softmax: {
      const Target& target = planning.request.target;
      int64_t most = is_wide ? most_codes : kMostSoftmaxTerms;
      if (!target.avoids_float() && is_wide) most = kMostWideSoftmaxTerms;
      if (!target.avoids_float() && !is_wide && target.runtime == Runtime::Micro)
        most = kMostMicroSoftmaxTerms;
      return {terms_along(data, {-1}), most};
    }
    default: break;
  }
  // Constant weights get scales that keep the sum in bounds.
  if (!row.has_static_weights() || form.weights) return {};
  return {sum_shape(planning, ref).terms, most_products};
}

/// What unrounded codes may add up to. Rounding adds at most half a step to a code, and at most
/// doubles it.
double sum_budget(int64_t largest, int64_t terms) {
  return static_cast<double>(std::max(largest - terms / 2, largest / 2));
}

/// Calls `add(channel, place, value)` for each constant weight but the sentinels.
template <class Add>
void for_each_weight(const Planning& planning, OpRef ref, const Add& add) {
  const Tensor& weights = weights_at(planning, ref);
  const int axis = channel_axis(planning.model[ref], static_cast<int>(weights.shape.size()));
  const int64_t stride = element_count({weights.shape.begin() + axis + 1, weights.shape.end()});
  const int64_t count = element_count(weights.shape);
  const Data values = dense_data(planning.model, weights);
  int64_t channel = 0;
  int64_t place = 0;
  for (int64_t first = 0; first < count; first += kSumPieceElements) {
    const int64_t length = std::min(kSumPieceElements, count - first);
    const auto piece = values.slice(first * sizeof(float), length * sizeof(float)).load();
    for (const float value : piece->as<float>()) {
      if (std::abs(value) < kSentinelMagnitude) add(channel, place, value);
      if (++place < stride) continue;
      place = 0;
      if (++channel == weights.shape[axis]) channel = 0;
    }
  }
}

/// Of each channel's weights.
std::vector<double> summed_magnitudes(const Planning& planning, OpRef ref) {
  std::vector<double> magnitudes(sum_shape(planning, ref).channels);
  for_each_weight(planning, ref, [&](int64_t channel, int64_t /*place*/, float value) {
    magnitudes[channel] += std::abs(value);
  });
  return magnitudes;
}

/// XNNPACK's FULLY_CONNECTED reads an int4 code as the high half of a byte, and shifts the bias
/// too.
int accumulator_gain(const Planning& planning, OpRef ref) {
  const bool is_shifted = planning.model[ref].code == OpCode::FullyConnected &&
                          planning.plan[ref].weights &&
                          planning.plan[ref].weights->type == TensorType::Int4;
  return is_shifted ? 16 : 1;
}

/// Arithmetic on nothing but the few results of sums in float costs no time in float. In integers
/// it would clip, since each sample shows calibration only those few values.
bool reads_only(const Planning& planning, OpRef ref, const std::set<TensorRef>& sums) {
  const Operator& op = planning.model[ref];
  const OpRow& row = *op_row(op.code);
  const auto is_sum = [&](TensorIndex input) { return sums.contains({ref.subgraph, input}); };
  return row.constraint == Constraint::None && !row.has_weights() &&
         std::ranges::any_of(op.inputs, is_sum) &&
         std::ranges::all_of(op.inputs, [&](TensorIndex input) {
           return is_sum(input) || !planning.is_float(ref.subgraph, input) ||
                  planning.is_constant({ref.subgraph, input});
         });
}

/// Such sums move more from one sample to the next than calibration saw, and so do the values that
/// they normalize. In 16 bits, room for that costs next to nothing.
void leave_room(Planning& planning, OpRef ref, const std::set<TensorRef>& sums) {
  const auto is_sum = [&](TensorIndex input) { return sums.contains({ref.subgraph, input}); };
  if (planning.plan[ref].precision != OpPrecision::Int16 ||
      op_row(planning.model[ref].code)->constraint != Constraint::None ||
      std::ranges::none_of(planning.model[ref].inputs, is_sum)) {
    return;
  }
  for (const TensorIndex operand : planning.activation_operands(ref)) {
    const TensorRef tensor{ref.subgraph, operand};
    const TensorStatistics* seen = planning.ranges.statistics(tensor);
    const bool is_output = std::ranges::contains(planning.model[ref].outputs, operand);
    if (seen == nullptr || seen->pinned || (!is_output && !is_sum(operand))) continue;
    const Range range = planning.ranges.extremes(tensor);
    planning.ranges.settle(tensor, {2 * range.min, 2 * range.max});
  }
}

std::optional<std::string> why_sums_overflow(const Planning& planning, OpRef ref) {
  const auto [terms, most] = sum_length(planning, ref);
  if (terms <= most) return std::nullopt;
  if (terms != kUnknownTerms)
    return concat("its sums of ", terms, " terms are too long for the integer kernel");
  // In int8, an unknown length is taken to fit, unless the file hides even the shape and the limit
  // is within an ordinary tensor's reach.
  const Operator& op = planning.model[ref];
  const bool is_at_risk = planning.plan[ref].precision == OpPrecision::Int16 ||
                          (most < kLongestOrdinarySum &&
                           planning.model[TensorRef{ref.subgraph, op.input(0)}].shape.empty());
  if (!is_at_risk || planning.request.target.avoids_float()) return std::nullopt;
  return "its sums have no known length, and could overflow";
}

}  // namespace

SumShape sum_shape(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const Shape& shape = weights_at(planning, ref).shape;
  const int rank = static_cast<int>(shape.size());
  const int axis = channel_axis(op, rank);
  if (op.code == OpCode::BatchMatmul && rank >= 2) return {shape[axis], shape[2 * rank - 3 - axis]};
  return {shape[axis], element_count(shape) / std::max(shape[axis], 1)};
}

std::vector<float> floors_for_sums(const Planning& planning, OpRef ref, size_t scale_count) {
  std::vector<float> floors(scale_count);
  const OpPlan& form = planning.plan[ref];
  if (form.precision == OpPrecision::Int16 ||
      !op_row(planning.model[ref].code)->has_static_weights()) {
    return floors;
  }
  const int64_t terms = sum_shape(planning, ref).terms;
  const int64_t largest = kLargestCodeSum / accumulator_gain(planning, ref);
  if (terms * -lowest_code(form.weights->type) <= largest) return floors;
  const std::vector<double> magnitudes = summed_magnitudes(planning, ref);
  const double budget = sum_budget(largest, terms);
  for (size_t channel = 0; channel < magnitudes.size(); ++channel) {
    float& floor = floors[scale_count == 1 ? 0 : channel];
    floor = std::max(floor, static_cast<float>(magnitudes[channel] / budget));
  }
  return floors;
}

bool needs_wide_bias(const Planning& planning, OpRef ref) {
  const OpPlan& form = planning.plan[ref];
  const int64_t weight_reach = -lowest_code(form.weights ? form.weights->type : TensorType::Int8);
  return form.precision == OpPrecision::Int16 &&
         sum_shape(planning, ref).terms > kLargestSum / (kInt16Reach * weight_reach);
}

bool overflows_row_sums(const Planning& planning, OpRef ref) {
  const auto [channels, terms] = sum_shape(planning, ref);
  const int64_t highest = (int64_t{1} << (planning.setting(ref).weights.bits - 1)) - 1;
  if (planning.request.sizes_only || terms * highest <= INT16_MAX * kRowSumLanes) return false;
  std::vector<double> lanes(channels * kRowSumLanes);
  std::vector<float> peaks(channels);
  for_each_weight(planning, ref, [&](int64_t channel, int64_t place, float value) {
    lanes[channel * kRowSumLanes + place / 2 % kRowSumLanes] += value;
    peaks[channel] = std::max(peaks[channel], std::abs(value));
  });
  // Half is left for an algorithm that clips, whose codes are larger.
  const double budget = sum_budget(INT16_MAX, terms / kRowSumLanes) / 2;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    if (std::abs(lanes[lane]) * static_cast<double>(highest) > budget * peaks[lane / kRowSumLanes])
      return true;
  }
  return false;
}

float largest_bias_code(const Planning& planning, OpRef ref) {
  if (planning.plan[ref].precision == OpPrecision::Int16) return kLargestWideBiasCode;
  return kLargestBiasCode / static_cast<float>(accumulator_gain(planning, ref));
}

bool outgrows_codes(Planning& planning, OpRef ref, const Encoding& input, float weight_scale,
                    float output_scale) {
  if (planning.request.sizes_only) return false;
  const double largest = double{kLargestUnclampedCode} * output_scale;
  const Operator& op = planning.model[ref];
  if (const TensorIndex bias = op.input(op_row(op.code)->weights.bias); bias != kNoTensor) {
    const Range biases = planning.ranges.extremes({ref.subgraph, bias});
    if (std::max(-biases.min, biases.max) >= largest) return true;
  }
  const Range range = range_of(input);
  const double room = largest / std::max(-range.min, range.max);
  const auto terms = static_cast<double>(sum_shape(planning, ref).terms);
  if (terms * -lowest_code(TensorType::Int8) * weight_scale < room) return false;
  return !planning.plan[ref].weights ||
         std::ranges::any_of(summed_magnitudes(planning, ref),
                             [&](double magnitude) { return magnitude >= room; });
}

void protect_long_sums(Planning& planning) {
  std::set<TensorRef> sums;
  for (const OpRef ref : planning.all_ops()) {
    if (!planning.plan[ref].is_static()) continue;
    const Operator& op = planning.model[ref];
    std::optional<std::string> reason = why_sums_overflow(planning, ref);
    const bool follows_sums = !reason && reads_only(planning, ref, sums);
    if (follows_sums) reason = "it reads only the results of long sums in float";
    if (!reason) {
      leave_room(planning, ref, sums);
      continue;
    }
    planning.leave_in_float(ref, {FloatCause::Operands, std::move(*reason)});
    if (follows_sums || op.code == OpCode::Mean || op.code == OpCode::Sum)
      sums.insert({ref.subgraph, op.outputs[0]});
  }
}

}  // namespace bitpress
