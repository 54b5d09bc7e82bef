#pragma once

// The steps of `make_plan`, in the order they run, and the state they share.

#include <set>

#include "core/model/graph.h"
#include "core/ops/op_rows.h"
#include "core/plan/plan.h"
#include "core/plan/ranges.h"
#include "core/plan/recurrent_hook.h"

namespace bitpress {

struct Planning {
  explicit Planning(const PlanRequest& plan_request);

  const OpSetting& setting(OpRef ref) const { return request.settings[ref].setting; }

  /// Whether `tensor` is present and float32.
  bool is_float(SubgraphIndex subgraph, TensorIndex tensor) const {
    return tensor != kNoTensor && model[TensorRef{subgraph, tensor}].type == TensorType::Float32;
  }
  bool is_constant(TensorRef ref) const { return is_float_constant(model, model[ref]); }

  /// The float32 inputs and outputs of a static op that take activation encodings: all but its
  /// constant weights and its bias.
  std::vector<TensorIndex> activation_operands(OpRef ref) const;

  /// The positions of the op's weights. Only a recurrent op has more than one.
  std::vector<int> weight_inputs(OpRef ref) const;

  RecurrentRequest recurrent_request(OpRef ref);
  void leave_in_float(OpRef ref, FloatReason reason);

  const PlanRequest& request;
  const Model& model;
  IndexedVector<SubgraphIndex, Connections> connections;
  RangeTable ranges;
  std::set<TensorRef> float_ports;  ///< Results of loop bodies that must be passed on in float.
  Plan plan;
};

/// Gives each op its precision and weight format, or its reason to stay in float.
void choose_forms(Planning& planning);

/// Returns to float the static ops whose results rounding would wreck.
void protect_masks(Planning& planning);
void protect_loop_conditions(Planning& planning);

/// Gives one encoding to all the tensors that a call or a resource variable ties together.
void plan_boundaries(Planning& planning);

/// Fills in every other encoding, and the constants.
void plan_tensors(Planning& planning);

/// Adds warnings about activations that the plan serves badly.
void warn_of_ranges(Planning& planning);

}  // namespace bitpress
