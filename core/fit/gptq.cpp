// With H = R'R for an upper triangular R, the output error of weight errors E is |E R'|^2, and
// column k of E R' involves only the columns of E from k on. So going from the last column to the
// first, each is rounded toward the target that cancels what the later ones left behind:
//   target[k] = weight[k] + sum over j > k of E[j] * R[k][j] / R[k][k].
// This equals GPTQ's updates and needs no inverse. The columns with the largest inputs go first.

#include "core/fit/gptq.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/error.h"
#include "core/fit/cholesky.h"
#include "core/quantize/weights/rounding.h"
#include "core/run/kernels/gemm.h"

namespace bitpress {
namespace {

/// Some rows of the matrix, transposed so that each column is contiguous.
struct Panel {
  std::span<const uint32_t> order;
  const float* feedback;
  const ColumnRounding& rounding;
  size_t first_row = 0;
  size_t rows = 0;
  std::vector<float> targets;
  std::vector<float> errors;  ///< A column holds its weights until it is rounded.

  void load(std::span<const float> matrix) {
    const size_t columns = order.size();
    targets.resize(columns * rows);
    for (size_t band = 0; band < rows; band += 16) {
      for (size_t k = 0; k < columns; ++k) {
        for (size_t row = band; row < std::min(rows, band + 16); ++row) {
          targets[k * rows + row] = matrix[(first_row + row) * columns + order[k]];
        }
      }
    }
    errors = targets;
  }

  /// Precondition: the errors of the columns from `end` on have reached these columns' targets.
  void round(size_t begin, size_t end) {
    const size_t columns = order.size();
    if (end - begin > kLeafRows) {
      const size_t middle = std::midpoint(begin, end);
      round(middle, end);
      kernels::gemm({feedback + begin * columns + middle, middle - begin, end - middle, columns},
                    kernels::Matrix::row_major(&errors[middle * rows], end - middle, rows),
                    &targets[begin * rows], rows, kernels::Update::Add);
      return round(begin, middle);
    }
    for (size_t k = end; k-- > begin;) {
      float* target = &targets[k * rows];
      for (size_t j = k + 1; j < end; ++j) {
        add_scaled(target, &errors[j * rows], feedback[k * columns + j], rows);
      }
      rounding(order[k], first_row, {target, rows});
      add_scaled(&errors[k * rows], target, -1, rows);
    }
  }
};

}  // namespace

GptqSolver::GptqSolver(std::span<const float> hessian, size_t columns, float damping)
    : columns_(columns), pivots_(columns), order_(columns), feedback_(hessian.size()) {
  if (!std::isfinite(peak_magnitude(hessian))) {
    fail(ErrorKind::BadData, "A Hessian holds NaN or infinity, so GPTQ cannot use it");
  }
  const auto diagonal = [&](size_t column) { return hessian[column * (columns + 1)]; };
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, diagonal);
  double trace = 0;
  for (size_t column = 0; column < columns; ++column) trace += diagonal(column);
  const double inverse_mean = trace > 0 ? static_cast<double>(columns) / trace : 0;

  // Rounding can leave a nearly singular Hessian indefinite, which more damping cures.
  for (damping = std::max(damping, 1e-6F);; damping *= 10) {
    if (damping > 100) fail(ErrorKind::BadData, "A Hessian is not positive, as X'X always is");
    for (size_t row = 0; row < columns; ++row) {
      const float* source = &hessian[order_[row] * columns];
      float* into = &feedback_[row * columns];
      for (size_t k = row; k < columns; ++k) {
        into[k] = static_cast<float>(source[order_[k]] * inverse_mean);
      }
      into[row] += damping;
    }
    if (factor_cholesky(feedback_.data(), columns)) break;
  }
  for (size_t row = 0; row < columns; ++row) {
    float* factor = &feedback_[row * columns];
    pivots_[order_[row]] = factor[row];
    const float inverse = 1 / factor[row];
    for (size_t k = row; k < columns; ++k) factor[k] *= inverse;
  }
}

void GptqSolver::sweep(std::span<const float> matrix, const ColumnRounding& rounding) const {
  if (matrix.empty()) return;
  const size_t rows = matrix.size() / columns_;
  Panel panel{order_, feedback_.data(), rounding};
  for (; panel.first_row < rows; panel.first_row += kPanelRows) {
    panel.rows = std::min(kPanelRows, rows - panel.first_row);
    panel.load(matrix);
    panel.round(0, columns_);
  }
}

std::vector<int8_t> GptqSolver::round(std::span<const float> matrix, const GptqGrid& grid,
                                      std::span<float> row_errors) const {
  std::vector<int8_t> codes(matrix.size());
  const size_t run = matrix.size() / grid.scales.size();
  const size_t groups_per_row = columns_ / run;
  const CodeLimits limits{static_cast<float>(grid.lowest_code),
                          static_cast<float>(grid.highest_code)};
  float scales[kPanelRows];
  float zero_points[kPanelRows];
  int8_t column_codes[kPanelRows];
  sweep(matrix, [&](size_t column, size_t first_row, std::span<float> values) {
    const size_t first = first_row * columns_ + column;
    for (size_t i = 0, group = first / run; i < values.size(); ++i, group += groups_per_row) {
      scales[i] = grid.scales[group];
      zero_points[i] = grid.zero_points.empty() ? 0 : static_cast<float>(grid.zero_points[group]);
    }
    round_to_codes(values, 1, scales, zero_points, limits, column_codes);
    for (size_t i = 0; i < values.size(); ++i) {
      codes[first + i * columns_] = column_codes[i];
      const float rounded = scales[i] * (static_cast<float>(column_codes[i]) - zero_points[i]);
      const float error = (std::exchange(values[i], rounded) - rounded) * pivots_[column];
      if (!row_errors.empty()) row_errors[first_row + i] += error * error;
    }
  });
  return codes;
}

}  // namespace bitpress
