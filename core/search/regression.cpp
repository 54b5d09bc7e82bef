#include "core/search/regression.h"

#include <algorithm>
#include <cmath>

#include "core/base/simd.h"

namespace bitpress {
namespace {

using kernels::Matrix;
using kernels::Update;

/// Rows handled one by one before a matrix product takes over.
constexpr size_t kBlock = 48;

/// A smaller share of the error is as likely to be chance.
constexpr double kLeastGain = 0.01;

void subtract_multiple(float* target, const float* source, float factor, size_t count) {
  size_t index = 0;
  for (; index + 4 <= count; index += 4) {
    simd::store(target + index, simd::load(target + index) - simd::load(source + index) * factor);
  }
  for (; index < count; ++index) target[index] -= source[index] * factor;
}

void divide(float* values, float divisor, size_t count) {
  for (size_t index = 0; index < count; ++index) values[index] /= divisor;
}

/// Leaves U, with U'U = the matrix, in the upper triangle.
bool factor(float* matrix, size_t order) {
  for (size_t first = 0; first < order; first += kBlock) {
    const size_t end = std::min(first + kBlock, order);
    const Matrix above{matrix + first, first, end - first, order};
    const Matrix above_rest{matrix + first, first, order - first, order};
    if (first > 0) {
      gemm(above.transposed(), above_rest, matrix + first * order + first, order, Update::Subtract);
    }
    for (size_t row = first; row < end; ++row) {
      float* const diagonal = matrix + row * order + row;
      for (size_t earlier = first; earlier < row; ++earlier) {
        const float* const source = matrix + earlier * order + row;
        subtract_multiple(diagonal, source, *source, order - row);
      }
      if (!(*diagonal > 0)) return false;
      divide(diagonal, std::sqrt(*diagonal), order - row);
    }
  }
  return true;
}

void substitute(const float* upper, size_t order, float* sides, size_t count) {
  for (size_t first = 0; first < order; first += kBlock) {
    const size_t end = std::min(first + kBlock, order);
    if (first > 0) {
      gemm(Matrix{upper + first, first, end - first, order}.transposed(),
           Matrix::row_major(sides, first, count), sides + first * count, count, Update::Subtract);
    }
    for (size_t row = first; row < end; ++row) {
      for (size_t known = first; known < row; ++known) {
        subtract_multiple(sides + row * count, sides + known * count, upper[known * order + row],
                          count);
      }
      divide(sides + row * count, upper[row * order + row], count);
    }
  }
  for (size_t end = order; end > 0;) {
    const size_t first = end - std::min(end, kBlock);
    if (end < order) {
      gemm(Matrix{upper + first * order + end, end - first, order - end, order},
           Matrix::row_major(sides + end * count, order - end, count), sides + first * count, count,
           Update::Subtract);
    }
    for (size_t row = end; row-- > first;) {
      for (size_t known = row + 1; known < end; ++known) {
        subtract_multiple(sides + row * count, sides + known * count, upper[row * order + known],
                          count);
      }
      divide(sides + row * count, upper[row * order + row], count);
    }
    end = first;
  }
}

struct Step {
  double length = 0;
  double gain = 0;  ///< The share of the squared error that it removes.
};

Step best_step(const Observations& checked, const std::vector<float>& change) {
  const Matrix& errors = checked.errors;
  std::vector<float> predicted(errors.rows * errors.columns);
  gemm(checked.inputs, Matrix::row_major(change.data(), checked.inputs.columns, errors.columns),
       predicted.data(), errors.columns);
  double agreement = 0;
  double power = 0;
  double total = 0;
  for (size_t row = 0; row < errors.rows; ++row) {
    for (size_t column = 0; column < errors.columns; ++column) {
      const double guess = predicted[row * errors.columns + column];
      const double error = errors.at(row, column);
      agreement += guess * error;
      power += guess * guess;
      total += error * error;
    }
  }
  if (!(agreement > 0 && power > 0)) return {};
  const double length = std::min(agreement / power, 1.0);
  return {length, (2 * length * agreement - length * length * power) / total};
}

}  // namespace

float mean_diagonal(std::span<const float> matrix, size_t order) {
  double sum = 0;
  for (size_t row = 0; row < order; ++row) sum += matrix[row * order + row];
  return static_cast<float>(sum / static_cast<double>(order));
}

bool solve_ridge(std::span<const float> matrix, size_t order, float ridge, std::span<float> sides) {
  std::vector<float> upper(matrix.begin(), matrix.end());
  for (size_t row = 0; row < order; ++row) upper[row * order + row] += ridge;
  if (!factor(upper.data(), order)) return false;
  substitute(upper.data(), order, sides.data(), sides.size() / order);
  return true;
}

std::vector<float> cancelling_change(const Observations& fitted, std::span<const float> gram,
                                     const Observations& checked) {
  if (fitted.inputs.rows == 0 || checked.inputs.rows == 0) return {};
  const size_t columns = fitted.inputs.columns;
  std::vector<float> correlation(columns * fitted.errors.columns);
  gemm(fitted.inputs.transposed(), fitted.errors, correlation.data(), fitted.errors.columns);

  std::vector<float> best;
  double best_gain = 0;
  for (const float ridge : {1.0F, 0.05F, 0.002F}) {
    std::vector<float> change = correlation;
    if (!solve_ridge(gram, columns, ridge * mean_diagonal(gram, columns), change)) break;
    const Step step = best_step(checked, change);
    if (step.gain < best_gain) break;
    for (float& value : change) value *= static_cast<float>(step.length);
    best = std::move(change);
    best_gain = step.gain;
  }
  if (best_gain < kLeastGain) best.clear();
  return best;
}

}  // namespace bitpress
