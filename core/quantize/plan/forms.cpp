// Which form each op takes, as far as the op alone decides it.

#include <algorithm>

#include "core/format/model/short_names.h"
#include "core/quantize/plan/division.h"
#include "core/quantize/plan/large_constants.h"
#include "core/quantize/plan/planning.h"
#include "core/quantize/plan/pointwise.h"
#include "core/quantize/plan/sums.h"
#include "core/quantize/plan/weight_form.h"
#include "core/rules/target/ethos_ops.h"

namespace bitpress {
namespace {

using Refusal = std::optional<FloatReason>;

/// Whether the op computes on float32, and on nothing that is quantized already.
bool is_float_op(const Subgraph& subgraph, const Operator& op) {
  if (op.code == OpCode::Quantize || op.code == OpCode::Dequantize) return false;
  const OpRow* row = op_row(op.code);
  if (row != nullptr && row->constraint == Constraint::ShapeOnly) return false;
  const bool passes_tensors_on = row != nullptr && row->constraint == Constraint::Boundary;
  bool has_float = false;
  for (const auto* operands : {&op.inputs, &op.outputs}) {
    for (const TensorIndex index : *operands) {
      if (index == kNoTensor) continue;
      const Tensor& tensor = subgraph.tensors[index];
      if (tensor.type == TensorType::Float32) {
        has_float = true;
      } else if (row != nullptr && !passes_tensors_on && tensor.quantization.is_quantized()) {
        return false;
      }
    }
  }
  return has_float;
}

FloatReason recipe_reason(const Planning& planning, OpRef ref) {
  const ResolvedSetting& resolved = planning.request.settings[ref];
  if (resolved.passed_over.empty()) {
    return {FloatCause::Recipe, resolved.rule == kNoRule
                                    ? "no rule of the recipe applies to it"
                                    : concat("rule ", resolved.rule + 1, " keeps it in float")};
  }
  const OpRow* row = op_row(planning.model[ref].code);
  const bool lacks_weights =
      resolved.passed_over_mode != Mode::Static && (row == nullptr || !row->has_weights());
  const FloatCause cause = lacks_weights ? FloatCause::NoWeights : FloatCause::NoKernel;
  if (planning.model[ref].code != OpCode::Custom) return {cause, resolved.passed_over};
  return {cause, concat(in_quotes(planning.model[ref].custom_code), " is a custom op")};
}

/// Under `skip_checks` the formats are the user's risk, but the op must have a row to go by.
Refusal check_setting(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const OpSetting& setting = planning.setting(ref);
  auto reason = why_unsupported(op.code, setting);
  const OpRow* row = op_row(op.code);
  if (!reason) {
    planning.plan[ref].unchecked = setting.skip_checks && has_stand_in(*row, setting);
    return std::nullopt;
  }
  if (setting.mode() != Mode::Static && (row == nullptr || !row->has_weights())) {
    return FloatReason{FloatCause::NoWeights, std::move(*reason)};
  }
  const bool has_usable_activations =
      !setting.activations || setting.activations->bits == 8 || setting.activations->bits == 16;
  if (!setting.skip_checks || row == nullptr || !has_usable_activations) {
    return FloatReason{FloatCause::NoKernel, std::move(*reason)};
  }
  planning.plan[ref].unchecked = true;
  return std::nullopt;
}

Refusal check_operands(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const OpRow& row = *op_row(op.code);
  for (const TensorIndex input : op.inputs) {
    if (input != kNoTensor && planning.model[TensorRef{ref.subgraph, input}].external_buffer != 0) {
      return FloatReason{FloatCause::Operands, "one of its constants is in another file"};
    }
  }
  if (row.constraint == Constraint::Boundary) return std::nullopt;
  if (op.outputs.empty() || !planning.is_float(ref.subgraph, op.input(row.data_input)) ||
      (row.has_weights() && !planning.is_float(ref.subgraph, op.input(row.weights.input))) ||
      ((row.has_weights() || row.constraint != Constraint::None) &&

       !planning.is_float(ref.subgraph, op.outputs[0]))) {
    return FloatReason{FloatCause::Operands, "its operands are not all float32"};
  }
  return std::nullopt;
}

/// A DEQUANTIZE can feed either side of a product, so weight recipes take whichever is constant.
int weights_input(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const bool is_on_left = op.code == OpCode::BatchMatmul &&
                          planning.setting(ref).mode() != Mode::Static &&
                          !planning.is_constant({ref.subgraph, op.input(1)}) &&
                          planning.is_constant({ref.subgraph, op.input(0)});
  return is_on_left ? 0 : op_row(op.code)->weights.input;
}

bool has_constant_weights(const Planning& planning, OpRef ref) {
  return std::ranges::all_of(planning.weight_inputs(ref), [&](int position) {
    const TensorRef weights{ref.subgraph, planning.model[ref].input(position)};
    return planning.is_constant(weights) && !planning.model[weights].shape.empty();
  });
}

Refusal check_weights(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const OpSetting& setting = planning.setting(ref);
  const WeightRow& row = op_row(op.code)->weights;
  const Tensor& weights =
      planning.model[TensorRef{ref.subgraph, op.input(planning.plan[ref].weights_input)}];
  const bool is_constant = has_constant_weights(planning, ref);
  if (!is_constant && setting.mode() != Mode::Static) {
    return FloatReason{FloatCause::NoWeights, "its weights are computed at run time"};
  }
  if (weights.shape.empty() && !planning.model.is_constant(weights)) {
    return FloatReason{FloatCause::Operands, "the file does not give the shape of its weights"};
  }
  const int rank = static_cast<int>(weights.shape.size());
  const int axis = channel_axis(op, rank);
  if (axis < 0 || axis >= rank) {
    fail(ErrorKind::Malformed, "The weights of ", describe(planning.model, ref), " have the shape ",
         shape_text(weights.shape), ", which that op cannot take.");
  }
  const int64_t count = element_count(weights.shape);
  if (op_row(op.code)->reads_table() && count < kLargeConstantElements) {
    return FloatReason{FloatCause::SmallWeights, concat("its table has only ", count, " values")};
  }
  if (is_constant && count < setting.min_weight_elements && row.bias != kNoOperand) {
    return FloatReason{FloatCause::SmallWeights,
                       concat("its ", count, " weights are fewer than min_weight_elements, ",
                              setting.min_weight_elements)};
  }
  const TensorIndex bias = row.bias == kNoOperand ? kNoTensor : op.input(row.bias);
  if (setting.mode() != Mode::Static || bias == kNoTensor) return std::nullopt;
  const Tensor& bias_tensor = planning.model[TensorRef{ref.subgraph, bias}];
  if (!is_float_constant(planning.model, bias_tensor)) {
    return FloatReason{FloatCause::Operands, "its bias is not a float32 constant"};
  }
  if (element_count(bias_tensor.shape) != weights.shape[axis]) {
    return FloatReason{FloatCause::Operands, "its bias does not have one value a channel"};
  }
  return std::nullopt;
}

Refusal check_calibration(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const Constraint constraint = op_row(op.code)->constraint;
  if (constraint == Constraint::Boundary) return std::nullopt;
  for (const TensorIndex operand : planning.activation_operands(ref)) {
    const TensorRef tensor{ref.subgraph, operand};
    if (planning.is_constant(tensor) || !planning.ranges.extremes(tensor).empty()) continue;
    return FloatReason{FloatCause::NotCalibrated, concat("calibration never reached ",
                                                         quoted_name(planning.model[tensor].name))};
  }
  if (op.code == OpCode::Div) return why_division_is_unsafe(planning, ref);
  if (constraint == Constraint::Recurrent) return why_not_integer(planning.recurrent_request(ref));
  return std::nullopt;
}

/// Whether a dynamic op's weights must be dequantized after all.
bool lacks_dynamic_kernel(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const OpRow& row = *op_row(op.code);
  const OpPlan& form = planning.plan[ref];
  if (form.weights_input == 0) return true;
  if (op.code == OpCode::Conv2D && has_stand_in(row, planning.setting(ref)) && !form.unchecked)
    return true;
  // XNNPACK takes the op, and then fails to load for want of its input's rank.
  return op.code != OpCode::EmbeddingLookup && row.constraint != Constraint::Recurrent &&
         planning.model[TensorRef{ref.subgraph, op.input(row.data_input)}].shape.empty();
}

/// The GPU takes no DEQUANTIZE of integer weights, and runs a dynamic op as if it had one.
bool dequantizes_by_itself(const Planning& planning, OpRef ref) {
  const TensorConfig& weights = planning.setting(ref).weights;
  return planning.request.target.runtime == Runtime::Gpu && weights.symmetric &&
         (op_row(planning.model[ref].code)->weights.dynamic & weight_format_flag(weights)) != 0;
}

OpPrecision precision_for(const Planning& planning, OpRef ref) {
  const OpSetting& setting = planning.setting(ref);
  if (setting.mode() == Mode::Static) {
    return activation_type(setting) == TensorType::Int16 ? OpPrecision::Int16 : OpPrecision::Int8;
  }
  const bool is_dynamic = setting.mode() == Mode::Dynamic || dequantizes_by_itself(planning, ref);
  return is_dynamic && !lacks_dynamic_kernel(planning, ref) ? OpPrecision::Dynamic
                                                            : OpPrecision::WeightOnly;
}

WeightForm weight_form_for(const Planning& planning, OpRef ref) {
  const OpCode code = planning.model[ref].code;
  const OpPlan& form = planning.plan[ref];
  if (op_row(code)->reads_table()) return {table_format(planning, ref)};
  // TFLite Micro multiplies only matrices of one type.
  if (code == OpCode::BatchMatmul && form.precision == OpPrecision::Int16 &&
      uses_micro(planning.request.target.runtime) && !form.on_npu) {
    return {{.type = TensorType::Int16}};
  }
  WeightForm chosen = choose_weight_form(planning, ref);
  if (chosen.format.granularity == Granularity::Block &&
      !suits_float16(planning, ref, chosen.format)) {
    chosen.format = {.type = chosen.format.type, .granularity = Granularity::Channel};
    chosen.change = "their size is beyond the float16 scales of blocks";
  }
  if (form.precision == OpPrecision::WeightOnly &&
      chosen.format.granularity == Granularity::Block && !form.unchecked) {
    chosen.format = {.type = chosen.format.type, .granularity = Granularity::Channel};
    chosen.change = "LiteRT's DEQUANTIZE does not read blocks";
  }
  return chosen;
}

class FormChooser {
 public:
  explicit FormChooser(Planning& planning) : planning_(planning) {}

