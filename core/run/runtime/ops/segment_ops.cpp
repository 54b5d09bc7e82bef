// Ops that fold the rows of a tensor into numbered segments.

#include <algorithm>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

template <class Number>
struct Fold {
  Number start;
  Number (*combine)(Number, Number);
};

template <class Number>
Fold<Number> fold_of(OpCode code) {
  using Stored = std::conditional_t<std::is_same_v<Number, float>, float, int32_t>;
  using Limits = std::numeric_limits<Stored>;
  switch (code) {
    case OpCode::UnsortedSegmentProd: return {1, multiply};
    case OpCode::UnsortedSegmentMax: return {Limits::lowest(), kLarger};
    case OpCode::UnsortedSegmentMin: return {Limits::max(), kSmaller};
    default: return {0, add};
  }
}

int32_t segment_count(OpContext& context) {
  if (context.op().code != OpCode::SegmentSum) return checked_extent(integer_at(context, 2));
  const std::vector<int64_t> segments = integers_at(context, 1);
  return segments.empty() ? 0 : checked_extent(std::ranges::max(segments) + 1);
}

/// Rows of a negative segment are dropped.
template <class Number>
Run fold_segments(OpContext& context) {
  const Value& rows = context.input(0);
  const Value& segments = context.input(1);
  require_type(rows, {TensorType::Float32, TensorType::Int32});
  require_type(segments, {TensorType::Int32});
  require_shape(segments, axes_of(rows.shape, 0, segments.rank()));
  const int32_t count = segment_count(context);
  resize_like(context, rows, Shape{count} + axes_of(rows.shape, segments.rank()));
  return [count, width = extent_product(rows.shape, segments.rank()),
          fold = fold_of<Number>(context.op().code), reader = Reader<Number>(),
          writer = Writer<Number>()](OpContext& op) mutable {
    const Number* row = reader.read(op.input(0)).data();
    const std::span<Number> results = writer.begin(op.output(0));
    std::ranges::fill(results, fold.start);
    for (const int32_t segment : op.input(1).as<int32_t>()) {
      if (segment >= 0) {
        Number* into = results.data() + checked_index(segment, count) * width;
        std::transform(into, into + width, row, into, fold.combine);
      }
      row += width;
    }
    writer.finish(op.output(0));
  };
}

constexpr Prepare kSegments = by_input_type<fold_segments<float>, fold_segments<int64_t>>;
}  // namespace

Rows segment_rows() {
  static constexpr Row kRows[] = {
      {OpCode::SegmentSum, kSegments},          {OpCode::UnsortedSegmentSum, kSegments},
      {OpCode::UnsortedSegmentProd, kSegments}, {OpCode::UnsortedSegmentMax, kSegments},
      {OpCode::UnsortedSegmentMin, kSegments},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
