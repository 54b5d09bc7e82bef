#include "core/quantize/plan/weight_form.h"

#include "core/rules/ops/versions.h"
#include "core/rules/target/gpu_ops.h"
#include "core/rules/target/profile.h"

namespace bitpress {
namespace {

/// The builtin kernel reads blocks only on its tiled path, which needs this many rows.
constexpr int32_t kLeastBlockwiseRows = 4;

WeightFormat with_granularity(WeightFormat format, Granularity granularity, int32_t axis = 0) {
  format.granularity = granularity;
  format.axis = axis;
  format.block_size = 0;
  return format;
}

std::string why_no_blocks(OpCode code, const Shape& shape, int32_t block_size) {
  if (shape.size() != 2) return "only matrices are stored in blocks";
  if (shape[1] % block_size != 0) {
    return concat("blocks of ", block_size, " do not divide the length of the rows");
  }
  if (code == OpCode::FullyConnected && shape[0] < kLeastBlockwiseRows) {
    return concat("LiteRT reads blocks only of ", kLeastBlockwiseRows, " rows or more");
  }
  return {};
}

const Shape& weights_shape(const Planning& planning, OpRef ref) {
  const TensorIndex weights = planning.model[ref].input(planning.plan[ref].weights_input);
  return planning.model[TensorRef{ref.subgraph, weights}].shape;
}

bool is_grouped_convolution(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  if (op.code != OpCode::Conv2D) return false;
  const Shape& input = planning.model[TensorRef{ref.subgraph, op.input(0)}].shape;
  return !input.empty() && input.back() != weights_shape(planning, ref).back();
}

/// Adjusts the format for what LiteRT's own kernels would misread.
WeightForm fit_to_kernel(const Planning& planning, OpRef ref, WeightFormat format) {
  const Operator& op = planning.model[ref];
  const OpPlan& form = planning.plan[ref];
  const Shape& shape = weights_shape(planning, ref);
  const int axis = channel_axis(op, static_cast<int>(shape.size()));
  const bool is_dynamic = form.precision == OpPrecision::Dynamic;
  const Target& target = planning.request.target;
  // LiteRT-LM's GPU back end fails on one block a row, and a scale a row says the same.
  if (target.is_litert_lm && format.granularity == Granularity::Block && shape.size() == 2 &&
      shape[1] == format.block_size) {
    return {with_granularity(format, Granularity::Channel, axis)};
  }
  if (format.granularity == Granularity::Block) {
    std::string reason = form.is_per_pixel
                             ? why_no_blocks(OpCode::FullyConnected, {shape.front(), shape.back()},
                                             format.block_size)
                             : why_no_blocks(op.code, shape, format.block_size);
    if (reason.empty() && !form.unchecked &&
        has_stand_in(*op_row(op.code), planning.setting(ref))) {
      reason =
          "LiteRT's CPU kernels do not read int2 blocks in FULLY_CONNECTED (set skip_checks if "
          "your runtime does)";
    }
    if (!reason.empty()) {
      return {with_granularity(format, Granularity::Channel, axis), std::move(reason)};
    }
  }
  if ((op.code == OpCode::BatchMatmul && form.is_static()) ||
      (op_row(op.code)->constraint == Constraint::Recurrent && is_dynamic)) {
    return {with_granularity(format, Granularity::Tensor)};
  }
  const bool is_table = op.code == OpCode::EmbeddingLookup;
  const bool gpu_needs_rows =
      target.runtime == Runtime::Gpu &&
      (target.is_litert_lm ? format.granularity == Granularity::Tensor &&
                                 (is_table || op.code == OpCode::FullyConnected)
                           : is_table);
  if (is_dynamic && (op.code == OpCode::DepthwiseConv2D || op.code == OpCode::TransposeConv ||
                     gpu_needs_rows || is_grouped_convolution(planning, ref))) {
    return {with_granularity(format, Granularity::Channel, axis)};
  }
  return {format};
}

std::optional<std::string> why_too_new(const Target& target, const Operator& op,
                                       const OperandTypes& types) {
  if (target.oldest_runtime_version.empty()) return std::nullopt;
  const std::string_view release = first_release_for(op, types);
  if (!is_older_runtime(target.oldest_runtime_version, release)) return std::nullopt;
  return concat("this form of ", op.name(), " needs runtime ", release, ", and the target is ",
                target.oldest_runtime_version);
}

}  // namespace

std::optional<std::string> why_target_refuses(const Planning& planning, OpRef ref,
                                              const std::optional<WeightFormat>& weights) {
  const OpSetting& setting = planning.setting(ref);
  const bool is_weight_only = planning.plan[ref].precision == OpPrecision::WeightOnly;
  static const Operator kDequantize{.code = OpCode::Dequantize};
  static const Operator kFullyConnected{.code = OpCode::FullyConnected};
  const Operator& op = is_weight_only                    ? kDequantize
                       : planning.plan[ref].is_per_pixel ? kFullyConnected
                                                         : planning.model[ref];

  OperandTypes types;
  if (setting.mode() == Mode::Static) types.activations = activation_type(setting);
  OpForm form{.code = op.code, .activations = types.activations};
  if (weights) {
    form.weights = types.weights = weights->type;
    form.per_channel_weights = types.per_channel = weights->granularity == Granularity::Channel;
    form.blockwise_weights = types.blockwise = weights->granularity == Granularity::Block;
    if (is_weight_only) form.activations = weights->type;
  }
  const Target& target = planning.request.target;
  form.on_npu = planning.plan[ref].on_npu;
  if (is_ethos(target.runtime) && weights && type_row(weights->type).bits < 8)
    form.weights = TensorType::Int8;
  auto obstacle = find_obstacle(target, form);
  if (!obstacle && target.runtime == Runtime::Gpu) {
    obstacle = gpu_obstacle(target, op, types, planning.model[ref].code);
    if (!obstacle && types.activations == TensorType::Int8)
      obstacle = gpu_int8_obstacle({planning.model, ref});
  }
  if (obstacle) {
    if (obstacle->reason.ends_with('.')) obstacle->reason.pop_back();
    return std::move(obstacle->reason);
  }
  return why_too_new(target, op, types);
}

bool has_bias_to_halve(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const std::optional<WeightFormat>& weights = planning.plan[ref].weights;
  return (op.code == OpCode::Conv2D || op.code == OpCode::DepthwiseConv2D) &&
         op.input(2) != kNoTensor && weights && weights->type == TensorType::Float16;
}

bool can_mix_float_widths(const Planning& planning, OpRef ref) {
  return !why_too_new(planning.request.target, planning.model[ref], {.mixes_float_widths = true});
}

WeightForm choose_weight_form(const Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  const OpSetting& setting = planning.setting(ref);
  const Shape& shape = weights_shape(planning, ref);
  const WeightFormat asked =
      weight_format(setting.weights, channel_axis(op, static_cast<int>(shape.size())));
  if (asked.type == TensorType::Float16) return {asked};

  WeightForm form = fit_to_kernel(planning, ref, asked);
  if (form.format.granularity == Granularity::Tensor) return form;
  if (auto reason = why_target_refuses(planning, ref, form.format)) {
    const WeightFormat coarser = with_granularity(form.format, Granularity::Tensor);
    if (fit_to_kernel(planning, ref, coarser).format == coarser &&
        !why_target_refuses(planning, ref, coarser)) {
      return {coarser, std::move(*reason)};
    }
  }
  return form;
}

}  // namespace bitpress
