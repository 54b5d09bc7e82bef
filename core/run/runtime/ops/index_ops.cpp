// Ops that read or write at indices given by a tensor.

#include <algorithm>
#include <cstring>

#include "core/format/model/decode.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

/// The bytes of the elements behind `axis`. Sub-byte types are taken where those are whole bytes.
size_t slice_bytes(const Value& value, int axis) {
  const uint64_t bits = uint64_t{extent_product(value.shape, axis)} * type_row(value.type).bits;
  if (bits % 8 != 0 || value.type == TensorType::Resource) refuse_type(value);
  return static_cast<size_t>(bits / 8);
}

Run gather_along(OpContext& context, int table_position, int index_position, int axis,
                 int batch_axes) {
  const Value& table = context.input(table_position);
  const Value& indices = context.input(index_position);
  require(batch_axes >= 0 && batch_axes <= std::min(axis, indices.rank()) &&
              axes_of(table.shape, 0, batch_axes) == axes_of(indices.shape, 0, batch_axes),
          "shapes ", table.shape, " and ", indices.shape, " do not share ", batch_axes,
          " batch axes");
  resize_like(context, table,
              axes_of(table.shape, 0, axis) + axes_of(indices.shape, batch_axes) +
                  axes_of(table.shape, axis + 1));
  return [=, extent = table.shape[axis], bytes = slice_bytes(table, axis + 1),
          blocks_a_batch = extent_product(table.shape, batch_axes, axis),
          indices_a_batch = extent_product(indices.shape, batch_axes),
          reader = IntegerReader()](OpContext& op) mutable {
    const std::span<const int64_t> all = reader.read(op.input(index_position));
    const uint8_t* from = op.input(table_position).bytes;
    uint8_t* to = op.output(0).bytes;
    for (size_t first = 0; first < all.size(); first += indices_a_batch) {
      for (size_t block = 0; block < blocks_a_batch; ++block, from += extent * bytes) {
        for (const int64_t index : all.subspan(first, indices_a_batch)) {
          copy_block(from + checked_index(index, extent) * bytes, to, bytes);
          to += bytes;
        }
      }
    }
  };
}

Run gather(OpContext& context) {
  const int axis = checked_axis(context.options().integer("axis"), context.input(0).rank());
  const int64_t batch_axes = context.options().integer("batch_dims");
  return gather_along(
      context, 0, 1, axis,
      static_cast<int>(batch_axes < 0 ? batch_axes + context.input(1).rank() : batch_axes));
}

Run embedding_lookup(OpContext& context) {
  const Value& table = context.input(1);
  require_rank(context.input(0), 1);
  require_rank(table, 2, limits::kRank);
  if (table.type == context.output(0).type) return gather_along(context, 1, 0, 0, 0);
  if (!is_float(context.output(0))) refuse_type(context.output(0));
  if (!is_numeric(table.type)) refuse_type(table);
  context.resize_output(0, context.input(0).shape + axes_of(table.shape, 1));
  const TensorRef ref{context.ref().subgraph, context.op().inputs[1]};
  return [dequantizer = Dequantizer(context.interpreter().model(), ref, table.shape),
          width = extent_product(table.shape, 1), reader = IntegerReader(),
          writer = RealWriter()](OpContext& op) mutable {
    const Value& rows = op.input(1);
    std::span<float> rest = writer.begin(op.output(0));
    for (const int64_t index : reader.read(op.input(0))) {
      dequantizer.decode(rows.view(), checked_index(index, rows.shape[0]) * width,
                         rest.first(width));
      rest = rest.subspan(width);
    }
    writer.finish(op.output(0));
  };
}

/// A tensor whose last axis holds coordinates along the first axes of another.
class Coordinates {
 public:
  Coordinates(const Shape& indices, const Shape& target) {
    require(!indices.empty() && indices.back() <= target.size(), "indices of shape ", indices,
            " do not suit shape ", target);
    extents_ = axes_of(target, 0, indices.back());
    listing = axes_of(indices, 0, static_cast<int>(indices.size()) - 1);
    slice = axes_of(target, indices.back());
  }

  /// Calls `visit` with the row-major number of each slice that is listed.
  template <class Visit>
  void for_each(const Value& indices, Visit visit) {
    const int64_t* next = reader_.read(indices).data();
    for (size_t left = extent_product(listing, 0); left > 0; --left) {
      size_t number = 0;
      for (const int32_t extent : extents_)
        number = number * extent + checked_index(*next++, extent);
      visit(number);
    }
  }

