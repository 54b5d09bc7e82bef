#pragma once

#include <cstddef>

#include "core/base/simd.h"

namespace bitpress {

/// Halving stops here, where a matrix product no longer beats adding rows one by one.
inline constexpr size_t kLeafRows = 8;

/// A smaller matrix is factored sooner than another thread wakes.
inline constexpr size_t kLeastSpreadOrder = 128;

inline void add_scaled(float* into, const float* from, float factor, size_t count) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    simd::store(into + i, simd::load(into + i) + simd::load(from + i) * factor);
  }
  for (; i < count; ++i) into[i] += from[i] * factor;
}

/// Turns the upper triangle of a symmetric matrix A into U, with U'U = A. False if A is not
/// positive definite.
bool factor_cholesky(float* matrix, size_t order);

/// Solves U'U x = sides in place, for row-major sides of `count` columns.
void solve_factored(const float* upper, size_t order, float* sides, size_t count);

}  // namespace bitpress
