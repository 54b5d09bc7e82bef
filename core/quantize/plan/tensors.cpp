// One pass in run order gives every tensor of a subgraph its encoding, since each op's depend only
// on those before it.

#include <algorithm>
#include <array>

#include "core/format/model/short_names.h"
#include "core/quantize/plan/constants.h"
#include "core/quantize/plan/domains.h"
#include "core/quantize/plan/sums.h"
#include "core/rules/ops/scale_limits.h"
#include "core/rules/target/profile.h"

namespace bitpress {
namespace {

/// Keeps a scale clear of a kernel's limit after both were rounded.
constexpr float kLimitMargin = 1.01F;

/// Where float is allowed, a tensor may lose one bit to such a limit.
constexpr float kMostCoarsening = 2;

/// An output in its readers' encoding must still fit 16 bits before it saturates.
constexpr float kMostNarrowing = 64;

Encoding with_scale_above(Encoding encoding, float limit) {
  encoding.scale = std::max(encoding.scale, limit * kLimitMargin);
  return encoding;
}

class TensorPlanner {
 public:
  TensorPlanner(Planning& planning, ConstantPool& constants, SubgraphIndex subgraph)
      : planning_(planning),
        constants_(constants),
        index_(subgraph),
        subgraph_(planning.model.subgraphs[subgraph]),
        plan_(planning.plan.subgraphs[subgraph]),
        leaves_subgraph_(subgraph_.tensors.size(), false),
        is_right_factor_(subgraph_.tensors.size(), false),
        range_sources_(subgraph_.tensors.size()) {
    for (const TensorIndex output : subgraph_.outputs) leaves_subgraph_[output] = true;
    for (const TensorIndex tensor : subgraph_.tensors.indices()) range_sources_[tensor] = tensor;
    if (is_for_xnnpack()) find_right_factors();
  }

  void plan_interface_inputs() {
    const OpSetting& setting = planning_.request.settings.subgraphs[index_].input.setting;
    for (const TensorIndex input : subgraph_.inputs) {
      if (planning_.is_constant({index_, input})) continue;
      if (!planning_.exact.contains({index_, input})) {
        plan_.tensors[input] = port_encoding(input, setting);
      } else if (setting.mode() == Mode::Static && is_float(input)) {
        warn_of_float_port(input, "its values must stay exact");
      }
    }
  }

  void plan_interface_outputs() {
    const OpSetting& setting = planning_.request.settings.subgraphs[index_].output.setting;
    for (size_t position = 0; position < subgraph_.outputs.size(); ++position) {
      if (is_detection_result(subgraph_.outputs[position])) continue;
      plan_.outputs[position].encoding = port_encoding(subgraph_.outputs[position], setting);
    }
  }

  /// For inputs whose encodings are settled already.
  void store_constants(const std::vector<TensorIndex>& tensors, std::vector<InputPlan>& inputs) {
    for (size_t position = 0; position < tensors.size(); ++position) {
      if (inputs[position].encoding.is_quantized()) {
        inputs[position] = read_as(tensors[position], inputs[position].encoding);
      }
    }
  }

  void plan_op(OpIndex index) {
    const Operator& op = subgraph_.operators[index];
    OpPlan& form = plan_.operators[index];
    const OpRow* row = op_row(op.code);
    const Constraint constraint = row != nullptr ? row->constraint : Constraint::None;
    if (constraint == Constraint::Boundary) return store_constants(op.inputs, form.inputs);
    if (constraint == Constraint::ShapeOnly && op.input(0) != kNoTensor) {
      form.inputs[0].encoding = plan_.tensors[op.input(0)];
    } else if (form.is_static()) {
      plan_static(index, *row);
    } else if (form.weights) {
      // Only the values that are picked from an integer table are dequantized.
      const bool picks_codes =
          row != nullptr && row->reads_table() && form.weights->type != TensorType::Float16;
      for (const int position : planning_.weight_inputs({index_, index})) {
        form.inputs[position] = {
            .constant = constants_.weights({index_, index}, position, 0),
            .dequantize = form.precision == OpPrecision::WeightOnly && !picks_codes};
      }
    }
    keep_in_domain(planning_, {index_, index});
  }

