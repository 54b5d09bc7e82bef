#include <algorithm>

#include "core/format/model/short_names.h"
#include "core/quantize/plan/planning.h"

namespace bitpress {
namespace {

/// With fewer levels than this, a part of an output has lost half of an int8's bits.
constexpr float kFewLevels = 16;

std::string and_more(size_t count) { return count > 1 ? concat(" and ", count - 1, " more") : ""; }

/// The CONCATENATION that `output` is, apart from ops that keep its encoding; or kNoOp.
OpIndex concatenation_behind(const Planning& planning, TensorRef output) {
  const Subgraph& subgraph = planning.model.subgraphs[output.subgraph];
  OpIndex later{static_cast<int32_t>(subgraph.operators.size())};
  for (TensorIndex tensor = output.tensor;;) {
    const OpIndex producer = planning.connections[output.subgraph].producer[tensor];
    if (producer == kNoOp || producer >= later ||
        !planning.plan[OpRef{output.subgraph, producer}].is_static()) {
      return kNoOp;
    }
    const Operator& op = subgraph.operators[producer];
    if (op.code == OpCode::Concatenation) return producer;
    const OpRow& row = *op_row(op.code);
    if (row.constraint != Constraint::SameAsInput) return kNoOp;
    tensor = op.input(row.data_input);
    later = producer;
  }
}

void warn_of_crushed_part(Planning& planning, TensorRef output) {
  const OpIndex index = concatenation_behind(planning, output);
  if (index == kNoOp) return;
  const Subgraph& subgraph = planning.model.subgraphs[output.subgraph];
  const Operator& op = subgraph.operators[index];
  const TensorRef whole{output.subgraph, op.outputs[0]};
  for (const TensorIndex input : op.inputs) {
    if (!planning.is_float(output.subgraph, input)) continue;
    const Range part = planning.ranges.extremes({output.subgraph, input});
    const float levels = (part.max - part.min) / planning.plan[whole].scale + 1;
    if (part.min == part.max || levels >= kFewLevels) continue;
    const Range all = planning.ranges.extremes(whole);
    const int kept = static_cast<int>(levels);
    planning.plan.warnings.push_back(
        {"few-levels",
         concat("The output ", quoted_name(planning.model[output].name), " spans [", all.min, ", ",
                all.max, "], so its part ", quoted_name(subgraph.tensors[input].name), ", in [",
                part.min, ", ", part.max, "], keeps only ", kept, kept == 1 ? " level" : " levels",
                ". To keep it wider, ask for float32 outputs and add a no_quantize rule for "
                "CONCATENATION and the ops after it, starting at the scope ",
                in_quotes(scope_of(subgraph, op)), "; or use 16-bit activations.")});
    return;
  }
}

void warn_of_constant_activations(Planning& planning) {
  std::vector<TensorRef> constant;
  for (const SubgraphIndex index : planning.model.subgraphs.indices()) {
    const Subgraph& subgraph = planning.model.subgraphs[index];
    // What follows from constants and shapes alone never varies, and that is no fault of the data.
    IndexedVector<TensorIndex, bool> from_data(subgraph.tensors.size(), false);
    for (const TensorIndex input : subgraph.inputs) from_data[input] = true;
    std::vector<TensorIndex> quantized;
    for (const OpIndex op_index : subgraph.operators.indices()) {
      const Operator& op = subgraph.operators[op_index];
      const bool reads_data =
          op.code != OpCode::Shape && std::ranges::any_of(op.inputs, [&](TensorIndex input) {
            return input != kNoTensor && from_data[input];
          });
      for (const TensorIndex output : op.outputs) from_data[output] = reads_data;
      if (!planning.plan[OpRef{index, op_index}].is_static()) continue;
      quantized.append_range(planning.activation_operands({index, op_index}));
    }
    for (const TensorIndex tensor : quantized) {
      if (!from_data[tensor]) continue;
      from_data[tensor] = false;
      const Range range = planning.ranges.extremes({index, tensor});
      if (range.min == range.max || is_degenerate(range)) constant.push_back({index, tensor});
    }
  }
  if (constant.empty()) return;
  planning.plan.warnings.push_back(
      {"constant-activation",
       concat("The activation ", quoted_name(planning.model[constant[0]].name),
              and_more(constant.size()), " never varied in calibration (it was always ",
              planning.ranges.extremes(constant[0]).max,
              "), so its scale is a guess. Calibrate on samples that exercise it.")});
}

void warn_of_uncalibrated_ops(Planning& planning) {
  std::vector<OpRef> ops;
  for (const SubgraphIndex subgraph : planning.model.subgraphs.indices()) {
    for (const OpIndex op : planning.model.subgraphs[subgraph].operators.indices()) {
      const OpPlan& form = planning.plan[OpRef{subgraph, op}];
      if (form.precision == OpPrecision::Float32 &&
          form.reason.cause == FloatCause::NotCalibrated) {
        ops.push_back({subgraph, op});
      }
    }
  }
  if (ops.empty()) return;
  planning.plan.warnings.push_back(
      {"not-calibrated",
       concat("There are no statistics for ", describe(planning.model, ops[0]),
              and_more(ops.size()), ", so ", ops.size() > 1 ? "they stay" : "it stays",
              " in float: ", planning.plan[ops[0]].reason.text, ".")});
}

}  // namespace

void warn_of_ranges(Planning& planning) {
  warn_of_uncalibrated_ops(planning);
  warn_of_constant_activations(planning);
  for (const SubgraphIndex entry : entry_subgraphs(planning.model)) {
    for (const TensorIndex output : planning.model.subgraphs[entry].outputs) {
      warn_of_crushed_part(planning, {entry, output});
    }
  }
}

}  // namespace bitpress
