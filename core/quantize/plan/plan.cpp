#include "core/quantize/plan/plan.h"

#include <bitset>

#include "core/quantize/plan/planning.h"
#include "core/rules/target/profile.h"

namespace bitpress {
namespace {

constexpr size_t kOpsNamedInRefusal = 5;

void refuse_float_ops(const Planning& planning) {
  std::string list;
  size_t count = 0;
  for (const SubgraphIndex subgraph : planning.model.subgraphs.indices()) {
    for (const OpIndex op : planning.model.subgraphs[subgraph].operators.indices()) {
      const OpPlan& form = planning.plan[OpRef{subgraph, op}];
      if (form.is_static() || form.precision == OpPrecision::Other) continue;
      if (is_detection_op(planning.model[OpRef{subgraph, op}])) continue;
      if (++count > kOpsNamedInRefusal) continue;
      list += concat("\n  ", describe(planning.model, OpRef{subgraph, op}), ": ",
                     form.precision == OpPrecision::Float32
                         ? form.reason.text
                         : concat("the recipe makes it ", name_of(form.precision)));
    }
  }
  if (count == 0) return;
  if (count > kOpsNamedInRefusal) list += concat("\n  and ", count - kOpsNamedInRefusal, " more");
  fail(ErrorKind::Unsupported, "An integer-only model was asked for, but ", count,
       count == 1 ? " op" : " ops", " would compute in float:", list);
}

}  // namespace

std::string_view name_of(OpPrecision precision) {
  constexpr std::string_view kNames[] = {"float32", "weight-only", "dynamic",
                                         "int8",    "int16",       "other"};
  return kNames[static_cast<size_t>(precision)];
}

std::string_view name_of(FloatCause cause) {
  constexpr std::string_view kNames[] = {"recipe",   "no-weights",     "small-weights", "no-kernel",
                                         "operands", "not-calibrated", "target"};
  return kNames[static_cast<size_t>(cause)];
}

Planning::Planning(const PlanRequest& plan_request)
    : request(plan_request), model(plan_request.model), ranges(plan_request) {
  plan.runtime = request.target.runtime;
  // Where there are no codes to compress, their packed size is the better estimate.
  plan.stores_codes_as_int8 = is_ethos(plan.runtime) && !request.sizes_only;
  for (const Subgraph& subgraph : model.subgraphs) {
    connections.emplace_back(subgraph);
    SubgraphPlan& part = plan.subgraphs.emplace_back();
    part.tensors.resize(subgraph.tensors.size());
    part.outputs.resize(subgraph.outputs.size());
    for (const Operator& op : subgraph.operators) {
      part.operators.emplace_back().inputs.resize(op.inputs.size());
    }
  }
}

std::vector<TensorIndex> Planning::activation_operands(OpRef ref) const {
  const Operator& op = model[ref];
  const OpRow& row = *op_row(op.code);
  std::vector<TensorIndex> operands;
  const size_t inputs = row.constraint == Constraint::Recurrent ? 1 : op.inputs.size();
  for (int position = 0; position < inputs; ++position) {
    const TensorIndex input = op.input(position);
    if (!is_float(ref.subgraph, input) || position == row.weights.bias) continue;
    const bool is_weight = row.has_static_weights() && position == row.weights.input;
    if (!is_weight || !is_constant({ref.subgraph, input})) operands.push_back(input);
  }
  for (const TensorIndex output : op.outputs) {
    if (is_float(ref.subgraph, output)) operands.push_back(output);
  }
  return operands;
}

const Operator* Planning::producer(TensorRef ref) const {
  const OpIndex op = connections[ref.subgraph].producer[ref.tensor];
  return op == kNoOp ? nullptr : &model[OpRef{ref.subgraph, op}];
}

TensorRef Planning::range_source(OpRef ref, int position) const {
  while (true) {
    const TensorRef source{ref.subgraph, model[ref].input(position)};
    const OpRef writer{ref.subgraph, connections[ref.subgraph].producer[source.tensor]};
    if (writer.op == kNoOp || writer.op >= ref.op || !plan[writer].is_static()) return source;
    const OpRow& row = *op_row(model[writer].code);
    if (row.constraint != Constraint::SameAsInput) return source;
    ref = writer;
    position = row.data_input;
  }
}

std::vector<OpRef> Planning::all_ops() const {
  std::vector<OpRef> ops;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices())
      ops.push_back({subgraph, op});
  }
  return ops;
}

std::vector<int> Planning::weight_inputs(OpRef ref) const {
  const Operator& op = model[ref];
  if (!plan[ref].halved.empty()) return plan[ref].halved;
  const std::bitset<32> others(op_row(op.code)->weights.others);
  std::vector<int> positions{plan[ref].weights_input};
  for (int position = 0; position < others.size(); ++position) {
    if (others[position] && position != positions[0] && op.input(position) != kNoTensor)
      positions.push_back(position);
  }
  return positions;
}

RecurrentRequest Planning::recurrent_request(OpRef ref) {
  return {model, ref, activation_type(setting(ref)), request.statistics,
          [this, ref](TensorIndex tensor) {
            return ranges.chosen({ref.subgraph, tensor}, *setting(ref).activations);
          }};
}

void Planning::leave_in_float(OpRef ref, FloatReason reason) {
  OpPlan& form = plan[ref];
  form.precision = OpPrecision::Float32;
  form.reason = std::move(reason);
  form.weights.reset();
  form.unchecked = false;
  form.on_npu = false;
}

Plan make_plan(const PlanRequest& request) {
  Planning planning(request);
  choose_forms(planning);
  halve_large_constants(planning);
  // Without float to fall back on, running the result is what tells whether these do harm.
  if (!request.target.avoids_float()) {
    protect_masks(planning);
    protect_loop_conditions(planning);
    protect_indices(planning);
    protect_poles(planning);
    protect_steep_ops(planning);
  }
  protect_long_sums(planning);
  plan_boundaries(planning);
  adopt_trained_ranges(planning);
  share_bias_ranges(planning);
  align_thresholds(planning);
  plan_tensors(planning);
  if (request.target.integer_only) refuse_float_ops(planning);
  if (!request.sizes_only) warn_of_ranges(planning);
  return std::move(planning.plan);
}

}  // namespace bitpress