  Shape listing;
  Shape slice;

 private:
  Shape extents_;
  IntegerReader reader_;
};

Run gather_nd(OpContext& context) {
  const Value& table = context.input(0);
  Coordinates coordinates(context.input(1).shape, table.shape);
  resize_like(context, table, coordinates.listing + coordinates.slice);
  return [coordinates, bytes = extent_product(coordinates.slice, 0) *
                               element_bytes(table)](OpContext& op) mutable {
    const uint8_t* from = op.input(0).bytes;
    uint8_t* to = op.output(0).bytes;
    coordinates.for_each(op.input(1), [&](size_t slice) {
      copy_block(from + slice * bytes, to, bytes);
      to += bytes;
    });
  };
}

template <class Number>
Run scatter_sums(OpContext& context) {
  const Value& updates = context.input(1);
  const Value& output = resize_like(context, updates, shape_at(context, 2));
  Coordinates coordinates(context.input(0).shape, output.shape);
  require_shape(updates, coordinates.listing + coordinates.slice);
  return [coordinates, width = extent_product(coordinates.slice, 0), reader = Reader<Number>(),
          writer = Writer<Number>()](OpContext& op) mutable {
    const Number* terms = reader.read(op.input(1)).data();
    const std::span<Number> sums = writer.begin(op.output(0));
    std::ranges::fill(sums, 0);
    coordinates.for_each(op.input(0), [&](size_t slice) {
      for (Number& sum : sums.subspan(slice * width, width)) sum = add(sum, *terms++);
    });
    writer.finish(op.output(0));
  };
}

/// LiteRT adds up codes as plain integers, whatever their zero point.
Run scatter_nd(OpContext& context) {
  return is_float(context.input(1)) ? scatter_sums<float>(context) : scatter_sums<int64_t>(context);
}

Run sparse_to_dense(OpContext& context) {
  const Value& indices = context.input(0);
  const Value& values = context.input(2);
  require_rank(indices, 0, 2);
  require_same_type(values, context.input(3));
  require_one_value(context.input(3));
  const Value& output = resize_like(context, values, shape_at(context, 1));
  Coordinates coordinates(
      indices.rank() == 2 ? indices.shape : Shape{static_cast<int32_t>(indices.elements), 1},
      output.shape);
  require(coordinates.slice.empty(), "indices of shape ", indices.shape, " do not suit shape ",
          output.shape);
  if (values.rank() > 0) require_shape(values, coordinates.listing);
  return [coordinates, size = element_bytes(values), step = values.rank()](OpContext& op) mutable {
    fill_elements(op.output(0), op.input(3).bytes);
    const uint8_t* from = op.input(2).bytes;
    coordinates.for_each(op.input(0), [&](size_t element) {
      copy_block(from, op.output(0).bytes + element * size, size);
      from += step * size;
    });
  };
}

Run one_hot(OpContext& context) {
  const Value& indices = context.input(0);
  const int axis = checked_axis(context.options().integer("axis"), indices.rank() + 1);
  const int32_t depth = checked_extent(integer_at(context, 1));
  for (const int position : {2, 3}) {
    require_one_value(context.input(position));
    resize_like(context, context.input(position),
                axes_of(indices.shape, 0, axis) + Shape{depth} + axes_of(indices.shape, axis));
  }
  return [depth, inner = extent_product(indices.shape, axis),
          size = element_bytes(context.input(2)), reader = IntegerReader()](OpContext& op) mutable {
    Value& output = op.output(0);
    fill_elements(output, op.input(3).bytes);
    const std::span<const int64_t> hot = reader.read(op.input(0));
    for (size_t i = 0; i < hot.size(); ++i) {
      if (hot[i] < 0 || hot[i] >= depth) continue;
      const size_t element = (i / inner * depth + static_cast<size_t>(hot[i])) * inner + i % inner;
      copy_block(op.input(2).bytes, output.bytes + element * size, size);
    }
  };
}

}  // namespace

Rows index_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Gather, gather},
      {OpCode::GatherNd, gather_nd},
      {OpCode::EmbeddingLookup, embedding_lookup},
      {OpCode::ScatterNd, scatter_nd},
      {OpCode::SparseToDense, sparse_to_dense},
      {OpCode::OneHot, one_hot},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
