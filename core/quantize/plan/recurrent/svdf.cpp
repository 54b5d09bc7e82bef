// The fully integer SVDF: int8 data and feature weights, int16 state and time weights.

#include <algorithm>
#include <cmath>

#include "core/quantize/plan/ranges.h"
#include "core/quantize/plan/recurrent/planner.h"

namespace bitpress::recurrent {
namespace {

constexpr int kFeatureWeights = 1;
constexpr int kTimeWeights = 2;
constexpr int kBias = 3;
constexpr int kState = 4;

const Tensor& input_tensor(const RecurrentRequest& request, int position) {
  return request.model[TensorRef{request.op.subgraph, request.model[request.op].inputs[position]}];
}

/// A unit's sum has 32 bits. With the state at 2^15 and the bias at 2^29, it cannot overflow while
/// the magnitudes of the unit's time weights add up to 2^15 codes, and their roundings to 2^14.
float least_time_scale(const Planner& planner) {
  const std::vector<float> weights = planner.values(kTimeWeights);
  const auto unit_size = static_cast<size_t>(planner.op().options.integer("rank") *
                                             input_tensor(planner.request, kTimeWeights).shape[1]);
  float largest = 0;
  float total = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    total = (i % unit_size == 0 ? 0 : total) + std::abs(weights[i]);
    largest = std::max(largest, total);
  }
  return largest * 0x1p-15F;
}

}  // namespace

std::optional<FloatReason> why_not_integer_svdf(const RecurrentRequest& request) {
  const Operator& op = request.model[request.op];
  bool is_sound = op.inputs.size() == kState + 1;
  for (int position = 1; is_sound && position <= kState; ++position) {
    is_sound = op.inputs[position] == kNoTensor
                   ? position == kBias
                   : input_tensor(request, position).is_variable == (position == kState);
  }
  const int64_t rank = op.options.integer("rank");
  if (!is_sound || input_tensor(request, kTimeWeights).shape.size() != 2 || rank < 1 ||
      rank > input_tensor(request, kTimeWeights).shape[0]) {
    return FloatReason{FloatCause::Operands, "its operands are not those of an SVDF"};
  }
  if (op.options.activation() != Activation::Relu) {
    return FloatReason{FloatCause::NoKernel, "LiteRT's integer SVDF takes no activation but RELU"};
  }
  if (!largest_seen(request, op.inputs[kState]))
    return FloatReason{FloatCause::NotCalibrated, "the statistics lack its state"};
  return std::nullopt;
}

void plan_svdf(Planner& planner, const Encoding& /*input*/) {
  const RecurrentRequest& request = planner.request;
  const float largest = *largest_seen(request, planner.op().inputs[kState]);
  const Encoding state = encoding_for({-largest, largest}, TensorType::Int16, true);
  planner.plan.inputs[kState].state = state;
  planner.store_weights(kFeatureWeights, TensorType::Int8);
  const float least_scale =
      std::max(least_time_scale(planner), planner.least_bias_scale(kBias) / state.scale);
  planner.store_bias(
      kBias, planner.store_weights(kTimeWeights, TensorType::Int16, least_scale) * state.scale);
  // The kernel has no RELU of its own: the lowest code must stand for 0.
  planner.plan.output = encoding_for({0, std::max(request.range(planner.op().outputs[0]).max, 0.F)},
                                     TensorType::Int8, false);
}

}  // namespace bitpress::recurrent
