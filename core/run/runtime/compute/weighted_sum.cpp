#include "core/run/runtime/compute/weighted_sum.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format/model/decode.h"
#include "core/run/kernels/convert.h"
#include "core/run/kernels/convolution.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/shared_constants.h"

namespace bitpress::op_kernels {
namespace {

using kernels::CodeFormat;
using kernels::CodeType;
using kernels::Scratch;

/// How dynamic-range ops hand their input to the integer loops.
constexpr CodeFormat kCentered{CodeType::Int16, 1, 0, -255, 255};

bool is_matrix_product(const OpContext& context) {
  return context.op().code == OpCode::FullyConnected || context.op().code == OpCode::BatchMatmul;
}

/// Keeps a convolver supplied with weights: once if they are constants, else for every run.
class ConvolverSum : public WeightedSum {
 public:
  std::optional<Range> run(OpContext& context, const Slice& slice) final {
    if (loaded_from_ != slice.first_weight) load(context, slice.first_weight);
    return compute(context, slice);
  }

 protected:
  ConvolverSum(OpContext& context, const WeightedSumSpec& spec, const kernels::InputFormat& format)
      : spec_(spec),
        limits_(fused_limits(context)),
        convolver_((is_fast(context) ? kernels::make_convolver : kernels::make_convolver_reference)(
            spec.shape, format)) {}

  /// Gives the convolver its weights, decoded into `decoded_` if need be, and a float bias.
  virtual void set_weights(const Value& weights, size_t first, const Value* bias) = 0;
  /// For a bias that is added after the convolver has run.
  virtual void set_stage_bias(const Value& /*bias*/) {}
  virtual std::optional<Range> compute(OpContext& context, const Slice& slice) = 0;

  template <class T>
  std::span<T> decoded() {
    if (decoded_.size() == 0) decoded_ = Memory(uint64_t{spec_.shape.weight_count()} * sizeof(T));
    return decoded_.as<T>();
  }

  /// As int16, less the zero point.
  void set_weight_codes(const Value& weights, size_t first, CodeFormat format) {
    const std::span<int16_t> centered = decoded<int16_t>();
    if (type_row(weights.type).bits >= 8) {
      kernels::center_codes(format, weights.bytes + first * bytes_per_code(format.type),
                            centered.size(), centered.data());
    } else {
      constexpr size_t kPiece = 1024;
      std::array<int8_t, kPiece + Memory::kSlackBytes> codes{};
      for (size_t done = 0; done < centered.size(); done += kPiece) {
        const size_t count = std::min(kPiece, centered.size() - done);
        unpack_codes(weights.type, weights.view(), first + done, {codes.data(), count});
        kernels::center_codes(format, codes.data(), count, &centered[done]);
      }
    }
    convolver_->set_weights(centered.data(), nullptr);
  }

  WeightedSumSpec spec_;
  Range limits_;
  std::shared_ptr<kernels::Convolver> convolver_;

 private:
  void load(OpContext& context, size_t first) {
    const Value& weights = context.input(spec_.weights_position);
    const Value* bias = context.optional_input(spec_.bias_position);
    if (bias != nullptr) set_stage_bias(*bias);
    const bool is_constant = weights.is_constant && (bias == nullptr || bias->is_constant);
    if (is_constant && weights.elements == spec_.shape.weight_count() &&
        !convolver_->borrows_weights()) {
      auto& packed = context.interpreter().constants().convolvers[{
          context.ref(), spec_.weights_position, context.input(spec_.input_position).shape,
          context.output(0).shape}];
      convolver_ = packed.get([&] {
        set_weights(weights, first, bias);
        return convolver_;
      });
      decoded_ = Memory();
    } else {
      set_weights(weights, first, bias);
    }
    if (is_constant) loaded_from_ = first;
  }

  Memory decoded_;
  std::optional<size_t> loaded_from_;
};

class FloatSum : public ConvolverSum {
 public:
  FloatSum(OpContext& context, const WeightedSumSpec& spec)
      : ConvolverSum(context, spec, std::nullopt) {}

