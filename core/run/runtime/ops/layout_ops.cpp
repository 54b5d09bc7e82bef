// Ops that reorder or repeat a tensor's elements.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

/// Fills the output, in order, from a box that holds every element of the input.
Run rearrange(OpContext& context, const Shape& extents, const Placement& from) {
  const BoxCopy copy(extents, from, whole(extents), element_bytes(context.input(0)),
                     context.path());
  return [copy](OpContext& op) {
    Value& output = op.output(0);
    copy(op.input(0).bytes, output.bytes);
    if (output.elements > 0) output.range = op.input(0).range;
  };
}

/// Sees the input as having `shape`, and takes its axes in `order`.
Run permute(OpContext& context, const Shape& shape, const std::vector<int>& order) {
  const Strides strides = row_major_strides(shape);
  Shape extents;
  Placement from;
  for (const int axis : order) {
    extents.push_back(shape[axis]);
    from.strides.push_back(strides[axis]);
  }
  return rearrange(context, extents, from);
}

Run transpose(OpContext& context) {
  const Value& input = context.input(0);
  require_shape(context.input(1), {input.rank()});
  std::vector<int> order;
  Shape shape;
  for (const int64_t listed : integers_at(context, 1)) {
    const int axis = checked_axis(listed, input.rank());
    require(std::ranges::find(order, axis) == order.end(), "it lists axis ", axis, " twice");
    order.push_back(axis);
    shape.push_back(input.shape[axis]);
  }
  resize_like(context, input, shape);
  return permute(context, input.shape, order);
}

int32_t block_size_of(OpContext& context) {
  require_rank(context.input(0), 4);
  const int64_t block = context.options().integer("block_size");
  require(block > 0 && block <= INT16_MAX, "its block size is ", block);
  return static_cast<int32_t>(block);
}

Run depth_to_space(OpContext& context) {
  const int32_t block = block_size_of(context);
  const Shape& in = context.input(0).shape;
  require(in[3] % (block * block) == 0, "shape ", in, " does not divide into blocks of ", block);
  const int32_t depth = in[3] / (block * block);
  resize_like(context, context.input(0),
              {in[0], checked_extent(int64_t{in[1]} * block),
               checked_extent(int64_t{in[2]} * block), depth});
  return permute(context, {in[0], in[1], in[2], block, block, depth}, {0, 1, 3, 2, 4, 5});
}

Run space_to_depth(OpContext& context) {
  const int32_t block = block_size_of(context);
  const Shape& in = context.input(0).shape;
  require(in[1] % block == 0 && in[2] % block == 0, "shape ", in,
          " does not divide into blocks of ", block);
  resize_like(
      context, context.input(0),
      {in[0], in[1] / block, in[2] / block, checked_extent(int64_t{in[3]} * block * block)});
  return permute(context, {in[0], in[1] / block, block, in[2] / block, block, in[3]},
                 {0, 1, 3, 2, 4, 5});
}

Run tile(OpContext& context) {
  const Value& input = context.input(0);
  const Shape repeats = shape_at(context, 1);
  require(repeats.size() == input.rank(), "repeats ", repeats, " do not suit shape ", input.shape);
  const Strides strides = row_major_strides(input.shape);
  Shape shape;
  Shape extents;
  Placement from;
  for (int axis = 0; axis < input.rank(); ++axis) {
    shape.push_back(checked_extent(int64_t{repeats[axis]} * input.shape[axis]));
    extents.insert(extents.end(), {shape.back() == 0 ? 0 : repeats[axis],
                                   shape.back() == 0 ? 0 : input.shape[axis]});
    from.strides.insert(from.strides.end(), {0, strides[axis]});
  }
  resize_like(context, input, shape);
  return rearrange(context, extents, from);
}

Run broadcast_to(OpContext& context) {
  const Value& input = context.input(0);
  const Shape shape = shape_at(context, 1);
  require(broadcast_shape(input.shape, shape) == shape, "shape ", input.shape,
          " does not broadcast to ", shape);
  resize_like(context, input, shape);
  return rearrange(context, shape, {broadcast_strides(input.shape, shape.size())});
}

