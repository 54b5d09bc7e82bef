#include "core/format/model/sparse.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

/// One step of the traversal. Moving along it moves `stride` elements in the dense tensor.
struct Level {
  const Sparsity::Dimension* dimension = nullptr;
  int64_t extent = 0;
  int64_t stride = 0;
};

void require(bool condition, std::string_view what) {
  if (!condition) fail(ErrorKind::Malformed, "Its sparsity has ", what);
}

/// The axes of the shape are followed by those within a block; `traversal_order` permutes them all.
std::vector<Level> levels_of(const Sparsity& sparsity, const Shape& shape) {
  const size_t rank = shape.size();
  const size_t count = rank + sparsity.block_map.size();
  require(count <= 2 * rank && sparsity.dimensions.size() == count,
          "the wrong number of dimensions");
  std::vector<int32_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(axes, sparsity.traversal_order), "a broken traversal order");

  std::vector<Level> by_axis(count);
  for (size_t i = 0; i < count; ++i)
    by_axis[sparsity.traversal_order[i]].dimension = &sparsity.dimensions[i];
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= shape[axis]) {
    by_axis[axis].extent = shape[axis];
    by_axis[axis].stride = stride;
  }
  for (size_t block = 0; block < sparsity.block_map.size(); ++block) {
    require(static_cast<size_t>(sparsity.block_map[block]) < rank, "a block along no axis");
    Level& outer = by_axis[sparsity.block_map[block]];
    Level& inner = by_axis[rank + block];
    inner.extent = inner.dimension->dense_size;
    require(inner.extent > 0 && inner.extent <= outer.extent && outer.extent % inner.extent == 0,
            "blocks that do not divide the shape");
    inner.stride = outer.stride;
    outer.extent /= inner.extent;
    outer.stride *= inner.extent;
  }
  std::vector<Level> levels;
  for (const int32_t axis : sparsity.traversal_order) levels.push_back(by_axis[axis]);
  return levels;
}

/// How many entries a level has, when the one above it has `parents`.
int64_t entry_count(const Level& level, int64_t parents) {
  const Sparsity::Dimension& dimension = *level.dimension;
  if (!dimension.compressed) {
    require(dimension.dense_size == level.extent, "a dense size that differs from the shape");
    require(level.extent == 0 || parents <= limits::kTensorElements / level.extent,
            "too many values");
    return parents * level.extent;
  }
  require(dimension.segments && dimension.indices, "a compressed axis without indices");
  const std::vector<int32_t>& segments = dimension.segments->values;
  const std::vector<int32_t>& indices = dimension.indices->values;
  require(static_cast<int64_t>(segments.size()) > parents && segments[0] >= 0 &&
              std::ranges::is_sorted(segments) &&
              static_cast<size_t>(segments.back()) <= indices.size(),
          "broken segments");
  require(std::ranges::all_of(indices,
                              [&](int32_t index) { return index >= 0 && index < level.extent; }),
          "an index outside the shape");
  return segments[parents];
}

struct Scatter {
  std::vector<Level> levels;
  size_t element_bytes;
  const uint8_t* stored;
  uint8_t* dense;

  void visit(size_t depth, int64_t entry, int64_t position) const {
    if (depth == levels.size()) {
      std::memcpy(dense + position * element_bytes, stored + entry * element_bytes, element_bytes);
      return;
    }
    const auto& [dimension, extent, stride] = levels[depth];
    if (!dimension->compressed) {
      for (int64_t i = 0; i < extent; ++i)
        visit(depth + 1, entry * extent + i, position + i * stride);
      return;
    }
    const std::vector<int32_t>& segments = dimension->segments->values;
    for (int32_t i = segments[entry]; i < segments[entry + 1]; ++i) {
      visit(depth + 1, i, position + dimension->indices->values[i] * stride);
    }
  }
};

}  // namespace

int64_t stored_element_count(const Sparsity& sparsity, const Shape& shape) {
  int64_t count = 1;
  for (const Level& level : levels_of(sparsity, shape)) count = entry_count(level, count);
  return count;
}

Memory densify(const Tensor& tensor, ByteView stored) {
  if (type_row(tensor.type).bits < 8) {
    fail(ErrorKind::Unsupported, "Sparse ", name_of(tensor.type), " tensors cannot be decoded");
  }
  Memory dense(storage_bytes(tensor.type, element_count(tensor.shape)));
  if (stored.size() <
      storage_bytes(tensor.type, stored_element_count(*tensor.sparsity, tensor.shape))) {
    fail(ErrorKind::Malformed, "Sparse tensor ", quoted_name(tensor.name), " has too few bytes");
  }
  if (dense.size() == 0) return dense;
  std::memset(dense.data(), 0, dense.size());
  const auto element_bytes = static_cast<size_t>(storage_bytes(tensor.type, 1));
  Scatter{levels_of(*tensor.sparsity, tensor.shape), element_bytes, stored.data(), dense.data()}
      .visit(0, 0, 0);
  return dense;
}

}  // namespace bitpress