  void choose(OpRef ref) {
    if (!is_float_op(planning_.model.subgraphs[ref.subgraph], planning_.model[ref])) {
      planning_.plan[ref].precision = OpPrecision::Other;
    } else if (Refusal refusal = try_setting(ref)) {
      planning_.leave_in_float(ref, std::move(*refusal));
    }
  }

  void warn_of_changes() {
    for (const auto& [reason, ops] : changed_ops_) {
      planning_.plan.warnings.push_back(
          {"granularity-changed",
           concat("The weights of ", describe(planning_.model, ops.front()),
                  ops.size() > 1 ? concat(" and ", ops.size() - 1, " more") : "",
                  " have fewer scales than the recipe asks for: ", reason, ".")});
    }
  }

 private:
  Refusal try_setting(OpRef ref) {
    const Mode mode = planning_.setting(ref).mode();
    if (mode == Mode::Float) return recipe_reason(planning_, ref);
    if (Refusal refusal = check_setting(planning_, ref)) return refusal;
    if (Refusal refusal = check_operands(planning_, ref)) return refusal;

    const Operator& op = planning_.model[ref];
    const OpRow& row = *op_row(op.code);
    OpPlan& op_plan = planning_.plan[ref];
    op_plan.weights_input = weights_input(planning_, ref);
    op_plan.precision = precision_for(planning_, ref);
    op_plan.on_npu = mode == Mode::Static &&
                     npu_would_take({planning_.model, ref}, planning_.request.target.runtime,
                                    activation_type(planning_.setting(ref)));
    const bool reads_weights = mode == Mode::Static ? row.has_static_weights() : row.has_weights();
    if (reads_weights) {
      if (Refusal refusal = check_weights(planning_, ref)) return refusal;
      if (op_plan.precision == OpPrecision::Dynamic && op.code == OpCode::Conv2D &&
          !op_plan.unchecked && overflows_row_sums(planning_, ref)) {
        op_plan.precision = OpPrecision::WeightOnly;
      }
    }
    if (mode == Mode::Static) {
      if (Refusal refusal = check_calibration(planning_, ref)) return refusal;
    }
    op_plan.is_per_pixel =
        op_plan.precision == OpPrecision::Dynamic && is_per_pixel(planning_.setting(ref)) &&
        is_pointwise(planning_.model, ref) && can_be_per_pixel(planning_.request.target);
    WeightForm form;
    if (reads_weights && has_constant_weights(planning_, ref)) {
      form = weight_form_for(planning_, ref);
      if (form.format.type == TensorType::Float16 && !suits_float16(planning_, ref, form.format))
        return FloatReason{FloatCause::Operands, "its weights' size is beyond float16"};
      op_plan.weights = form.format;
    }
    if (!op_plan.unchecked) {
      std::optional<WeightFormat> seen = op_plan.weights;
      // The scales of a table's rows are a tensor of their own, which no kernel takes for scales.
      if (seen && row.reads_table()) seen = WeightFormat{.type = seen->type};
      if (auto reason = why_target_refuses(planning_, ref, seen)) {
        return FloatReason{FloatCause::Target, std::move(*reason)};
      }
    }
    if (has_bias_to_halve(planning_, ref)) {
      const TensorRef bias{ref.subgraph, op.input(row.weights.bias)};
      if (planning_.is_constant(bias) && !exceeds_float16(planning_, bias)) {
        op_plan.halved = {row.weights.input, row.weights.bias};
      } else if (!can_mix_float_widths(planning_, ref)) {
        return FloatReason{FloatCause::Target,
                           "older runtimes need its bias in float16 too, which cannot hold it"};
      }
    }
    if (!form.change.empty()) changed_ops_[form.change].push_back(ref);
    return std::nullopt;
  }

  Planning& planning_;
  std::map<std::string, std::vector<OpRef>> changed_ops_;
};

}  // namespace

void choose_forms(Planning& planning) {
  FormChooser chooser(planning);
  for (const OpRef op : planning.all_ops()) chooser.choose(op);
  chooser.warn_of_changes();
}

}  // namespace bitpress