Run reverse(OpContext& context) {
  const Value& input = context.input(0);
  Placement from = whole(input.shape);
  for (const int64_t listed : integers_at(context, 1)) {
    const int axis = checked_axis(listed, input.rank());
    require(from.strides[axis] >= 0, "it lists axis ", axis, " twice");
    from.offset += (input.shape[axis] - 1) * from.strides[axis];
    from.strides[axis] *= -1;
  }
  resize_like(context, input, input.shape);
  return rearrange(context, input.shape, from);
}

Run reverse_sequence(OpContext& context) {
  const Value& input = context.input(0);
  const int time = checked_axis(context.options().integer("seq_dim"), input.rank());
  const int batch = checked_axis(context.options().integer("batch_dim"), input.rank());
  require(time != batch, "its sequence and batch axes are both ", time);
  require_shape(context.input(1), {input.shape[batch]});
  resize_like(context, input, input.shape);
  std::vector<BoxCopy> reversals;
  Placement to = whole(input.shape);
  Shape extents = input.shape;
  extents[batch] = 1;
  for (const int64_t length : integers_at(context, 1)) {
    extents[time] = static_cast<int32_t>(checked_index(length, int64_t{input.shape[time]} + 1));
    Placement from{to.strides, to.offset + (length - 1) * to.strides[time]};
    from.strides[time] *= -1;
    reversals.emplace_back(extents, from, to, element_bytes(input), context.path());
    to.offset += to.strides[batch];
  }
  return [reversals](OpContext& op) {
    std::memcpy(op.output(0).bytes, op.input(0).bytes, op.input(0).size_bytes);
    for (const BoxCopy& copy : reversals) copy(op.input(0).bytes, op.output(0).bytes);
  };
}

/// The blocks and margins of SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, by spatial axis.
struct Blocking {
  explicit Blocking(OpContext& context) : blocks(shape_at(context, 1)) {
    require_rank(context.input(0), 3, 4);
    const int axes = context.input(0).rank() - 2;
    require(blocks.size() == axes && element_count(blocks) > 0, "blocks ", blocks,
            " do not suit shape ", context.input(0).shape);
    require_shape(context.input(2), {axes, 2});
    margins = shape_at(context, 2);
    count = checked_extent(element_count(blocks));
  }

  int64_t both_margins(size_t axis) const {
    return int64_t{margins[2 * axis]} + margins[2 * axis + 1];
  }

  /// One copy for each place within a block, which is one group of batches.
  std::vector<BoxCopy> copies(OpContext& context, const Shape& space, const Shape& batched,
                              bool to_batch) const {
    std::vector<BoxCopy> all;
    if (element_count(space) == 0 || element_count(batched) == 0) return all;
    for (int32_t group = 0; group < count; ++group) {
      Shape extents = space;
      Placement in_space = whole(space);
      Placement in_batch = whole(batched);
      in_batch.offset = int64_t{group} * space[0] * in_batch.strides[0];
      int32_t rest = group;
      for (size_t axis = blocks.size(); axis > 0; --axis) {
        const int64_t block = blocks[axis - 1];
        const int64_t shift = margins[2 * (axis - 1)] - rest % block;
        rest /= blocks[axis - 1];
        const int64_t first = (shift + block - 1) / block;
        extents[axis] = static_cast<int32_t>((shift + space[axis] + block - 1) / block - first);
        in_batch.offset += first * in_batch.strides[axis];
        in_space.offset += (first * block - shift) * in_space.strides[axis];
        in_space.strides[axis] *= block;
      }
      all.emplace_back(extents, to_batch ? in_space : in_batch, to_batch ? in_batch : in_space,
                       element_bytes(context.input(0)), context.path());
    }
    return all;
  }

  Shape blocks;
  Shape margins;
  int32_t count = 0;
};

