#include "core/fit/cholesky.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/run/kernels/gemm.h"

namespace bitpress {
namespace {

/// Rows of the factor that are brought up to date by one product with all the rows above.
constexpr size_t kBandRows = 128;
/// Rows that are solved one by one before a matrix product takes over.
constexpr size_t kSolvedRows = 16;

void divide(float* values, float divisor, size_t count) {
  for (size_t index = 0; index < count; ++index) values[index] /= divisor;
}

/// Turns the upper triangle of a symmetric matrix into its Cholesky factor.
struct Cholesky {
  float* matrix;
  size_t order;

  float* at(size_t row, size_t column) const { return matrix + row * order + column; }

  /// Takes the finished rows [from, begin) out of the rows [begin, end).
  void eliminate(size_t from, size_t begin, size_t end) const {
    const kernels::Matrix left{at(from, begin), begin - from, end - begin, order};
    const kernels::Matrix right{at(from, begin), begin - from, order - begin, order};
    kernels::gemm(left.transposed(), right, at(begin, begin), order, kernels::Update::Subtract);
  }

  bool finish_rows(size_t begin, size_t end) const {
    if (end - begin > kLeafRows) {
      const size_t middle = std::midpoint(begin, end);
      if (!finish_rows(begin, middle)) return false;
      eliminate(begin, middle, end);
      return finish_rows(middle, end);
    }
    for (size_t row = begin; row < end; ++row) {
      for (size_t above = begin; above < row; ++above) {
        add_scaled(at(row, row), at(above, row), -*at(above, row), order - row);
      }
      if (!(*at(row, row) > 0)) return false;
      const float inverse_root = 1 / std::sqrt(*at(row, row));
      for (size_t column = row; column < order; ++column) *at(row, column) *= inverse_root;
    }
    return true;
  }

  /// False if the matrix is not positive definite.
  bool run() const {
    for (size_t begin = 0; begin < order; begin += kBandRows) {
      const size_t end = std::min(order, begin + kBandRows);
      if (begin > 0) eliminate(0, begin, end);
      if (!finish_rows(begin, end)) return false;
    }
    return true;
  }
};

}  // namespace

bool factor_cholesky(float* matrix, size_t order) { return Cholesky{matrix, order}.run(); }

void solve_factored(const float* upper, size_t order, float* sides, size_t count) {
  for (size_t first = 0; first < order; first += kSolvedRows) {
    const size_t end = std::min(first + kSolvedRows, order);
    if (first > 0) {
      gemm(kernels::Matrix{upper + first, first, end - first, order}.transposed(),
           kernels::Matrix::row_major(sides, first, count), sides + first * count, count,
           kernels::Update::Subtract);
    }
    for (size_t row = first; row < end; ++row) {
      for (size_t known = first; known < row; ++known) {
        add_scaled(sides + row * count, sides + known * count, -upper[known * order + row], count);
      }
      divide(sides + row * count, upper[row * order + row], count);
    }
  }
  for (size_t end = order; end > 0;) {
    const size_t first = end - std::min(end, kSolvedRows);
    if (end < order) {
      gemm(kernels::Matrix{upper + first * order + end, end - first, order - end, order},
           kernels::Matrix::row_major(sides + end * count, order - end, count),
           sides + first * count, count, kernels::Update::Subtract);
    }
    for (size_t row = end; row-- > first;) {
      for (size_t known = row + 1; known < end; ++known) {
        add_scaled(sides + row * count, sides + known * count, -upper[row * order + known], count);
      }
      divide(sides + row * count, upper[row * order + row], count);
    }
    end = first;
  }
}

}  // namespace bitpress