 private:
  bool is_float(TensorIndex tensor) const { return planning_.is_float(index_, tensor); }

  bool is_for_xnnpack() const {
    const Target& target = planning_.request.target;
    return target.runtime == Runtime::LiteRt && !target.integer_only;
  }

  /// XNNPACK multiplies two int8 activations only if the right one has its zero point at 0. That
  /// is asked of the op that first writes the values, so that they are rounded only once.
  void find_right_factors() {
    for (auto position = std::ssize(subgraph_.operators); position-- > 0;) {
      const OpIndex index{static_cast<int32_t>(position)};
      const Operator& op = subgraph_.operators[index];
      if (plan_.operators[index].precision != OpPrecision::Int8) continue;
      const OpRow& row = *op_row(op.code);
      const auto is_marked = [&](TensorIndex output) -> bool { return is_right_factor_[output]; };
      if (op.code == OpCode::BatchMatmul && !plan_.operators[index].weights) {
        is_right_factor_[op.input(1)] = true;
      } else if (row.constraint == Constraint::SameAsInput &&
                 std::ranges::any_of(op.outputs, is_marked)) {
        is_right_factor_[op.input(row.data_input)] = true;
      }
    }
  }

  /// An int8 ADD needs scales that are not too far apart.
  bool suits_clamped_sum(const Operator& op, const Encoding& input) const {
    constexpr float kLeastScaleRatio = 0x1p-10F;
    const bool clamps =
        op.code == OpCode::Relu || op.code == OpCode::Relu6 || op.code == OpCode::ReluN1To1;
    if (!clamps || !is_for_xnnpack() || input.type != TensorType::Int8) return false;
    const float output = plan_.tensors[op.outputs[0]].scale;
    const float least =
        least_output_scale({.code = OpCode::Add}, input.type, input.scale, input.scale);
    return output >= least * kLimitMargin && input.scale >= kLeastScaleRatio * output;
  }

  TensorConfig config_of(OpIndex op) const {
    TensorConfig config = *planning_.setting({index_, op}).activations;
    if (op_row(subgraph_.operators[op].code)->needs_zero_at_zero) config.symmetric = true;
    return config;
  }

  /// TFLite Micro's RELU6 clamps and never rescales. On an Ethos-U, a RELU that does not rescale
  /// joins the op before it and takes no time.
  Constraint constraint_of(const Operator& op) const {
    const Runtime runtime = planning_.request.target.runtime;
    const bool only_clamps = (op.code == OpCode::Relu6 && uses_micro(runtime)) ||
                             (op.code == OpCode::Relu && is_ethos(runtime));
    return only_clamps ? Constraint::SameAsOutput : op_row(op.code)->constraint;
  }

  bool is_detection_result(TensorIndex tensor) const {
    const Target& target = planning_.request.target;
    const Operator* writer = planning_.producer({index_, tensor});
    return writer != nullptr && is_detection_op(*writer) &&
           (target.integer_only || uses_micro(target.runtime));
  }

  static bool suits(const Encoding& encoding, const TensorConfig& config) {
    return encoding.is_quantized() && type_row(encoding.type).bits == config.bits &&
           (!config.symmetric || encoding.zero_point == 0);
  }

  void warn_of_float_port(TensorIndex tensor, std::string_view reason) {
    planning_.plan.warnings.push_back(
        {"float-interface", concat(quoted_name(subgraph_.tensors[tensor].name),
                                   " stays float32, because ", reason, ".")});
  }

  Encoding own_encoding(TensorIndex tensor, TensorConfig config) {
    const auto trained = planning_.trained.find({index_, tensor});
    if (trained != planning_.trained.end() && suits(trained->second, config))
      return trained->second;
    config.symmetric |= is_right_factor_[tensor];
    const TensorRef ref{index_, range_sources_[tensor]};
    const Range range = planning_.ranges.chosen(ref, config);
    if (!planning_.is_constant(ref)) return activation_encoding(range, config);
    return encoding_for(range, config.bits == 16 ? TensorType::Int16 : TensorType::Int8,
                        config.symmetric);
  }

