// Ops that find positions by comparing elements. Quantized values are compared as codes.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/ranking.h"

namespace bitpress::op_kernels {
namespace {

template <class Number>
Run find_extreme(OpContext& context) {
  const Value& input = context.input(0);
  const int axis = checked_axis(integer_at(context, 1), input.rank());
  require(input.shape[axis] > 0, "axis ", axis, " of shape ", input.shape, " is empty");
  context.resize_output(0, axes_of(input.shape, 0, axis) + axes_of(input.shape, axis + 1));
  return [length = static_cast<size_t>(input.shape[axis]),
          stride = extent_product(input.shape, axis + 1),
          wants_largest = context.op().code == OpCode::ArgMax, reader = Reader<Number>(),
          writer = IntegerWriter()](OpContext& op) mutable {
    const Number* values = reader.read(op.input(0)).data();
    const std::span<int64_t> positions = writer.begin(op.output(0));
    for (size_t i = 0; i < positions.size(); ++i) {
      const Number* line = values + i / stride * length * stride + i % stride;
      size_t best = 0;
      for (size_t at = 1; at < length; ++at) {
        if (wants_largest ? line[at * stride] > line[best * stride]
                          : line[at * stride] < line[best * stride])
          best = at;
      }
      positions[i] = static_cast<int64_t>(best);
    }
    writer.finish(op.output(0));
  };
}

template <class Number>
Run find_largest(OpContext& context) {
  const Value& input = context.input(0);
  require_rank(input, 1, limits::kRank);
  const size_t length = input.shape.back();
  const int64_t count = integer_at(context, 1);
  require(count >= 0 && count <= input.shape.back(), "it asks for ", count, " of ",
          input.shape.back(), " values");
  Shape shape = input.shape;
  shape.back() = static_cast<int32_t>(count);
  resize_like(context, input, shape);
  context.resize_output(1, shape);
  return
      [length, count, order = std::vector<int32_t>(), reader = Reader<Number>(),
       value_writer = Writer<Number>(), position_writer = IntegerWriter()](OpContext& op) mutable {
        const std::span<const Number> values = reader.read(op.input(0));
        Number* largest = value_writer.begin(op.output(0)).data();
        int64_t* positions = position_writer.begin(op.output(1)).data();
        for (size_t row = 0; row < values.size(); row += length) {
          rank_largest(values.subspan(row, length), static_cast<size_t>(count), order);
          for (const int32_t position : order) {
            *largest++ = values[row + position];
            *positions++ = position;
          }
        }
        value_writer.finish(op.output(0));
        position_writer.finish(op.output(1));
      };
}

template <class Number>
Run find_distinct(OpContext& context) {
  require_rank(context.input(0), 1);
  context.resize_output(1, context.input(0).shape);
  return [](OpContext& op) {
    Reader<Number> reader;
    std::unordered_map<Number, int64_t> seen;
    std::vector<Number> distinct;
    std::vector<int64_t> positions;
    for (const Number value : reader.read(op.input(0))) {
      // No NaN equals another, so in the map they would pile up in one bucket.
      const int64_t next = std::ssize(distinct);
      positions.push_back(std::isnan(value) ? next : seen.try_emplace(value, next).first->second);
      if (positions.back() == next) distinct.push_back(value);
    }
    store_integers(positions, op.output(1));
    Value& output = resize_like(op, op.input(0), {static_cast<int32_t>(distinct.size())});
    Writer<Number> writer;
    std::ranges::copy(distinct, writer.begin(output).begin());
    writer.finish(output);
  };
}

template <class Number>
Run find_buckets(OpContext& context) {
  const std::vector<float> boundaries = context.options().reals("boundaries");
  require(std::ranges::is_sorted(boundaries), "its boundaries are not sorted");
  context.resize_output(0, context.input(0).shape);
  return [boundaries, reader = Reader<Number>(), writer = IntegerWriter()](OpContext& op) mutable {
    std::ranges::transform(
        reader.read(op.input(0)), writer.begin(op.output(0)).begin(), [&](Number value) {
          return std::upper_bound(boundaries.begin(), boundaries.end(), static_cast<float>(value)) -
                 boundaries.begin();
        });
    writer.finish(op.output(0));
  };
}

}  // namespace

Rows search_rows() {
  static constexpr Row kRows[] = {
      {OpCode::ArgMax, by_input_type<find_extreme<float>, find_extreme<int64_t>>},
      {OpCode::ArgMin, by_input_type<find_extreme<float>, find_extreme<int64_t>>},
      {OpCode::TopkV2, by_input_type<find_largest<float>, find_largest<int64_t>>},
      {OpCode::Unique, by_input_type<find_distinct<float>, find_distinct<int64_t>>},
      {OpCode::Bucketize, by_input_type<find_buckets<float>, find_buckets<int64_t>>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
