#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/compute/weighted_sum.h"

namespace bitpress::op_kernels {
namespace {

using kernels::Convolution;

/// The batches and window of inputs [batch, y, x, channel] and weights [any, y, x, any].
Convolution slide_weights(const OpContext& context) {
  const Value& input = context.input(0);
  const Value& weights = context.input(1);
  require_rank(input, 4);
  require_rank(weights, 4);
  const Options& options = context.options();
  Convolution shape;
  shape.batches = input.shape[0];
  shape.y = slide_window(options.padding(), input.shape[1], weights.shape[1],
                         options.integer("stride_h"), options.integer("dilation_h_factor", 1));
  shape.x = slide_window(options.padding(), input.shape[2], weights.shape[2],
                         options.integer("stride_w"), options.integer("dilation_w_factor", 1));
  shape.input_channels = input.shape[3];
  return shape;
}

Run prepare_convolution(OpContext& context, const WeightedSumSpec& spec) {
  const Convolution& shape = spec.shape;
  return prepare_weighted_sum(context, spec,
                              {static_cast<int32_t>(shape.batches), shape.y.output, shape.x.output,
                               static_cast<int32_t>(shape.output_channels)});
}

void require_fit(bool fits, const Value& input, const Value& weights) {
  require(fits, "weights of shape ", weights.shape, " do not fit an input of shape ", input.shape);
}

Run conv_2d(OpContext& context) {
  Convolution shape = slide_weights(context);
  const Value& weights = context.input(1);
  const size_t depth = weights.shape[3];
  shape.output_channels = weights.shape[0];
  shape.groups = depth == 0 ? 0 : shape.input_channels / depth;
  require_fit(shape.groups > 0 && shape.input_channels % depth == 0 &&
                  shape.output_channels % shape.groups == 0,
              context.input(0), weights);
  shape.weights = {shape.taps() * depth, depth, 1};
  return prepare_convolution(context, {shape});
}

/// The channel counts decide the depth multiplier; files often hold a wrong one in the options.
Run depthwise_conv_2d(OpContext& context) {
  Convolution shape = slide_weights(context);
  const Value& weights = context.input(1);
  shape.output_channels = weights.shape[3];
  shape.groups = shape.input_channels;
  require_fit(
      weights.shape[0] == 1 && shape.groups > 0 && shape.output_channels % shape.groups == 0,
      context.input(0), weights);
  shape.weights = {1, shape.output_channels, 1};
  return prepare_convolution(context, {.shape = shape, .channel_axis = 3});
}

/// A transposed convolution's axis is that of the convolution from its output to its input.
kernels::Axis reverse_window(Padding padding, int32_t output, int32_t taps, int64_t stride) {
  const kernels::Axis forward = slide_window(padding, output, taps, stride);
  return {forward.output, output, taps, static_cast<int32_t>(stride), 1, forward.padding};
}

Run prepare_transposed(OpContext& context, WeightedSumSpec spec, const kernels::Axis& y,
                       const kernels::Axis& x) {
  const Value& input = context.input(spec.input_position);
  const Value& weights = context.input(1);
  require_fit(weights.shape[3] == input.shape[3], input, weights);
  require(y.input == input.shape[1] && x.input == input.shape[2], "an output of ", y.output, " x ",
          x.output, " cannot come from an input of shape ", input.shape);
  const size_t depth = input.shape[3];
  spec.shape = {
      {static_cast<size_t>(input.shape[0]), y, x}, depth, static_cast<size_t>(weights.shape[0])};
  spec.shape.weights = {spec.shape.taps() * depth, depth, 1};
  spec.shape.transposed = true;
  return prepare_convolution(context, spec);
}

Run transpose_conv(OpContext& context) {
  const Shape wanted = shape_at(context, 0);
  const Value& weights = context.input(1);
  const Value& input = context.input(2);
  require_rank(weights, 4);
  require_rank(input, 4);
  require(wanted.size() == 4 && wanted[0] == input.shape[0] && wanted[3] == weights.shape[0],
          "an output of shape ", wanted, " cannot come from an input of shape ", input.shape,
          " and weights of shape ", weights.shape);
  const Options& options = context.options();
  return prepare_transposed(
      context, {.input_position = 2, .bias_position = 3},
      reverse_window(options.padding(), wanted[1], weights.shape[1], options.integer("stride_h")),
      reverse_window(options.padding(), wanted[2], weights.shape[2], options.integer("stride_w")));
}

/// MediaPipe's op. Its options are three int32: padding (1 SAME, 2 VALID), x stride, y stride.
Run transpose_conv_with_bias(OpContext& context) {
  const Value& input = context.input(0);
  const Value& weights = context.input(1);
  require_rank(input, 4);
  require_rank(weights, 4);
  const auto options =
      context.op().custom_options.slice(0, 3 * sizeof(int32_t)).to_vector<int32_t>();
  require(options[0] == 1 || options[0] == 2, "padding ", options[0], " is neither SAME nor VALID");
  const Padding padding = options[0] == 1 ? Padding::Same : Padding::Valid;

  // Several output sizes fit one input, and only the tensor's stored shape tells which is meant.
  const Shape& stored = context.output(0).tensor->shape;
  const auto axis_at = [&](int axis, int64_t stride) {
    const int32_t taps = weights.shape[axis];
    if (stored.size() == 4) {
      const kernels::Axis as_stored = reverse_window(padding, stored[axis], taps, stride);
      if (as_stored.input == input.shape[axis]) return as_stored;
    }
    const int64_t output =
        (input.shape[axis] - 1) * stride + (padding == Padding::Same ? stride : taps);
    return reverse_window(padding, checked_extent(output), taps, stride);
  };
  return prepare_transposed(context, {}, axis_at(1, options[2]), axis_at(2, options[1]));
}

}  // namespace

Rows convolution_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Conv2D, conv_2d},
      {OpCode::DepthwiseConv2D, depthwise_conv_2d},
      {OpCode::TransposeConv, transpose_conv},
      {OpCode::Custom, transpose_conv_with_bias, "Convolution2DTransposeBias"},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
