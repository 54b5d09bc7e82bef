#pragma once

#include <optional>
#include <vector>

#include "core/quantize/plan/recurrent_hook.h"

namespace bitpress::recurrent {

/// Quantizes the constant inputs of a recurrent op into its plan, each with one symmetric scale.
class Planner {
 public:
  explicit Planner(const RecurrentRequest& request);

  const Operator& op() const { return request.model[request.op]; }
  bool has(int position) const { return op().input(position) != kNoTensor; }

  /// Of an input that is present; none otherwise.
  std::vector<float> values(int position) const;

  /// Returns the scale, which is at least `least_scale`. Passes over an input that is left out.
  float store_weights(int position, TensorType type, float least_scale = 0);
  void store_bias(int position, float scale);

  /// The least scale that leaves the bias at `position` three quarters of its bits' range to spare.
  float least_bias_scale(int position) const;

  const RecurrentRequest& request;
  RecurrentPlan plan;
};

/// The largest magnitude that calibration saw. 16 bits gain nothing from a range method's clipping.
std::optional<float> largest_seen(const RecurrentRequest& request, TensorIndex tensor);

std::optional<FloatReason> why_not_integer_lstm(const RecurrentRequest& request);
std::optional<FloatReason> why_not_integer_svdf(const RecurrentRequest& request);
void plan_lstm(Planner& planner, const Encoding& input);
void plan_svdf(Planner& planner, const Encoding& input);

}  // namespace bitpress::recurrent
