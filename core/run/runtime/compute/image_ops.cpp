#include <algorithm>
#include <cmath>

#include "core/run/kernels/bilinear.h"
#include "core/run/kernels/pool.h"
#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {
namespace {

using enum TensorType;
using kernels::PoolKind;

const Value& image_input(const OpContext& context) {
  const Value& input = context.input(0);
  require_type(input, {Float32, Int8, Uint8, Int16});
  require_rank(input, 4);
  return input;
}

Run prepare_pool(OpContext& context, PoolKind kind) {
  const Value& input = image_input(context);
  if (kind == PoolKind::L2) require_type(input, {Float32});
  const Options& options = context.options();
  const kernels::Pool pool{
      {static_cast<size_t>(input.shape[0]),
       slide_window(options.padding(), input.shape[1], options.integer("filter_height"),
                    options.integer("stride_h")),
       slide_window(options.padding(), input.shape[2], options.integer("filter_width"),
                    options.integer("stride_w"))},
      static_cast<size_t>(input.shape[3]),
      kind};
  const Value& output =
      resize_like(context, input, {input.shape[0], pool.y.output, pool.x.output, input.shape[3]});
  if (output.elements == 0) return do_nothing;

  const Range limits = fused_limits(context);
  if (input.type != Float32) {
    const auto kernel = is_fast(context) ? kernels::pool_codes : kernels::pool_codes_reference;
    return [=, format = format_of(output, limits)](OpContext& running) {
      kernel(pool, running.input(0).bytes, format, running.output(0).bytes);
    };
  }
  const auto kernel = is_fast(context) ? kernels::pool_floats : kernels::pool_floats_reference;
  return [=](OpContext& running) {
    write_floats(running, [&](bool finds_range, float* to) {
      return kernel(pool, floats_of(running.input(0)), limits, finds_range, to);
    });
  };
}

/// Where each output lies along an axis. For int8 and int16, LiteRT rounds the step between
/// outputs to ten binary places, so they drift from where float would put them.
std::vector<kernels::Between> place_outputs(const Options& options, TensorType type, int32_t inputs,
                                            int32_t outputs) {
  constexpr int64_t kOne = 1 << kernels::kFractionBits;
  const int corners = options.flag("align_corners") && outputs > 1 ? 1 : 0;
  const bool is_centered = options.flag("half_pixel_centers");
  const float step = static_cast<float>(inputs - corners) / static_cast<float>(outputs - corners);
  const int64_t fixed_step =
      (kOne * (inputs - corners) + (outputs - corners) / 2) / (outputs - corners);

  std::vector<kernels::Between> places(outputs);
  for (int32_t i = 0; i < outputs; ++i) {
    double position =
        is_centered ? (static_cast<float>(i) + 0.5F) * step - 0.5F : static_cast<float>(i) * step;
    if (type == Int8 || type == Int16) {
      const int64_t fixed = i * fixed_step + (is_centered ? fixed_step / 2 - kOne / 2 : 0);
      position = static_cast<double>(fixed) / kOne;
    }
    position = std::clamp<double>(position, 0, inputs - 1);
    places[i] = {static_cast<size_t>(position), static_cast<size_t>(std::ceil(position)),
                 static_cast<float>(position - std::floor(position))};
  }
  return places;
}

Run resize_bilinear(OpContext& context) {
  const Value& input = image_input(context);
  const Shape size = shape_at(context, 1);
  require(
      size.size() == 2 && size[0] > 0 && size[1] > 0 && input.shape[1] > 0 && input.shape[2] > 0,
      "an input of shape ", input.shape, " cannot be resized to ", size);
  if (resize_like(context, input, {input.shape[0], size[0], size[1], input.shape[3]}).elements == 0)
    return do_nothing;

  const kernels::Bilinear resize{
      static_cast<size_t>(input.shape[0]),
      static_cast<size_t>(input.shape[1]),
      static_cast<size_t>(input.shape[2]),
      static_cast<size_t>(input.shape[3]),
      place_outputs(context.options(), input.type, input.shape[1], size[0]),
      place_outputs(context.options(), input.type, input.shape[2], size[1])};
  if (input.type != Float32) {
    const auto kernel = is_fast(context) ? kernels::resize_codes : kernels::resize_codes_reference;
    return [=, type = code_type_of(input)](OpContext& running) {
      kernel(resize, type, running.input(0).bytes, running.output(0).bytes);
    };
  }
  const auto kernel = is_fast(context) ? kernels::resize_floats : kernels::resize_floats_reference;
  return [=](OpContext& running) {
    write_floats(running, [&](bool finds_range, float* to) {
      return kernel(resize, floats_of(running.input(0)), finds_range, to);
    });
  };
}

}  // namespace

Rows image_rows() {
  static constexpr Row kRows[] = {
      {OpCode::AveragePool2D,
       [](OpContext& context) { return prepare_pool(context, PoolKind::Average); }},
      {OpCode::MaxPool2D, [](OpContext& context) { return prepare_pool(context, PoolKind::Max); }},
      {OpCode::L2Pool2D, [](OpContext& context) { return prepare_pool(context, PoolKind::L2); }},
      {OpCode::ResizeBilinear, resize_bilinear},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
