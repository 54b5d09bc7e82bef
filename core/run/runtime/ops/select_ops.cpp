// Ops that choose elements by a condition or by their place.

#include <algorithm>
#include <cstring>

#include "core/format/model/decode.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

template <size_t kBytes>
void copy_where(const Walk& walk, const uint8_t* conditions, const uint8_t* from, uint8_t* to) {
  const Walk::Axis inner = walk.inner;
  walk.for_each_row([&](ptrdiff_t a, ptrdiff_t b) {
    for (ptrdiff_t i = 0; i < inner.extent; ++i, to += kBytes) {
      if (conditions[a + i * inner.a] != 0)
        std::memcpy(to, from + (b + i * inner.b) * ptrdiff_t{kBytes}, kBytes);
    }
  });
}

Run select_by(OpContext& context, const Shape& condition) {
  using enum TensorType;
  const Value& chosen = context.input(1);
  const Value& other = context.input(2);
  require_type(context.input(0), {Bool});
  require_same_type(chosen, other);
  const Shape shape = broadcast_shape(condition, broadcast_shape(chosen.shape, other.shape));
  resize_like(context, chosen, shape);
  const size_t size = element_bytes(chosen);
  if (size > 8) refuse_type(chosen);
  auto* overwrite = size == 1   ? copy_where<1>
                    : size == 2 ? copy_where<2>
                    : size == 4 ? copy_where<4>
                                : copy_where<8>;
  return [overwrite,
          fill = BoxCopy(shape, {broadcast_strides(other.shape, shape.size())}, whole(shape), size,
                         context.path()),
          walk = broadcast_walk(shape, condition, chosen.shape, context.path())](OpContext& op) {
    fill(op.input(2).bytes, op.output(0).bytes);
    overwrite(walk, op.input(0).bytes, op.input(1).bytes, op.output(0).bytes);
  };
}

/// The older op lines a one-axis condition up with the first axis, not the last.
Run select(OpContext& context) {
  Shape condition = context.input(0).shape;
  if (condition.size() == 1 && context.input(1).rank() > 1)
    condition.resize(context.input(1).rank(), 1);
  return select_by(context, condition);
}

Run select_v2(OpContext& context) { return select_by(context, context.input(0).shape); }

Run where(OpContext& context) {
  if (!is_numeric(context.input(0).type)) refuse_type(context.input(0));
  require_type(context.output(0), {TensorType::Int64});
  return [values = std::vector<float>()](OpContext& op) mutable {
    const Value& input = op.input(0);
    values.resize(input.elements);
    unpack_floats(input.type, input.view(), 0, values);
    const auto count = static_cast<int32_t>(values.size() - std::ranges::count(values, 0.F));
    int64_t* row = op.resize_output(0, {count, input.rank()}).as<int64_t>().data();
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == 0) continue;
      size_t rest = i;
      for (int axis = input.rank(); axis-- > 0; rest /= input.shape[axis])
        row[axis] = rest % input.shape[axis];
      row += input.rank();
    }
  };
}

/// Copies the rows of `diagonals` onto the main diagonals of the output's matrices.
BoxCopy diagonal_copy(OpContext& context, const Value& diagonals) {
  Placement to = whole(context.output(0).shape);
  to.strides.pop_back();
  ++to.strides.back();
  return {diagonals.shape, whole(diagonals.shape), to, element_bytes(diagonals), context.path()};
}

Run matrix_diag(OpContext& context) {
  const Value& input = context.input(0);
  require_rank(input, 1, limits::kRank);
  resize_like(context, input, input.shape + Shape{input.shape.back()});
  return [copy = diagonal_copy(context, input)](OpContext& op) {
    std::memset(op.output(0).bytes, 0, op.output(0).size_bytes);
    copy(op.input(0).bytes, op.output(0).bytes);
  };
}

Run matrix_set_diag(OpContext& context) {
  const Value& input = context.input(0);
  require_rank(input, 2, limits::kRank);
  Shape diagonals = axes_of(input.shape, 0, input.rank() - 1);
  diagonals.back() = std::min(diagonals.back(), input.shape.back());
  require_shape(context.input(1), diagonals);
  require_same_type(input, context.input(1));
  resize_like(context, input, input.shape);
  return [copy = diagonal_copy(context, context.input(1))](OpContext& op) {
    std::ranges::copy(op.input(0).view(), op.output(0).bytes);
    copy(op.input(1).bytes, op.output(0).bytes);
  };
}

}  // namespace

Rows select_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Select, select},
      {OpCode::SelectV2, select_v2},
      {OpCode::Where, where},
      {OpCode::MatrixDiag, matrix_diag},
      {OpCode::MatrixSetDiag, matrix_set_diag},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