Run space_to_batch(OpContext& context) {
  const Value& input = context.input(0);
  const Blocking blocking(context);
  Shape shape = input.shape;
  shape[0] = checked_extent(int64_t{shape[0]} * blocking.count);
  for (size_t axis = 0; axis < blocking.blocks.size(); ++axis) {
    const int64_t padded = shape[axis + 1] + blocking.both_margins(axis);
    require(padded % blocking.blocks[axis] == 0, "a padded axis of ", padded,
            " does not divide into blocks of ", blocking.blocks[axis]);
    shape[axis + 1] = checked_extent(padded / blocking.blocks[axis]);
  }
  const Value& output = resize_like(context, input, shape);
  const std::array<int64_t, 2> zero = {is_quantized(output) ? affine_of(output).zero_point : 0, 0};
  return [zero, copies = blocking.copies(context, input.shape, shape, true)](OpContext& op) {
    fill_elements(op.output(0), zero.data());
    for (const BoxCopy& copy : copies) copy(op.input(0).bytes, op.output(0).bytes);
  };
}

Run batch_to_space(OpContext& context) {
  const Value& input = context.input(0);
  const Blocking blocking(context);
  Shape shape = input.shape;
  require(shape[0] % blocking.count == 0, "a batch of ", shape[0], " does not divide into blocks ",
          blocking.blocks);
  shape[0] /= blocking.count;
  for (size_t axis = 0; axis < blocking.blocks.size(); ++axis) {
    shape[axis + 1] = checked_extent(int64_t{shape[axis + 1]} * blocking.blocks[axis] -
                                     blocking.both_margins(axis));
  }
  resize_like(context, input, shape);
  return [copies = blocking.copies(context, shape, input.shape, false)](OpContext& op) {
    for (const BoxCopy& copy : copies) copy(op.input(0).bytes, op.output(0).bytes);
  };
}

/// For each output position, the input position nearest to it, by LiteRT's float32 arithmetic.
std::vector<size_t> nearest_positions(int32_t from, int32_t to, const Options& options) {
  const bool aligns_corners = options.flag("align_corners");
  const float offset = options.flag("half_pixel_centers") ? 0.5F : 0.0F;
  const int32_t ends = aligns_corners && to > 1 ? 1 : 0;
  const float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
  std::vector<size_t> positions;
  for (int32_t i = 0; i < to; ++i) {
    const float exact = (static_cast<float>(i) + offset) * scale;
    positions.push_back(
        std::min(saturating_cast<int32_t>(aligns_corners ? std::round(exact) : exact), from - 1));
  }
  return positions;
}

Run resize_nearest_neighbor(OpContext& context) {
  const Value& input = context.input(0);
  require_rank(input, 4);
  const Shape size = shape_at(context, 1);
  require(size.size() == 2 && input.shape[1] > 0 && input.shape[2] > 0, "shape ", input.shape,
          " cannot be resized to ", size);
  resize_like(context, input, {input.shape[0], size[0], size[1], input.shape[3]});
  return [rows = nearest_positions(input.shape[1], size[0], context.options()),
          columns = nearest_positions(input.shape[2], size[1], context.options()),
          pixel_bytes = input.shape[3] * element_bytes(input)](OpContext& op) {
    const Value& image = op.input(0);
    const size_t row_bytes = image.shape[2] * pixel_bytes;
    uint8_t* to = op.output(0).bytes;
    for (size_t batch = 0; batch < image.shape[0]; ++batch) {
      for (const size_t row : rows) {
        const uint8_t* from = image.bytes + (batch * image.shape[1] + row) * row_bytes;
        for (const size_t column : columns) {
          copy_block(from + column * pixel_bytes, to, pixel_bytes);
          to += pixel_bytes;
        }
      }
    }
  };
}

}  // namespace

Rows layout_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Transpose, transpose},
      {OpCode::DepthToSpace, depth_to_space},
      {OpCode::SpaceToDepth, space_to_depth},
      {OpCode::Tile, tile},
      {OpCode::BroadcastTo, broadcast_to},
      {OpCode::ReverseV2, reverse},
      {OpCode::ReverseSequence, reverse_sequence},
      {OpCode::SpaceToBatchNd, space_to_batch},
      {OpCode::BatchToSpaceNd, batch_to_space},
      {OpCode::ResizeNearestNeighbor, resize_nearest_neighbor},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
