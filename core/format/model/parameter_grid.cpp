#include "core/format/model/parameter_grid.h"

#include <algorithm>

#include "core/base/error.h"

namespace bitpress {

ParameterGrid::ParameterGrid(const Quantization& quantization, const Shape& shape) {
  const auto rank = static_cast<int64_t>(shape.size());
  if (!quantization.blocks) {
    if (quantization.scales.size() > 1) add_axis(shape, quantization.axis, 1);
    return;
  }
  const BlockQuantization& blocks = *quantization.blocks;
  if (!blocks.block_shape.empty()) {
    if (blocks.block_shape.size() != shape.size()) {
      fail(ErrorKind::Malformed, "Blocks of ", shape_text(blocks.block_shape), " do not fit shape ",
           shape_text(shape));
    }
    for (int64_t axis = 0; axis < rank; ++axis) add_axis(shape, axis, blocks.block_shape[axis]);
    return;
  }
  const bool has_blocks = !blocks.axes || blocks.block_size != 0;
  if (blocks.axes && blocks.axes->size() > shape.size()) {
    fail(ErrorKind::Malformed, "There are more quantized axes than shape ", shape_text(shape),
         " has");
  }
  for (int64_t axis = 0; !blocks.axes && axis < rank - 1; ++axis) add_axis(shape, axis, 1);
  for (const int32_t axis : blocks.axes.value_or(Shape())) {
    if (!has_blocks || axis != rank - 1) add_axis(shape, axis, 1);
  }
  if (has_blocks) add_axis(shape, rank - 1, blocks.block_size);
}

void ParameterGrid::add_axis(const Shape& shape, int64_t axis, int64_t block) {
  if (axis < 0 || axis >= static_cast<int64_t>(shape.size())) {
    fail(ErrorKind::Malformed, "Shape ", shape_text(shape), " has no axis ", axis,
         " to quantize along");
  }
  if (block <= 0) fail(ErrorKind::Malformed, "The block size is ", block);
  const auto stride = static_cast<uint64_t>(element_count({shape.begin() + axis + 1, shape.end()}));
  const auto extent = static_cast<uint64_t>(shape[axis]);
  const auto size = static_cast<uint64_t>(block);
  axes_.push_back({stride, extent, size, (extent + size - 1) / size});
  if (__builtin_mul_overflow(count_, axes_.back().block_count, &count_)) {
    fail(ErrorKind::Malformed, "The quantized axes of shape ", shape_text(shape), " repeat");
  }
}

ParameterGrid::Run ParameterGrid::run_at(uint64_t element) const {
  uint64_t parameter = 0;
  uint64_t length = UINT64_MAX;
  for (const auto& [stride, extent, block, block_count] : axes_) {
    const uint64_t index = element / stride % extent;
    const uint64_t block_end = std::min((index / block + 1) * block, extent);
    parameter = parameter * block_count + index / block;
    length = std::min(length, (block_end - index) * stride - element % stride);
  }
  return {static_cast<size_t>(parameter), length};
}

}  // namespace bitpress