 protected:
  void set_weights(const Value& weights, size_t first, const Value* bias) override {
    convolver_->set_weights(floats_of(weights) + first,
                            bias != nullptr ? floats_of(*bias) : nullptr);
  }

  std::optional<Range> compute(OpContext& context, const Slice& slice) override {
    const bool finds_range = context.wants_range();
    const Range range = convolver_->run(static_cast<const float*>(slice.input), limits_,
                                        finds_range, static_cast<float*>(slice.output));
    return finds_range ? std::optional(range) : std::nullopt;
  }
};

/// Each batch of a float input, quantized over its own range.
class DynamicInput {
 public:
  DynamicInput(const kernels::Convolution& shape, bool is_symmetric)
      : count_(shape.input_pixels() * shape.input_channels),
        is_symmetric_(is_symmetric),
        centered_(Scratch::Use::Quantized, uint64_t{count_} * shape.batches * sizeof(int16_t)) {}

  size_t batch_elements() const { return count_; }
  int16_t* centered(size_t batch = 0) const { return centered_.data<int16_t>() + batch * count_; }

  /// Gives the batch's scale.
  float quantize(const OpContext& context, const void* input, size_t batch) const {
    const auto kernel =
        is_fast(context) ? kernels::quantize_dynamically : kernels::quantize_dynamically_reference;
    return kernel({static_cast<const float*>(input) + batch * count_, count_}, is_symmetric_,
                  centered(batch));
  }

 private:
  size_t count_;
  bool is_symmetric_;
  Scratch centered_;
};

/// Weights with a scale for each block. The input is rounded as in any dynamic-range op, and the
/// product, which is the same but for float rounding, is then taken in float.
class BlockwiseSum final : public FloatSum {
 public:
  BlockwiseSum(OpContext& context, const WeightedSumSpec& spec)
      : FloatSum(context, spec),
        dequantizer_(context.interpreter().model(),
                     {context.ref().subgraph, context.op().input(spec.weights_position)},
                     context.input(spec.weights_position).shape),
        input_(spec.shape, false),
        rounded_(uint64_t{input_.batch_elements()} * spec.shape.batches * sizeof(float)) {}

 private:
  void set_weights(const Value& weights, size_t first, const Value* bias) override {
    dequantizer_.decode(weights.view(), first, decoded<float>());
    convolver_->set_weights(decoded<float>().data(), bias != nullptr ? floats_of(*bias) : nullptr);
  }

  std::optional<Range> compute(OpContext& context, const Slice& slice) override {
    const size_t count = input_.batch_elements();
    for (size_t batch = 0; batch < spec_.shape.batches; ++batch) {
      const CodeFormat format{CodeType::Int16, input_.quantize(context, slice.input, batch)};
      kernels::dequantize(input_.centered(batch), format,
                          rounded_.as<float>().subspan(batch * count, count));
    }
    return FloatSum::compute(context, {rounded_.data(), slice.first_weight, slice.output});
  }

  Dequantizer dequantizer_;
  DynamicInput input_;
  Memory rounded_;
};

/// One for each output channel.
std::vector<float> weight_scales(const OpContext& context, const WeightedSumSpec& spec) {
  const Value& weights = context.input(spec.weights_position);
  std::vector<float> scales = weights.quantization().scales;
  const size_t channels = spec.shape.output_channels;
  require(scales.size() == 1 ||
              (scales.size() == channels && weights.quantization().axis == spec.channel_axis),
          weights, " has ", scales.size(), " scales along axis ", weights.quantization().axis,
          " where one, or ", channels, " along axis ", spec.channel_axis, ", are needed");
  require(std::ranges::all_of(scales, [](float scale) { return std::isfinite(scale); }), weights,
          " has a scale that is not finite");
  const float first = scales[0];
  scales.resize(channels, first);
  return scales;
}

/// Float in and out, with 8-bit arithmetic between. LiteRT ignores the weights' zero points here,
/// and reads old models' uint8 weights as int8.
class DynamicRangeSum final : public ConvolverSum {
 public:
  DynamicRangeSum(OpContext& context, const WeightedSumSpec& spec, const std::vector<float>& scales)
      : ConvolverSum(context, spec, kCentered),
        input_(spec.shape, has_symmetric_input(context, scales)),
        stage_(scales, spec.shape.batches, spec.shape.output_pixels() * spec.shape.output_channels,
               limits_) {}

