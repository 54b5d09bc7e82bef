#pragma once

// What the planner asks about an op of Constraint::Recurrent. core/quantize/plan/recurrent answers.

#include <functional>
#include <optional>
#include <vector>

#include "core/quantize/plan/plan.h"

namespace bitpress {

struct RecurrentRequest {
  const Model& model;
  OpRef op;
  TensorType activations;  ///< Int8 or Int16: what the recipe asks for.
  const Statistics& statistics;

  /// The range of a tensor of the op's subgraph, after overrides and the range method. Empty when
  /// calibration never saw it.
  std::function<Range(TensorIndex)> range;
};

struct RecurrentPlan {
  struct Input {
    std::optional<StoredConstant> constant;  ///< For a weight or a bias.
    Encoding state;                          ///< For a variable tensor.
  };

  std::vector<Input> inputs;  ///< As many as the op has. The first, its data, is the planner's.
  Encoding output;
  std::vector<Intermediate> intermediates;  ///< The rewrite adds tensors if the op has too few.
};

/// Why this op cannot take the fully integer form; nothing when it can.
std::optional<FloatReason> why_not_integer(const RecurrentRequest& request);

/// Precondition: `why_not_integer` found nothing. `input` is how the op will get its data.
RecurrentPlan plan_recurrent(const RecurrentRequest& request, const Encoding& input);

}  // namespace bitpress
