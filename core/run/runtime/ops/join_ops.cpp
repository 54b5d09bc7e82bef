// Ops that join tensors, or put a border around one.

#include <algorithm>
#include <array>
#include <cstring>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

std::optional<Range> joined_range(const OpContext& context) {
  Range range;
  for (int position = 0; position < context.input_count(); ++position) {
    const std::optional<Range>& part = context.input(position).range;
    if (!part) return std::nullopt;
    range.include(*part);
  }
  return range;
}

/// Copies each input, seen as having its entry of `shapes`, to its place along the output's axis.
std::vector<BoxCopy> copies_along(OpContext& context, const std::vector<Shape>& shapes, int axis,
                                  size_t element_size) {
  Shape joined = shapes[0];
  int64_t extent = 0;
  for (const Shape& shape : shapes) {
    if (shape.size() == joined.size()) joined[axis] = shape[axis];
    require(shape == joined, "shapes ", shapes[0], " and ", shape, " cannot be joined along axis ",
            axis);
    extent += shape[axis];
  }
  joined[axis] = checked_extent(extent);
  context.resize_output(0, joined);
  Placement to = whole(joined);
  std::vector<BoxCopy> copies;
  for (const Shape& shape : shapes) {
    copies.emplace_back(shape, whole(shape), to, element_size, context.path());
    to.offset += shape[axis] * to.strides[axis];
  }
  return copies;
}

Run join(OpContext& context, const std::vector<Shape>& shapes, int axis) {
  return [copies = copies_along(context, shapes, axis, element_bytes(context.output(0)))](
             OpContext& op) {
    Value& output = op.output(0);
    for (int position = 0; position < op.input_count(); ++position) {
      copies[position](op.input(position).bytes, output.bytes);
    }
    output.range = joined_range(op);
  };
}

/// Old uint8 models join tensors of different scales.
Run join_rescaled(OpContext& context, const std::vector<Shape>& shapes, int axis) {
  return [copies = copies_along(context, shapes, axis, sizeof(float)), reader = RealReader(),
          writer = RealWriter()](OpContext& op) mutable {
    auto* joined = reinterpret_cast<uint8_t*>(writer.begin(op.output(0)).data());
    for (int position = 0; position < op.input_count(); ++position) {
      copies[position](bytes_of(reader.read(op.input(position))).data(), joined);
    }
    writer.finish(op.output(0));
  };
}

std::vector<Shape> input_shapes(OpContext& context) {
  std::vector<Shape> shapes;
  for (int position = 0; position < context.input_count(); ++position) {
    require_same_type(context.input(position), context.output(0));
    shapes.push_back(context.input(position).shape);
  }
  return shapes;
}

Run concatenation(OpContext& context) {
  const int axis = checked_axis(context.options().integer("axis"), context.input(0).rank());
  if (context.options().activation() != Activation::None) {
    fail(ErrorKind::Unsupported, "there is no kernel with a fused activation");
  }
  const std::vector<Shape> shapes = input_shapes(context);
  const Value& output = context.output(0);
  for (int position = 0; position < context.input_count(); ++position) {
    const Value& input = context.input(position);
    if (!is_quantized(input) || !is_quantized(output) || affine_of(input) == affine_of(output))
      continue;
    if (output.type == TensorType::Uint8) return join_rescaled(context, shapes, axis);
    require(output.type != TensorType::Int8, input, " and ", output,
            " differ in scale or zero point");
  }
  return join(context, shapes, axis);
}

Run pack(OpContext& context) {
  const int axis = checked_axis(context.options().integer("axis"), context.input(0).rank() + 1);
  std::vector<Shape> shapes = input_shapes(context);
  for (int position = 0; position < context.input_count(); ++position) {
    require_shape(context.input(position), context.input(0).shape);
    shapes[position].insert(shapes[position].begin() + axis, 1);
  }
  return join(context, shapes, axis);
}

struct Border {
  Shape before;
  Shape after;
  Placement inside;  ///< Where the input goes in the output.
};

Border resize_with_border(OpContext& context) {
  const Value& input = context.input(0);
  require_shape(context.input(1), {input.rank(), 2});
  const std::vector<int64_t> widths = integers_at(context, 1);
  Border border;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    border.before.push_back(checked_extent(widths[2 * axis]));
    border.after.push_back(checked_extent(widths[2 * axis + 1]));
    shape.push_back(checked_extent(widths[2 * axis] + input.shape[axis] + widths[2 * axis + 1]));
  }
  resize_like(context, input, shape);
  border.inside = whole(shape);
  for (int axis = 0; axis < input.rank(); ++axis) {
    border.inside.offset += border.before[axis] * border.inside.strides[axis];
  }
  return border;
}

