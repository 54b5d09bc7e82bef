#pragma once

// GPTQ (Frantar et al., 2022): round one column of a matrix at a time, and move each rounding
// error onto the columns still to come, in the way that least disturbs the layer's output.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace bitpress {

/// The codes that a matrix's values may take.
struct GptqGrid {
  /// Row-major, each serving an equal run of values: one, one a row, or one a block of a row.
  std::span<const float> scales;
  std::span<const int64_t> zero_points;  ///< As many as `scales`, or empty for all zero.
  int lowest_code = -127;
  int highest_code = 127;
};

/// Replaces `values`, which are one column's from `first_row` down, with their rounded forms.
using ColumnRounding =
    std::function<void(size_t column, size_t first_row, std::span<float> values)>;

/// Factors a Hessian once, then rounds any number of matrices against it.
class GptqSolver {
 public:
  /// Rows are independent, and are worked on this many at a time.
  static constexpr size_t kPanelRows = 256;

  /// `hessian` is any positive multiple of X'X, [columns, columns], for inputs X with one column
  /// a matrix column. `damping` is the share of its mean diagonal that is added to the diagonal.
  GptqSolver(std::span<const float> hessian, size_t columns, float damping = 0.01F);

  /// `matrix` is [rows, columns], row-major. Gives one code a value, unpacked, in the same order.
  /// Each row's squared output error, up to a common factor, is added to `row_errors` if given.
  std::vector<int8_t> round(std::span<const float> matrix, const GptqGrid& grid,
                            std::span<float> row_errors = {}) const;

  /// The same with any rounding. Each value passes through `rounding` once, in no promised order.
  void sweep(std::span<const float> matrix, const ColumnRounding& rounding) const;

  /// By column: what its rounding error costs, once the other columns have made up for it.
  std::span<const float> pivots() const { return pivots_; }

 private:
  size_t columns_ = 0;
  std::vector<float> pivots_;
  std::vector<uint32_t> order_;  ///< The columns, from the last to be rounded to the first.
  std::vector<float>
      feedback_;  ///< The Hessian's upper Cholesky factor, rows scaled to start at 1.
};

}  // namespace bitpress
