#include "core/run/runtime/compute/formats.h"

#include <cmath>

#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {

kernels::CodeType code_type_of(const Value& value) {
  switch (value.type) {
    case TensorType::Int8: return kernels::CodeType::Int8;
    case TensorType::Uint8: return kernels::CodeType::Uint8;
    case TensorType::Int16: return kernels::CodeType::Int16;
    case TensorType::Int32: return kernels::CodeType::Int32;
    default: refuse_type(value);
  }
}

kernels::CodeFormat format_of(const Value& value, Range limits) {
  const kernels::CodeType type = code_type_of(value);
  const Affine affine = affine_of(value);
  const kernels::CodeFormat whole{type, affine.scale, affine.zero_point,
                                  static_cast<int32_t>(lowest_code(value.type)),
                                  static_cast<int32_t>(highest_code(value.type))};
  const auto code_of = [&](float real) {
    return whole.code_at(saturating_cast<int32_t>(std::round(real / affine.scale)));
  };
  return {type, affine.scale, affine.zero_point, code_of(limits.min), code_of(limits.max)};
}

kernels::Axis slide_window(Padding padding, int32_t input, int64_t taps, int64_t stride,
                           int64_t dilation) {
  require(padding == Padding::Same || padding == Padding::Valid, "padding ",
          static_cast<int>(padding), " is neither SAME nor VALID");
  require(taps > 0 && stride > 0 && dilation > 0, "its window of ", taps, ", stride of ", stride,
          " and dilation of ", dilation, " must all be positive");
  kernels::Axis axis{input, 0, checked_extent(taps), checked_extent(stride),
                     checked_extent(dilation)};
  const int64_t span = checked_extent((taps - 1) * dilation + 1);
  const int64_t starts = padding == Padding::Same ? input : std::max<int64_t>(input - span + 1, 0);
  axis.output = static_cast<int32_t>((starts + stride - 1) / stride);
  axis.padding =
      static_cast<int32_t>(std::max<int64_t>((axis.output - 1) * stride + span - input, 0) / 2);
  // These have no effect here, and would keep the op from its fastest kernel.
  if (taps == 1) axis.dilation = 1;
  if (axis.output == 1) axis.stride = 1;
  return axis;
}

}  // namespace bitpress::op_kernels