Run pad(OpContext& context) {
  const Value& input = context.input(0);
  const BoxCopy copy(input.shape, whole(input.shape), resize_with_border(context).inside,
                     element_bytes(input), context.path());
  if (const Value* given = context.optional_input(2)) {
    require_same_type(input, *given);
    require_one_value(*given);
  }
  // Little-endian, so its first bytes are the zero of any type.
  const std::array<int64_t, 2> zero = {
      is_quantized(context.output(0)) ? affine_of(context.output(0)).zero_point : 0, 0};
  return [copy, zero](OpContext& op) {
    const Value& inside = op.input(0);
    const Value* given = op.optional_input(2);
    Value& output = op.output(0);
    fill_elements(output, given != nullptr ? static_cast<const void*>(given->bytes) : zero.data());
    copy(inside.bytes, output.bytes);
    output.range = inside.range;
    if (output.range && output.elements > inside.elements) {
      const float filler = given != nullptr ? given->as<float>()[0] : 0;
      output.range->include({filler, filler});
    }
  };
}

/// Mirrors within the output, axis by axis, so that each border takes in those before it.
Run mirror_pad(OpContext& context) {
  const Value& input = context.input(0);
  const Border border = resize_with_border(context);
  const size_t size = element_bytes(input);
  const BoxCopy copy(input.shape, whole(input.shape), border.inside, size, context.path());
  const int edge_left_out = context.options().integer("mode") == 0 ? 1 : 0;
  std::vector<BoxCopy> mirrors;
  Shape extents = input.shape;
  Placement filled = border.inside;
  for (int axis = input.rank(); axis-- > 0;) {
    const int64_t stride = filled.strides[axis];
    const int64_t extent = input.shape[axis];
    const auto mirror = [&](int32_t width, int64_t from_last, int64_t to_first) {
      require(width == 0 || width <= extent - edge_left_out, "a border of ", width,
              " cannot be mirrored from axis ", axis, " of shape ", input.shape);
      Placement from{filled.strides, filled.offset + from_last * stride};
      from.strides[axis] = -stride;
      extents[axis] = width;
      mirrors.emplace_back(extents, from,
                           Placement{filled.strides, filled.offset + to_first * stride}, size,
                           context.path());
    };
    mirror(border.before[axis], border.before[axis] - 1 + edge_left_out, -border.before[axis]);
    mirror(border.after[axis], extent - 1 - edge_left_out, extent);
    extents[axis] = context.output(0).shape[axis];
    filled.offset -= border.before[axis] * stride;
  }
  return [copy, mirrors](OpContext& op) {
    Value& output = op.output(0);
    copy(op.input(0).bytes, output.bytes);
    for (const BoxCopy& mirror : mirrors) mirror(output.bytes, output.bytes);
    output.range = op.input(0).range;
  };
}

Run dilate(OpContext& context) {
  const Value& input = context.input(0);
  const Shape gaps = shape_at(context, 1);
  require(gaps.size() == input.rank() && std::ranges::find(gaps, 0) == gaps.end(), "dilations ",
          gaps, " do not suit shape ", input.shape);
  require_same_type(input, context.input(2));
  require_one_value(context.input(2));
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    shape.push_back(checked_extent(int64_t{input.shape[axis] - 1} * gaps[axis] + 1));
  }
  resize_like(context, input, shape);
  Placement to = whole(shape);
  for (int axis = 0; axis < input.rank(); ++axis) to.strides[axis] *= gaps[axis];
  return [copy = BoxCopy(input.shape, whole(input.shape), to, element_bytes(input),
                         context.path())](OpContext& op) {
    fill_elements(op.output(0), op.input(2).bytes);
    copy(op.input(0).bytes, op.output(0).bytes);
  };
}

}  // namespace

Rows join_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Concatenation, concatenation},
      {OpCode::Pack, pack},
      {OpCode::Pad, pad},
      {OpCode::Padv2, pad},
      {OpCode::MirrorPad, mirror_pad},
      {OpCode::Dilate, dilate},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
