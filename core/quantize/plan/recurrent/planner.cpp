#include "core/quantize/plan/recurrent/planner.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace recurrent {
namespace {

TensorRef input_ref(const RecurrentRequest& request, int position) {
  return {request.op.subgraph, request.model[request.op].input(position)};
}

}  // namespace

Planner::Planner(const RecurrentRequest& to_plan) : request(to_plan) {
  plan.inputs.resize(op().inputs.size());
}

std::vector<float> Planner::values(int position) const {
  return has(position) ? real_values(request.model, input_ref(request, position))
                       : std::vector<float>();
}

float Planner::store_weights(int position, TensorType type, float least_scale) {
  if (!has(position)) return 0;
  const TensorRef ref = input_ref(request, position);
  const Weight weight{request.model[ref].name, request.model[ref].shape,
                      real_data(request.model, ref)};
  const WeightFormat format{.type = type};
  const WeightChoice choice =
      choose_weight({.weight = weight, .format = format, .scale_floors = {&least_scale, 1}});
  plan.inputs[position].constant = {
      type, {choice.scales, choice.zero_points}, encode_weight(weight, format, choice)};
  return choice.scales[0];
}

void Planner::store_bias(int position, float scale) {
  if (!has(position)) return;
  std::vector<int32_t> codes;
  for (const double bias : values(position))
    codes.push_back(static_cast<int32_t>(std::lround(bias / scale)));
  plan.inputs[position].constant = {
      TensorType::Int32, {{scale}, {0}}, Data::copy_of(bytes_of(codes))};
}

float Planner::least_bias_scale(int position) const {
  float largest = 0;
  for (const float bias : values(position)) {
    if (!std::isfinite(bias)) {
      fail(ErrorKind::Malformed, "Bias ",
           quoted_name(request.model[input_ref(request, position)].name), " holds ", bias);
    }
    largest = std::max(largest, std::abs(bias));
  }
  return largest * 0x1p-29F;
}

std::optional<float> largest_seen(const RecurrentRequest& request, TensorIndex tensor) {
  const TensorStatistics* seen =
      request.statistics.find(request.model[TensorRef{request.op.subgraph, tensor}].name);
  const Range range = seen != nullptr ? seen->range : request.range(tensor);
  if (range.empty()) return std::nullopt;
  return std::max(std::abs(range.min), std::abs(range.max));
}

}  // namespace recurrent

std::optional<FloatReason> why_not_integer(const RecurrentRequest& request) {
  const Operator& op = request.model[request.op];
  if (request.activations != TensorType::Int8) {
    return FloatReason{FloatCause::NoKernel, concat("LiteRT has no ", name_of(request.activations),
                                                    " kernel for ", op.name())};
  }
  for (size_t position = 1; position < op.inputs.size(); ++position) {
    if (op.inputs[position] == kNoTensor) continue;
    const Tensor& tensor = request.model[TensorRef{request.op.subgraph, op.inputs[position]}];
    if (tensor.type != TensorType::Float32 ||
        !(tensor.is_variable || request.model.is_constant(tensor))) {
      return FloatReason{FloatCause::Operands, concat(quoted_name(tensor.name),
                                                      " is not a float32 constant or variable")};
    }
  }
  if (op.outputs.size() != 1 || request.range(op.outputs[0]).empty()) {
    return FloatReason{FloatCause::NotCalibrated, "calibration never saw its output"};
  }
  return op.code == OpCode::Svdf ? recurrent::why_not_integer_svdf(request)
                                 : recurrent::why_not_integer_lstm(request);
}

RecurrentPlan plan_recurrent(const RecurrentRequest& request, const Encoding& input) {
  recurrent::Planner planner(request);
  (planner.op().code == OpCode::Svdf ? recurrent::plan_svdf : recurrent::plan_lstm)(planner, input);
  return std::move(planner.plan);
}

}  // namespace bitpress
