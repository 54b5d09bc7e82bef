// Ops that take boxes out of a tensor, or put one in.

#include <algorithm>
#include <cstring>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

Run copy_box(OpContext& context, const Shape& extents, const Placement& from) {
  const BoxCopy copy(extents, from, whole(extents), element_bytes(context.input(0)),
                     context.path());
  return [copy](OpContext& op) { copy(op.input(0).bytes, op.output(0).bytes); };
}

Run slice(OpContext& context) {
  const Value& input = context.input(0);
  const std::vector<int64_t> begins = integers_at(context, 1);
  const std::vector<int64_t> sizes = integers_at(context, 2);
  require(begins.size() == input.rank() && sizes.size() == input.rank(),
          "it needs a begin and a size for each axis of shape ", input.shape);
  Placement from = whole(input.shape);
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t begin = begins[axis];
    const int64_t extent = input.shape[axis];
    require(begin >= 0 && begin <= extent && sizes[axis] >= -1 && sizes[axis] <= extent - begin,
            sizes[axis], " entries from ", begin, " do not fit axis ", axis, " of shape ",
            input.shape);
    shape.push_back(checked_extent(sizes[axis] == -1 ? extent - begin : sizes[axis]));
    from.offset += begin * from.strides[axis];
  }
  resize_like(context, input, shape);
  return copy_box(context, shape, from);
}

/// One entry of a Python slice: `begin:end:step`.
struct SliceEntry {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t step = 1;
  bool has_begin = false;
  bool has_end = false;
  bool is_index = false;
};

/// Collects the box and the output shape, one input axis at a time.
class StridedBox {
 public:
  explicit StridedBox(const Shape& input) : from(whole(input)), input_(input) {}

  void take(const SliceEntry& entry) {
    const size_t axis = extents.size();
    require(axis < input_.size(), "it slices more axes than shape ", input_, " has");
    require(entry.step != 0, "its step along axis ", axis, " is 0");
    const int64_t extent = input_[axis];
    const bool is_forward = entry.step > 0;
    const int64_t before = is_forward ? 0 : -1;
    const int64_t after = is_forward ? extent : extent - 1;
    const auto place = [&](int64_t index) {
      return std::clamp(index < 0 ? index + extent : index, before, after);
    };
    const int64_t begin = entry.has_begin ? place(entry.begin) : (is_forward ? before : after);
    const int64_t end = entry.has_end ? place(entry.end) : (is_forward ? after : before);
    const int64_t distance = is_forward ? end - begin : begin - end;
    const int64_t count =
        entry.is_index
            ? 1
            : (std::max<int64_t>(distance, 0) + std::abs(entry.step) - 1) / std::abs(entry.step);
    if (entry.is_index) checked_index(begin, extent);
    extents.push_back(static_cast<int32_t>(count));
    if (!entry.is_index) shape.push_back(extents.back());
    from.offset += begin * from.strides[axis];
    from.strides[axis] *= entry.step;
  }

  void take_whole_axes_until(int64_t end) {
    while (static_cast<int64_t>(extents.size()) < end) take({});
  }

  Shape extents;
  Shape shape;
  Placement from;

 private:
  const Shape& input_;
};

Run strided_slice(OpContext& context) {
  const Value& input = context.input(0);
  for (const int position : {1, 2, 3}) require_type(context.input(position), {TensorType::Int32});
  const std::vector<int64_t> begins = integers_at(context, 1);
  const std::vector<int64_t> ends = integers_at(context, 2);
  const std::vector<int64_t> steps = integers_at(context, 3);
  const int count = static_cast<int>(begins.size());
  require(count < 32 && ends.size() == count && steps.size() == count,
          "its begins, ends and steps must be equally many, and under 32");
  const Options& options = context.options();
  const auto has = [&](const char* mask, int entry) {
    return ((options.integer(mask) >> entry) & 1) != 0;
  };
  StridedBox box(input.shape);
  for (int entry = 0; entry < count; ++entry) {
    if (has("ellipsis_mask", entry)) {
      int axes_after = 0;
      for (int later = entry + 1; later < count; ++later)
        axes_after += has("new_axis_mask", later) ? 0 : 1;
      box.take_whole_axes_until(input.rank() - axes_after);
    } else if (has("new_axis_mask", entry)) {
      box.shape.push_back(1);
    } else {
      box.take({.begin = begins[entry],
                .end = ends[entry] + (options.flag("offset") ? begins[entry] : 0),
                .step = steps[entry],
                .has_begin = !has("begin_mask", entry),
                .has_end = !has("end_mask", entry),
                .is_index = has("shrink_axis_mask", entry)});
    }
  }
  box.take_whole_axes_until(input.rank());
  resize_like(context, input, box.shape);
  return copy_box(context, box.extents, box.from);
}