  /// The producer's encoding where the reader can take it, which saves a conversion.
  Encoding encoding_to_read(TensorIndex tensor, const TensorConfig& config) {
    const Encoding produced = as_signed(plan_.tensors[tensor]);
    return suits(produced, config) ? produced : own_encoding(tensor, config);
  }

  InputPlan read_as(TensorIndex tensor, const Encoding& encoding) {
    const TensorRef ref{index_, tensor};
    return {encoding, planning_.is_constant(ref) ? constants_.operand(ref, encoding) : kNoConstant};
  }

  Encoding port_encoding(TensorIndex tensor, const OpSetting& setting) {
    if (setting.mode() != Mode::Static || !is_float(tensor)) return {};
    if (planning_.ranges.extremes({index_, tensor}).empty()) {
      warn_of_float_port(tensor, "calibration never reached it");
      return {};
    }
    // An aligned port must get its partner's scale, even behind a kernel with a fixed output.
    const TensorConfig& config = *setting.activations;
    const TensorStatistics* seen = planning_.ranges.statistics({index_, tensor});
    const Encoding encoding = seen != nullptr && seen->pinned
                                  ? activation_encoding(seen->range, config)
                                  : encoding_to_read(tensor, config);
    return config.is_unsigned ? as_unsigned(encoding) : encoding;
  }

  /// When all readers will convert a tensor to one encoding, its producer may as well write that.
  std::optional<Encoding> encoding_of_readers(TensorIndex tensor, const TensorConfig& config) {
    if (leaves_subgraph_[tensor]) return std::nullopt;
    std::optional<Encoding> agreed;
    for (const Use& use : planning_.connections[index_].consumers[tensor]) {
      const Operator& reader = subgraph_.operators[use.op];
      if (!plan_.operators[use.op].is_static() ||
          constraint_of(reader) != Constraint::SameAsOutput) {
        return std::nullopt;
      }
      const TensorConfig wanted = config_of(use.op);
      if (wanted.bits != config.bits || wanted.symmetric != config.symmetric) return std::nullopt;
      const Encoding encoding = own_encoding(reader.outputs[0], wanted);
      if (agreed && *agreed != encoding) return std::nullopt;
      agreed = encoding;
    }
    return agreed;
  }

  void plan_static(OpIndex index, const OpRow& row) {
    const Operator& op = subgraph_.operators[index];
    const TensorConfig config = config_of(index);
    if (row.constraint == Constraint::Recurrent) return plan_recurrent_op(index, config);
    if (row.has_static_weights()) return plan_weighted(index, row, config);
    if (is_comparison(op.code)) return plan_comparison(index, config);

    OpPlan& form = plan_.operators[index];
    const Constraint constraint = constraint_of(op);
    std::optional<Encoding> shared;
    if (constraint == Constraint::SameAsOutput) {
      shared = own_encoding(op.outputs[0], config);
      if (!raise_output_scale(index, *shared, 0, 0)) return;
    }
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      const TensorIndex input = op.inputs[position];
      if (!is_float(input)) continue;
      const Encoding encoding =
          shared ? *shared
                 : with_scale_above(encoding_to_read(input, config), least_input_scale(op));
      form.inputs[position] = read_as(input, encoding);
    }
    const Encoding data = form.inputs[row.data_input].encoding;
    for (const TensorIndex output : op.outputs) {
      if (!is_float(output)) continue;
      if (constraint == Constraint::FixedOutput) {
        plan_.tensors[output] = fixed_output(op.code, data.type);
      } else if (constraint == Constraint::None) {
        plan_free_output(index, output, config, data.scale, form.inputs.back().encoding.scale);
      } else {
        plan_.tensors[output] = data;
      }
      if (constraint == Constraint::SameAsInput) {
        range_sources_[output] = range_sources_[op.input(row.data_input)];
      }
    }
    form.is_clamped_sum = form.is_static() && suits_clamped_sum(op, data);
  }

