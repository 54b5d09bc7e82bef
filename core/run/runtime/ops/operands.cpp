#include "core/run/runtime/ops/operands.h"

#include <algorithm>
#include <limits>

#include "core/base/limits.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {

void refuse_type(const Value& value) {
  fail(ErrorKind::Unsupported, "there is no kernel for ", printable(value), " as ",
       name_of(value.type));
}

void require_type(const Value& value, std::initializer_list<TensorType> types) {
  if (std::ranges::find(types, value.type) == types.end()) refuse_type(value);
}

void require_same_type(const Value& a, const Value& b) {
  require(a.type == b.type, a, " is ", a.type, ", but ", b, " is ", b.type);
}

void require_rank(const Value& value, int lowest, int highest) {
  if (value.rank() >= lowest && value.rank() <= highest) return;
  fail(ErrorKind::Malformed, printable(value), " has shape ", shape_text(value.shape),
       ", but its rank must be ", lowest, lowest == highest ? "" : concat(" to ", highest));
}

void require_shape(const Value& value, const Shape& shape) {
  require(value.shape == shape, value, " has shape ", value.shape, " where ", shape, " is needed");
}

void require_one_value(const Value& value) {
  require(value.elements == 1, value, " has shape ", value.shape, " where one value is needed");
}

void refuse_index(int64_t index, int64_t extent) {
  fail(ErrorKind::BadData, "index ", index, " is outside an axis of ", extent, " entries");
}

size_t element_bytes(const Value& value) {
  const int bits = type_row(value.type).bits;
  if (bits < 8) refuse_type(value);
  return bits / 8;
}

std::vector<int64_t> integers_at(OpContext& context, int position) {
  IntegerReader reader;
  const auto values = reader.read(context.input_contents(position));
  return {values.begin(), values.end()};
}

int64_t integer_at(OpContext& context, int position) {
  require_one_value(context.input(position));
  return integers_at(context, position)[0];
}

Shape shape_at(OpContext& context, int position) {
  const Value& value = context.input(position);
  require(value.elements <= limits::kRank, value, " lists ", value.elements,
          " extents; the limit is ", limits::kRank);
  Shape shape;
  for (const int64_t extent : integers_at(context, position))
    shape.push_back(checked_extent(extent));
  return shape;
}

int32_t checked_extent(int64_t extent) {
  require(extent >= 0 && extent <= std::numeric_limits<int32_t>::max(), "it asks for an axis of ",
          extent, " entries");
  return static_cast<int32_t>(extent);
}

int checked_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is outside a shape of rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

size_t extent_product(const Shape& shape, int first, int end) {
  size_t product = 1;
  for (int axis = first; axis < end; ++axis) product *= shape[axis];
  return product;
}

Shape axes_of(const Shape& shape, int first, int end) {
  return {shape.begin() + first, shape.begin() + std::min<size_t>(end, shape.size())};
}

Shape operator+(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int32_t& extent = shape[shape.size() - shorter.size() + axis];
    if (extent == 1) extent = shorter[axis];
    require(shorter[axis] == 1 || shorter[axis] == extent, "shapes ", a, " and ", b,
            " do not broadcast");
  }
  return shape;
}

Value& resize_like(OpContext& context, const Value& source, const Shape& shape, int position) {
  require_same_type(source, context.output(position));
  return context.resize_output(position, shape);
}

Range activation_range(Activation activation) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (activation) {
    case Activation::None: return {-kInfinity, kInfinity};
    case Activation::Relu: return {0, kInfinity};
    case Activation::ReluN1To1: return {-1, 1};
    case Activation::Relu6: return {0, 6};
    default: fail(ErrorKind::Unsupported, "there is no kernel for fused activation ", activation);
  }
}

}  // namespace bitpress::op_kernels