 private:
  static bool has_symmetric_input(const OpContext& context, const std::vector<float>& scales) {
    if (is_matrix_product(context)) return !context.options().flag("asymmetric_quantize_inputs");
    return context.op().code == OpCode::Conv2D &&
           std::ranges::count(scales, scales[0]) == scales.size();
  }

  void set_weights(const Value& weights, size_t first, const Value* /*bias*/) override {
    set_weight_codes(weights, first, CodeFormat());
  }

  void set_stage_bias(const Value& bias) override { stage_.set_bias(floats_of(bias)); }

  std::optional<Range> compute(OpContext& context, const Slice& slice) override {
    for (size_t batch = 0; batch < spec_.shape.batches; ++batch) {
      stage_.set_input_scale(batch, input_.quantize(context, slice.input, batch));
    }
    convolver_->run(input_.centered(), stage_, slice.output);
    return std::nullopt;
  }

  DynamicInput input_;
  kernels::Rescaler stage_;
};

/// BATCH_MATMUL from int8 to int32 gives bare sums of codes.
bool gives_bare_sums(OpContext& context) {
  return context.op().code == OpCode::BatchMatmul && context.output(0).type == TensorType::Int32;
}

kernels::Requantizer make_requantizer(OpContext& context, const WeightedSumSpec& spec) {
  using kernels::Rounding;
  if (gives_bare_sums(context)) {
    return {{CodeType::Int32, 1, 0, INT32_MIN, INT32_MAX},
            Rounding::Real,
            false,
            std::vector<double>(spec.shape.output_channels, 1)};
  }
  const Value& input = context.input(spec.input_position);
  const Value* bias = context.optional_input(spec.bias_position);
  const CodeFormat output = format_of(context.output(0), fused_limits(context));
  const bool has_int32_bias = bias != nullptr ? bias->type == TensorType::Int32
                                              : context.options().integer("quantized_bias_type") ==
                                                    static_cast<int>(TensorType::Int32);
  const bool is_wide = input.type == TensorType::Int16 && !has_int32_bias;
  const bool is_real = context.op().code == OpCode::FullyConnected &&
                       context.input(spec.weights_position).type != TensorType::Int16;
  // LiteRT multiplies the two scales in float where it has only a per-tensor multiplier.
  const bool in_float = !is_real && (input.type == TensorType::Uint8 || is_matrix_product(context));

  const float input_scale = format_of(input).scale;
  std::vector<double> scales;
  for (const float scale : weight_scales(context, spec)) {
    scales.push_back((in_float ? double{input_scale * scale} : double{input_scale} * scale) /
                     output.scale);
    require(std::isfinite(scales.back()), "the product of its scales is not finite");
  }
  return {output,
          is_real   ? Rounding::Real
          : is_wide ? Rounding::ShortMantissa
                    : Rounding::Twice,
          is_wide, std::move(scales)};
}

class IntegerSum final : public ConvolverSum {
 public:
  IntegerSum(OpContext& context, const WeightedSumSpec& spec)
      : ConvolverSum(context, spec, input_format(context, spec)),
        weight_format_(weight_format(context, spec)),
        stage_(make_requantizer(context, spec)),
        bias_(spec.shape.output_channels) {}

 private:
  static CodeFormat input_format(OpContext& context, const WeightedSumSpec& spec) {
    if (gives_bare_sums(context)) return {};
    const Value& input = context.input(spec.input_position);
    const CodeFormat format = format_of(input);
    require(format.type != CodeType::Int16 || format.zero_point == 0, input,
            " is int16 with zero point ", format.zero_point, " rather than 0");
    return format;
  }