/// Precondition: there is a size for each output, and they add up to the axis.
Run cut(OpContext& context, int data, int axis, const Shape& sizes, bool drops_axis) {
  const Value& input = context.input(data);
  Placement from = whole(input.shape);
  std::vector<BoxCopy> copies;
  for (int position = 0; position < context.output_count(); ++position) {
    Shape shape = input.shape;
    shape[axis] = sizes[position];
    copies.emplace_back(shape, from, whole(shape), element_bytes(input), context.path());
    from.offset += sizes[position] * from.strides[axis];
    if (drops_axis) shape.erase(shape.begin() + axis);
    resize_like(context, input, shape, position);
  }
  return [copies, data](OpContext& op) {
    for (int position = 0; position < op.output_count(); ++position) {
      copies[position](op.input(data).bytes, op.output(position).bytes);
    }
  };
}

Run split(OpContext& context) {
  const Value& input = context.input(1);
  const int axis = checked_axis(integer_at(context, 0), input.rank());
  const int parts = context.output_count();
  require(parts > 0 && input.shape[axis] % parts == 0, "axis ", axis, " of shape ", input.shape,
          " does not split into ", parts, " equal parts");
  return cut(context, 1, axis, Shape(parts, input.shape[axis] / parts), false);
}

Run split_v(OpContext& context) {
  const Value& input = context.input(0);
  const int axis = checked_axis(integer_at(context, 2), input.rank());
  const std::vector<int64_t> listed = integers_at(context, 1);
  const auto stretched = std::ranges::find(listed, -1);
  Shape sizes;
  int64_t rest = input.shape[axis];
  for (auto size = listed.begin(); size != listed.end(); ++size) {
    sizes.push_back(size == stretched ? 0 : checked_extent(*size));
    rest -= sizes.back();
  }
  require(
      sizes.size() == context.output_count() && (stretched == listed.end() ? rest == 0 : rest >= 0),
      "sizes ", sizes, " do not split axis ", axis, " of shape ", input.shape,
      " among its outputs");
  if (stretched != listed.end()) sizes[stretched - listed.begin()] = static_cast<int32_t>(rest);
  return cut(context, 0, axis, sizes, false);
}

Run unpack(OpContext& context) {
  const Value& input = context.input(0);
  const int axis = checked_axis(context.options().integer("axis"), input.rank());
  require(input.shape[axis] == context.output_count(), "it has ", context.output_count(),
          " outputs for axis ", axis, " of shape ", input.shape);
  return cut(context, 0, axis, Shape(input.shape[axis], 1), true);
}

Run dynamic_update_slice(OpContext& context) {
  const Value& operand = context.input(0);
  const Value& update = context.input(1);
  require_same_type(operand, update);
  require_rank(update, operand.rank());
  require_shape(context.input(2), {operand.rank()});
  require(std::ranges::equal(update.shape, operand.shape, std::less_equal()), "an update of shape ",
          update.shape, " does not fit into shape ", operand.shape);
  resize_like(context, operand, operand.shape);
  const Placement to = whole(operand.shape);
  const size_t size = element_bytes(operand);
  const BoxCopy copy(update.shape, whole(update.shape), to, size, context.path());
  return [copy, to, size, reader = IntegerReader()](OpContext& op) mutable {
    Value& output = op.output(0);
    std::memcpy(output.bytes, op.input(0).bytes, output.size_bytes);
    if (op.input(1).elements == 0) return;
    const auto starts = reader.read(op.input(2));
    int64_t offset = 0;
    for (int axis = 0; axis < output.rank(); ++axis) {
      const int64_t room = output.shape[axis] - op.input(1).shape[axis];
      offset += std::clamp<int64_t>(starts[axis], 0, room) * to.strides[axis];
    }
    copy(op.input(1).bytes, output.bytes + offset * size);
  };
}

}  // namespace

Rows slice_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Slice, slice},   {OpCode::StridedSlice, strided_slice},
      {OpCode::Split, split},   {OpCode::SplitV, split_v},
      {OpCode::Unpack, unpack}, {OpCode::DynamicUpdateSlice, dynamic_update_slice},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
