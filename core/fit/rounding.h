#pragma once

// Rounding the rows of a weight matrix, given what the layer's inputs are like.

#include <optional>
#include <span>
#include <vector>

#include "core/fit/gptq.h"
#include "core/quantize/weights/scales.h"
#include "core/run/statistics/moments.h"

namespace bitpress {

/// GPTQ's own choice, as a share of the Gram matrix's mean diagonal.
inline constexpr float kUsualDamping = 0.01F;

/// Runs GPTQ where the moments have a Gram matrix, and rounds to nearest otherwise.
class Rounder {
 public:
  Rounder(const Moments& moments, float damping);

  bool compensates() const { return solver_.has_value(); }

  /// By column: its mean square over that of all, and a little more.
  std::span<const float> powers() const { return powers_; }

  /// By column: what an error costs that is left after compensation. Precondition: `compensates()`.
  std::vector<float> residual_powers() const;

  struct Rounded {
    std::vector<int8_t> codes;
    std::vector<float> scales;
  };

  /// Rounds `matrix` under each set of scales in `trials`, which are laid out as in a GptqGrid.
  /// Each row keeps the trial under which its output errs least; rows that share a scale choose
  /// together. Without compensation, the last trial is taken.
  Rounded round(std::span<const float> matrix, std::span<const std::vector<float>> trials,
                std::span<const int64_t> zero_points, CodeLimits limits) const;

  /// Passes each value through any `rounding`, such as to the entries of a table.
  void round(std::span<const float> matrix, const ColumnRounding& rounding) const;

 private:
  std::vector<float> powers_;
  std::optional<GptqSolver> solver_;
};

/// For each run of `run` values, the symmetric scale with the least squared error. `masses` weigh
/// the columns, or are empty.
std::vector<float> clipped_scales(std::span<const float> matrix, size_t run,
                                  std::span<const float> masses, const ScaleRules& rules);

}  // namespace bitpress
