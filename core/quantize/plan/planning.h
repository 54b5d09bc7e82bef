#pragma once

// The steps of `make_plan`, in the order they run, and the state they share.

#include <set>

#include "core/format/model/graph.h"
#include "core/quantize/plan/plan.h"
#include "core/quantize/plan/ranges.h"
#include "core/quantize/plan/recurrent_hook.h"
#include "core/rules/ops/op_rows.h"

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

  /// The op that writes the tensor; null for an input, a constant or a variable.
  const Operator* producer(TensorRef ref) const;

  /// The tensor whose range sets the scale of this input: itself, or the start of a run of static
  /// same-as-input ops.
  TensorRef range_source(OpRef ref, int position) const;

  /// Every op of every subgraph, in run order.
  std::vector<OpRef> all_ops() const;

  /// The positions of the op's weights. Only a recurrent op has more than one.
  std::vector<int> weight_inputs(OpRef ref) const;

  RecurrentRequest recurrent_request(OpRef ref);
  void leave_in_float(OpRef ref, FloatReason reason);

  const PlanRequest& request;
  const Model& model;
  IndexedVector<SubgraphIndex, Connections> connections;
  RangeTable ranges;
  std::set<TensorRef> float_ports;  ///< Results of loop bodies that must be passed on in float.
  std::set<TensorRef> exact;        ///< Tensors that must not be rounded.
  std::map<TensorRef, Encoding> trained;  ///< From quantization-aware training.
  Plan plan;
};

/// Gives each op its precision and weight format, or its reason to stay in float.
void choose_forms(Planning& planning);

/// Under a weight recipe, stores in float16 the large constants that are no op's weights.
void halve_large_constants(Planning& planning);

/// Each returns to float the ops whose results rounding would wreck.
void protect_masks(Planning& planning);
void protect_loop_conditions(Planning& planning);
void protect_indices(Planning& planning);
void protect_poles(Planning& planning);
void protect_steep_ops(Planning& planning);
void protect_long_sums(Planning& planning);

/// Turns the QUANTIZE and DEQUANTIZE pairs of a quantization-aware export into encodings.
void adopt_trained_ranges(Planning& planning);

/// Gives layers that share a bias one input range, so that they can share its stored form too.
void share_bias_ranges(Planning& planning);

/// Widens the range of a tensor that is compared with a constant, until rounding flips no result.
void align_thresholds(Planning& planning);

/// Gives one encoding to all the tensors that a call or a resource variable ties together.
void plan_boundaries(Planning& planning);

/// Fills in every other encoding, and the constants.
void plan_tensors(Planning& planning);

/// Adds warnings about activations that the plan serves badly.
void warn_of_ranges(Planning& planning);

}  // namespace bitpress
