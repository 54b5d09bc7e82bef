#pragma once

// Loops over two arrays at once, each with its own strides. Copies, broadcasts and reductions are
// all such loops.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/limits.h"
#include "core/run/runtime/kernel.h"

namespace bitpress::op_kernels {

/// In elements. 64 bits, so that a model's steps can be multiplied in before they are known to fit.
using Strides = std::vector<int64_t>;

Strides row_major_strides(const Shape& shape);

/// The strides of an array of `shape` when it is broadcast to `rank` axes: 0 where it repeats.
Strides broadcast_strides(const Shape& shape, size_t rank);

struct Walk {
  /// TILE splits every axis in two, and a copy adds one.
  static constexpr size_t kMostAxes = 2 * limits::kRank + 1;

  struct Axis {
    ptrdiff_t extent = 1;
    ptrdiff_t a = 0;
    ptrdiff_t b = 0;
  };

  Walk() = default;

  /// On the fast path, neighbouring axes that both arrays run straight through become one.
  Walk(const Shape& extents, const Strides& a, const Strides& b, KernelPath path);

  /// Calls `visit(offset_a, offset_b)` for the start of each run along `inner`, in row-major order.
  template <class Visit>
  void for_each_row(Visit visit) const {
    if (inner.extent == 0) return;
    std::array<ptrdiff_t, kMostAxes> position{};
    ptrdiff_t a = 0;
    ptrdiff_t b = 0;
    while (true) {
      visit(a, b);
      size_t axis = outer.size();
      while (true) {
        if (axis-- == 0) return;
        const Axis& step = outer[axis];
        if (++position[axis] < step.extent) {
          a += step.a;
          b += step.b;
          break;
        }
        position[axis] = 0;
        a -= step.a * (step.extent - 1);
        b -= step.b * (step.extent - 1);
      }
    }
  }

  std::vector<Axis> outer;
  Axis inner;
};

/// Walks the inputs `a` and `b` of an elementwise op whose output has `shape`.
Walk broadcast_walk(const Shape& shape, const Shape& a, const Shape& b, KernelPath path);

/// A box within an array: its first element, and the step along each of the box's axes.
struct Placement {
  Strides strides;
  int64_t offset = 0;
};

inline Placement whole(const Shape& shape) { return {row_major_strides(shape)}; }

/// Copies a box of elements. Precondition: unless it is empty, it lies within both arrays.
class BoxCopy {
 public:
  BoxCopy(const Shape& extents, const Placement& from, const Placement& to, size_t element_size,
          KernelPath path);

  void operator()(const uint8_t* from, uint8_t* to) const;

 private:
  Walk walk_;  ///< In bytes.
  size_t block_bytes_;
  ptrdiff_t from_offset_ = 0;
  ptrdiff_t to_offset_ = 0;
  ptrdiff_t blocks_a_pass_;
};

/// memcpy, without its call for the short blocks that rows and pixels are.
void copy_block(const uint8_t* from, uint8_t* to, size_t bytes);

}  // namespace bitpress::op_kernels