  /// One of the two operands' own, if it holds the other's values.
  Encoding common_encoding(const Operator& op, const TensorConfig& config,
                           const std::array<Encoding, 2>& own) {
    Range both;
    for (const int side : {0, 1}) {
      const Range other = planning_.ranges.chosen({index_, op.inputs[1 - side]}, config);
      const Range held = range_of(own[side]);
      if (held.min <= other.min && other.max <= held.max) return own[side];
      both.include(other);
    }
    return activation_encoding(both, config);
  }

  void plan_comparison(OpIndex index, const TensorConfig& config) {
    const Operator& op = subgraph_.operators[index];
    if (!is_float(op.input(1))) return;
    Encoding left = encoding_to_read(op.inputs[0], config);
    Encoding right = encoding_to_read(op.inputs[1], config);
    // Equal values must round alike, and int16 codes are compared without their scales.
    const bool must_agree =
        op.code == OpCode::Equal || op.code == OpCode::NotEqual || config.bits == 16;
    const bool has_constant = planning_.is_constant({index_, op.inputs[1]}) ||
                              planning_.is_constant({index_, op.inputs[0]});
    const float own_scale = (planning_.is_constant({index_, op.inputs[0]}) ? right : left).scale;
    if (must_agree && left != right) left = right = common_encoding(op, config, {left, right});
    std::optional<std::string> reason = why_not_comparable(left, right);
    const bool is_coarse = 2 * std::max(left.scale, right.scale) < kComparisonStep ||
                           (must_agree && has_constant && left.scale > kMostCoarsening * own_scale);
    if (is_coarse && !planning_.request.target.avoids_float())
      reason = "the integer comparison would round more coarsely than its operands do";
    if (reason) {
      return planning_.leave_in_float({index_, index}, {FloatCause::Operands, std::move(*reason)});
    }
    plan_.operators[index].inputs[0] = read_as(op.inputs[0], left);
    plan_.operators[index].inputs[1] = read_as(op.inputs[1], right);
  }

  void give_up_narrow_output(OpIndex index) {
    plan_.operators[index].inputs.assign(subgraph_.operators[index].inputs.size(), {});
    planning_.leave_in_float({index_, index},
                             {FloatCause::Operands,
                              "its output is too narrow beside its inputs for the integer kernel"});
  }

  /// Where no activation clamps the output, its inputs' rounding outweighs the coarser scale.
  /// Otherwise the op may have to stay in float, and false is returned.
  bool raise_output_scale(OpIndex index, Encoding& output, float first_scale, float second_scale) {
    const Operator& op = subgraph_.operators[index];
    const float limit = least_output_scale(op, output.type, first_scale, second_scale);
    if (limit > kMostCoarsening * output.scale && clamps_output(op) &&
        !planning_.request.target.avoids_float()) {
      give_up_narrow_output(index);
      return false;
    }
    output = with_scale_above(output, limit);
    return true;
  }

  void plan_free_output(OpIndex index, TensorIndex output, const TensorConfig& config,
                        float first_scale, float second_scale) {
    Encoding encoding = own_encoding(output, config);
    if (const std::optional<Encoding> agreed = encoding_of_readers(output, config))
      encoding = with_scale_above(*agreed, encoding.scale / kMostNarrowing);
    if (raise_output_scale(index, encoding, first_scale, second_scale))
      plan_.tensors[output] = encoding;
  }

