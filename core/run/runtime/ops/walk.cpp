#include "core/run/runtime/ops/walk.h"

#include <algorithm>
#include <cstring>

#include "core/base/simd.h"

namespace bitpress::op_kernels {
namespace {

constexpr size_t kVectorBytes = sizeof(simd::I8x16);
constexpr size_t kLongBlockBytes = 1024;

/// A transposition reads from this many cache lines at a time, until it has used them up.
constexpr ptrdiff_t kTransposedBlocks = 16;

[[gnu::always_inline]] inline void copy_vectors(const uint8_t* from, uint8_t* to, size_t bytes) {
  const size_t last = bytes - kVectorBytes;
  for (size_t at = 0; at < last; at += kVectorBytes)
    simd::store(to + at, simd::load<simd::I8x16>(from + at));
  simd::store(to + last, simd::load<simd::I8x16>(from + last));
}

/// Two moves, which overlap unless there are exactly twice `kPiece` bytes.
template <size_t kPiece>
[[gnu::always_inline]] inline void copy_both_ends(const uint8_t* from, uint8_t* to, size_t bytes) {
  std::memcpy(to, from, kPiece);
  std::memcpy(to + bytes - kPiece, from + bytes - kPiece, kPiece);
}

[[gnu::always_inline]] inline void copy_any(const uint8_t* from, uint8_t* to, size_t bytes) {
  if (bytes >= kLongBlockBytes) {
    std::memcpy(to, from, bytes);
  } else if (bytes >= kVectorBytes) {
    copy_vectors(from, to, bytes);
  } else if (bytes >= 8) {
    copy_both_ends<8>(from, to, bytes);
  } else if (bytes >= 4) {
    copy_both_ends<4>(from, to, bytes);
  } else if (bytes >= 2) {
    copy_both_ends<2>(from, to, bytes);
  } else if (bytes == 1) {
    *to = *from;
  }
}

/// `kBytes` is 0 for a block size that is not a constant.
template <size_t kBytes>
void copy_rows(const Walk& walk, ptrdiff_t count, size_t bytes, const uint8_t* from, uint8_t* to) {
  const Walk::Axis inner = walk.inner;
  walk.for_each_row([=](ptrdiff_t a, ptrdiff_t b) {
    for (ptrdiff_t i = 0; i < count; ++i) {
      if constexpr (kBytes == 0) {
        copy_any(from + a + i * inner.a, to + b + i * inner.b, bytes);
      } else {
        std::memcpy(to + b + i * inner.b, from + a + i * inner.a, kBytes);
      }
    }
  });
}

}  // namespace

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Strides broadcast_strides(const Shape& shape, size_t rank) {
  Strides strides = row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

Walk::Walk(const Shape& extents, const Strides& a, const Strides& b, KernelPath path) {
  if (std::ranges::find(extents, 0) != extents.end()) {
    inner.extent = 0;
    return;
  }
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    Axis next{extents[axis], static_cast<ptrdiff_t>(a[axis]), static_cast<ptrdiff_t>(b[axis])};
    if (path == KernelPath::Fast && !outer.empty() && outer.back().a == a[axis] * next.extent &&
        outer.back().b == b[axis] * next.extent) {
      next.extent *= outer.back().extent;
      outer.pop_back();
    }
    outer.push_back(next);
  }
  if (outer.empty()) return;
  inner = outer.back();
  outer.pop_back();
}

Walk broadcast_walk(const Shape& shape, const Shape& a, const Shape& b, KernelPath path) {
  return {shape, broadcast_strides(a, shape.size()), broadcast_strides(b, shape.size()), path};
}

BoxCopy::BoxCopy(const Shape& extents, const Placement& from, const Placement& to,
                 size_t element_size, KernelPath path)
    : walk_(extents, from.strides, to.strides, path),
      block_bytes_(element_size),
      blocks_a_pass_(walk_.inner.extent) {
  if (walk_.inner.extent == 0) return;
  const auto size = static_cast<ptrdiff_t>(element_size);
  from_offset_ = static_cast<ptrdiff_t>(from.offset * size);
  to_offset_ = static_cast<ptrdiff_t>(to.offset * size);
  std::vector<Walk::Axis>& axes = walk_.outer;
  axes.insert(axes.begin(), Walk::Axis{});
  axes.push_back(walk_.inner);
  for (Walk::Axis& axis : axes) axis = {axis.extent, axis.a * size, axis.b * size};
  bool is_transposed = false;
  if (path == KernelPath::Fast) {
    const auto straight = std::ranges::find(axes, size, &Walk::Axis::a);
    if (axes.back().a == size && axes.back().b == size) {
      block_bytes_ *= axes.back().extent;
      axes.pop_back();
    } else if (straight < axes.end() - 1) {
      std::rotate(straight, straight + 1, axes.end() - 1);
      is_transposed = true;
    }
  }
  walk_.inner = axes.back();
  axes.pop_back();
  blocks_a_pass_ = is_transposed ? kTransposedBlocks : walk_.inner.extent;
}

void BoxCopy::operator()(const uint8_t* from, uint8_t* to) const {
  auto* copy = copy_rows<0>;
  if (block_bytes_ == 1) copy = copy_rows<1>;
  if (block_bytes_ == 2) copy = copy_rows<2>;
  if (block_bytes_ == 4) copy = copy_rows<4>;
  const Walk::Axis inner = walk_.inner;
  for (ptrdiff_t first = 0; first < inner.extent;) {
    const ptrdiff_t count = std::min(blocks_a_pass_, inner.extent - first);
    copy(walk_, count, block_bytes_, from + from_offset_ + first * inner.a,
         to + to_offset_ + first * inner.b);
    first += count;
  }
}

void copy_block(const uint8_t* from, uint8_t* to, size_t bytes) { copy_any(from, to, bytes); }

}  // namespace bitpress::op_kernels
