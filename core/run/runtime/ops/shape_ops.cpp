// Ops that change, report or fill a shape without computing on the elements.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

void copy_unchanged(OpContext& context) {
  const Value& input = context.input(0);
  Value& output = context.output(0);
  std::memcpy(output.bytes, input.bytes, input.size_bytes);
  if (input.type == output.type) output.range = input.range;
}

Run view_as(OpContext& context, const Shape& shape) {
  const Value& input = context.input(0);
  require(element_count(shape) == input.elements, "shape ", input.shape, " cannot become ", shape);
  resize_like(context, input, shape);
  return copy_unchanged;
}

std::vector<int64_t> requested_extents(OpContext& context) {
  const Value* shape = context.optional_input(1);
  if (shape != nullptr && shape->rank() == 1) return integers_at(context, 1);
  std::vector<int64_t> extents = context.options().integers("new_shape");
  // Old files spell a scalar as [0].
  if (extents == std::vector<int64_t>{0}) extents.clear();
  return extents;
}

Run reshape(OpContext& context) {
  const std::vector<int64_t> extents = requested_extents(context);
  const auto stretched = std::ranges::find(extents, -1);
  Shape shape;
  for (auto extent = extents.begin(); extent != extents.end(); ++extent) {
    shape.push_back(extent == stretched ? 1 : checked_extent(*extent));
  }
  if (stretched != extents.end()) {
    // An empty tensor keeps the product of its other extents.
    const auto without_zeros = [](Shape all) {
      std::erase(all, 0);
      return element_count(all);
    };
    const Value& input = context.input(0);
    const int64_t wanted = element_count(shape) == 0 ? without_zeros(input.shape) : input.elements;
    shape[stretched - extents.begin()] = checked_extent(wanted / without_zeros(shape));
  }
  return view_as(context, shape);
}

Run squeeze(OpContext& context) {
  const Value& input = context.input(0);
  const std::vector<int64_t> axes = context.options().integers("squeeze_dims");
  Shape shape = input.shape;
  constexpr int32_t kDropped = -1;
  for (const int64_t listed : axes) {
    const int axis = checked_axis(listed, input.rank());
    require(input.shape[axis] == 1, "axis ", axis, " of shape ", input.shape, " is not 1");
    shape[axis] = kDropped;
  }
  std::erase(shape, axes.empty() ? 1 : kDropped);
  return view_as(context, shape);
}

Run expand_dims(OpContext& context) {
  Shape shape = context.input(0).shape;
  shape.insert(shape.begin() + checked_axis(integer_at(context, 1), context.input(0).rank() + 1),
               1);
  return view_as(context, shape);
}

/// A sparse constant is filled out as it is loaded.
Run densify(OpContext& context) { return view_as(context, context.input(0).shape); }

Run bitcast(OpContext& context) {
  const Value& input = context.input(0);
  const auto from = static_cast<int32_t>(element_bytes(input));
  const auto to = static_cast<int32_t>(element_bytes(context.output(0)));
  Shape shape = input.shape;
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    require(!shape.empty() && shape.back() == to / from, "the last axis of shape ", shape,
            " must be ", to / from);
    shape.pop_back();
  }
  context.resize_output(0, shape);
  return copy_unchanged;
}

Run write_integers(OpContext& context, const Shape& output_shape, const Shape& values) {
  context.resize_output(0, output_shape);
  return [wide = std::vector<int64_t>(values.begin(), values.end())](OpContext& op) {
    store_integers(wide, op.output(0));
  };
}

Run shape_of(OpContext& context) {
  const Value& input = context.input(0);
  return write_integers(context, {input.rank()}, input.shape);
}

Run rank_of(OpContext& context) { return write_integers(context, {}, {context.input(0).rank()}); }

Run broadcast_args(OpContext& context) {
  const Shape shape = broadcast_shape(shape_at(context, 0), shape_at(context, 1));
  return write_integers(context, {static_cast<int32_t>(shape.size())}, shape);
}

Run zeros_like(OpContext& context) {
  resize_like(context, context.input(0), context.input(0).shape);
  return [](OpContext& op) { std::memset(op.output(0).bytes, 0, op.output(0).size_bytes); };
}

Run fill(OpContext& context) {
  require_shape(context.input(1), {});
  resize_like(context, context.input(1), shape_at(context, 0));
  return [](OpContext& op) { fill_elements(op.output(0), op.input(1).bytes); };
}

template <class Number>
Run range_of(OpContext& context) {
  const auto scalar = [&](int position) {
    const Value& value = context.input_contents(position);
    require_same_type(value, context.output(0));
    require_one_value(value);
    return Reader<Number>().read(value)[0];
  };
  const Number start = scalar(0);
  const Number limit = scalar(1);
  const Number step = scalar(2);
  // LiteRT counts the steps of a float range in float32.
  using Real = std::conditional_t<std::is_same_v<Number, float>, float, double>;
  const Real steps =
      (static_cast<Real>(limit) - static_cast<Real>(start)) / static_cast<Real>(step);
  require(step != 0 && steps >= 0, "its step does not lead from its start to its limit");
  context.resize_output(0, {checked_extent(saturating_cast<int64_t>(std::ceil(steps)))});
  return [start, step, writer = Writer<Number>()](OpContext& op) mutable {
    Number next = start;
    for (Number& value : writer.begin(op.output(0))) value = std::exchange(next, add(next, step));
    writer.finish(op.output(0));
  };
}

}  // namespace

Rows shape_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Reshape, reshape},
      {OpCode::Squeeze, squeeze},
      {OpCode::ExpandDims, expand_dims},
      {OpCode::Densify, densify},
      {OpCode::Bitcast, bitcast},
      {OpCode::Shape, shape_of},
      {OpCode::Rank, rank_of},
      {OpCode::BroadcastArgs, broadcast_args},
      {OpCode::ZerosLike, zeros_like},
      {OpCode::Fill, fill},
      {OpCode::Range, by_input_type<range_of<float>, range_of<int64_t>>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