  void plan_weighted(OpIndex index, const OpRow& row, const TensorConfig& config) {
    const Operator& op = subgraph_.operators[index];
    OpPlan& form = plan_.operators[index];
    const TensorIndex data = op.input(row.data_input);
    const Encoding input = encoding_to_read(data, config);
    form.inputs[row.data_input] = read_as(data, input);

    InputPlan& weights = form.inputs[row.weights.input];
    std::vector<float> weight_scales;
    if (form.weights) {
      weights.constant = constants_.weights({index_, index}, row.weights.input, input.scale);
      weight_scales = planning_.plan.constants[weights.constant].quantization.scales;
    } else {
      // Only BATCH_MATMUL multiplies two activations; the others read symmetric int8 filters.
      TensorConfig filter = config;
      if (op.code != OpCode::BatchMatmul) {
        filter.bits = 8;
        filter.symmetric = true;
      } else if (!planning_.trained.contains({index_, op.input(1)})) {
        filter.symmetric |= is_right_factor_[op.input(1)];
      }
      weights.encoding = encoding_to_read(op.input(row.weights.input), filter);
      weight_scales = {weights.encoding.scale};
    }
    if (weight_scales.empty()) {
      fail(ErrorKind::BadRecipe, describe(planning_.model, OpRef{index_, index}),
           " cannot have integer activations with weights in blocks or in float16.");
    }
    if (row.weights.bias != kNoOperand &&
        (op.input(row.weights.bias) != kNoTensor || needs_wide_bias(planning_, {index_, index}))) {
      form.inputs.resize(std::max<size_t>(form.inputs.size(), row.weights.bias + 1));
      form.inputs[row.weights.bias].constant =
          constants_.bias({index_, index}, input, weight_scales);
    }
    const float weight_scale = std::ranges::max(weight_scales);
    plan_free_output(index, op.outputs[0], config, input.scale, weight_scale);
    Encoding& output = plan_.tensors[op.outputs[0]];
    if (form.is_static() && clamps_output(op) &&
        outgrows_codes(planning_, {index_, index}, input, weight_scale, output.scale)) {
      output = {};
      give_up_narrow_output(index);
    }
  }

  void plan_recurrent_op(OpIndex index, const TensorConfig& config) {
    const Operator& op = subgraph_.operators[index];
    OpPlan& form = plan_.operators[index];
    form.inputs[0] = read_as(op.inputs[0], encoding_to_read(op.inputs[0], config));
    RecurrentPlan scheme =
        plan_recurrent(planning_.recurrent_request({index_, index}), form.inputs[0].encoding);
    for (size_t position = 1; position < op.inputs.size(); ++position) {
      RecurrentPlan::Input& input = scheme.inputs[position];
      if (input.constant) {
        form.inputs[position].constant = constants_.add(std::move(*input.constant));
      } else if (input.state.is_quantized()) {
        form.inputs[position].encoding = plan_.tensors[op.inputs[position]] = input.state;
      }
    }
    form.weights = WeightFormat{};
    form.intermediates = std::move(scheme.intermediates);
    plan_.tensors[op.outputs[0]] = scheme.output;
  }

  Planning& planning_;
  ConstantPool& constants_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  SubgraphPlan& plan_;
  IndexedVector<TensorIndex, bool> leaves_subgraph_;
  IndexedVector<TensorIndex, bool> is_right_factor_;

  /// The tensor whose range each one goes by: itself, or the start of a run of same-as-input ops.
  IndexedVector<TensorIndex, TensorIndex> range_sources_;
};

/// The inputs that `TensorPlanner` stores as weights.
std::vector<std::pair<OpRef, size_t>> all_weight_inputs(const Planning& planning) {
  std::vector<std::pair<OpRef, size_t>> inputs;
  for (const OpRef ref : planning.all_ops()) {
    const OpPlan& form = planning.plan[ref];
    if (!form.weights) continue;
    if (!form.is_static()) {
      for (const int position : planning.weight_inputs(ref)) inputs.emplace_back(ref, position);
    } else if (const OpRow& row = *op_row(planning.model[ref].code);
               row.constraint != Constraint::Recurrent && row.has_static_weights()) {
      inputs.emplace_back(ref, row.weights.input);
    }
  }
  return inputs;
}

}  // namespace

void plan_tensors(Planning& planning) {
  const Model& model = planning.model;
  const std::vector<SubgraphIndex> entries = entry_subgraphs(model);
  ConstantPool constants(planning);
  constants.choose_ahead(all_weight_inputs(planning));
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    const bool is_entry = std::ranges::contains(entries, index);
    TensorPlanner planner(planning, constants, index);
    if (is_entry) planner.plan_interface_inputs();
    for (const OpIndex op : subgraph.operators.indices()) planner.plan_op(op);
    if (is_entry) planner.plan_interface_outputs();
    planner.store_constants(subgraph.outputs, planning.plan.subgraphs[index].outputs);
  }
}

}  // namespace bitpress