  /// LiteRT reads a zero point only of uint8 weights and of per-tensor int8 matrices.
  static CodeFormat weight_format(OpContext& context, const WeightedSumSpec& spec) {
    const Value& weights = context.input(spec.weights_position);
    if (type_row(weights.type).bits < 8 || gives_bare_sums(context)) return {};
    const auto& zero_points = weights.quantization().zero_points;
    const bool is_read = weights.type == TensorType::Uint8 ||
                         (weights.type == TensorType::Int8 && is_matrix_product(context));
    if (!is_read || zero_points.size() != 1) return {code_type_of(weights)};
    require(
        zero_points[0] >= lowest_code(weights.type) && zero_points[0] <= highest_code(weights.type),
        weights, " has zero point ", zero_points[0], ", outside ", weights.type);
    return {code_type_of(weights), 1, static_cast<int32_t>(zero_points[0])};
  }

  void set_weights(const Value& weights, size_t first, const Value* /*bias*/) override {
    set_weight_codes(weights, first, weight_format_);
  }

  void set_stage_bias(const Value& bias) override {
    unpack_codes(bias.type, bias.view(), 0, bias_);
    stage_.set_bias(bias_);
  }

  std::optional<Range> compute(OpContext& /*context*/, const Slice& slice) override {
    convolver_->run(slice.input, stage_, slice.output);
    return std::nullopt;
  }

  CodeFormat weight_format_;
  kernels::Requantizer stage_;
  std::vector<int64_t> bias_;
};

void check_integer_types(OpContext& context, const Value& input, const Value& weights,
                         const Value* bias) {
  using enum TensorType;
  require_type(input, {Int8, Uint8, Int16});
  const Value& output = context.output(0);
  const bool may_widen = (input.type == Uint8 && output.type == Int16) ||
                         (input.type == Int8 && gives_bare_sums(context));
  if (!may_widen) require_same_type(input, output);
  if (input.type == Uint8) {
    require_type(weights, {Uint8});
  } else if (input.type != Int16 || weights.type != Int16 || !is_matrix_product(context)) {
    require_type(weights, {Int8, Int4, Int2});
  }
  if (bias != nullptr) require_type(*bias, {Int32, input.type == Int16 ? Int64 : Int32});
}

}  // namespace

std::shared_ptr<WeightedSum> make_weighted_sum(OpContext& context, const WeightedSumSpec& spec) {
  using enum TensorType;
  const Value& input = context.input(spec.input_position);
  const Value& weights = context.input(spec.weights_position);
  const Value* bias = context.optional_input(spec.bias_position);
  require(input.elements > 0 && weights.elements > 0, "it has nothing to sum: the shapes are ",
          input.shape, " and ", weights.shape);
  if (bias != nullptr) {
    require(bias->elements == spec.shape.output_channels, *bias, " has shape ", bias->shape,
            " for ", spec.shape.output_channels, " channels");
  }
  if (input.type != Float32) {
    check_integer_types(context, input, weights, bias);
    return std::make_shared<IntegerSum>(context, spec);
  }

  require_same_type(input, context.output(0));
  if (bias != nullptr) require_same_type(input, *bias);
  if (weights.type == Float32) return std::make_shared<FloatSum>(context, spec);
  require_type(weights, {Int8, Uint8, Int4, Int2});
  if (weights.quantization().blocks) return std::make_shared<BlockwiseSum>(context, spec);
  return std::make_shared<DynamicRangeSum>(context, spec, weight_scales(context, spec));
}

Run prepare_weighted_sum(OpContext& context, const WeightedSumSpec& spec,
                         const Shape& output_shape) {
  if (context.resize_output(0, output_shape).elements == 0) return do_nothing;
  return
      [sum = make_weighted_sum(context, spec), position = spec.input_position](OpContext& running) {
        Value& output = running.output(0);
        output.range = sum->run(running, {running.input(position).bytes, 0, output.bytes});
      };
}

}  // namespace bitpress::op_kernels
