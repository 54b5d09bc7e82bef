#include "core/search/rounding.h"

#include <algorithm>
#include <cmath>

#include "core/base/simd.h"
#include "core/kernels/gemm.h"
#include "core/search/regression.h"

namespace bitpress {
namespace {

/// Small enough to stand for a row of zeros, and large enough for every runtime.
constexpr float kLeastScale = 1e-11F;

float weighted_error(std::span<const float> row, const float* powers, float scale, float lowest,
                     float highest) {
  const float inverse = 1 / scale;
  simd::F32x4 sums{};
  size_t index = 0;
  for (; index + 4 <= row.size(); index += 4) {
    const simd::F32x4 value = simd::load(&row[index]);
    const simd::F32x4 code =
        simd::min(simd::max(simd::round_ties_to_even(value * inverse), simd::splat(lowest)),
                  simd::splat(highest));
    const simd::F32x4 error = code * scale - value;
    sums += error * error * simd::load(powers + index);
  }
  float sum = sums[0] + sums[1] + sums[2] + sums[3];
  for (; index < row.size(); ++index) {
    const float code = std::clamp(std::rint(row[index] * inverse), lowest, highest);
    const float error = code * scale - row[index];
    sum += error * error * powers[index];
  }
  return sum;
}

float clipped_scale(std::span<const float> run, std::span<const float> powers, float lowest,
                    float highest) {
  const auto [least, most] = std::ranges::minmax(run);
  const float full = std::max({least / lowest, most / highest, kLeastScale});
  float best = full;
  float best_error = INFINITY;
  float scale = full;
  while (scale >= full / 64 && scale >= kLeastScale) {
    float error = 0;
    for (size_t first = 0; first < run.size(); first += powers.size()) {
      error +=
          weighted_error(run.subspan(first, powers.size()), powers.data(), scale, lowest, highest);
    }
    if (error < best_error) {
      best_error = error;
      best = scale;
    }
    // From here on clipping outweighs rounding, and only grows.
    if (error > 3 * best_error) break;
    scale *= 0.96F;
  }
  return best;
}

std::vector<int8_t> nearest_codes(std::span<const float> matrix, const GptqGrid& grid) {
  const size_t run_length = matrix.size() / grid.scales.size();
  std::vector<int8_t> codes(matrix.size());
  for (size_t index = 0; index < matrix.size(); ++index) {
    const size_t run = index / run_length;
    const float zero_point =
        grid.zero_points.empty() ? 0 : static_cast<float>(grid.zero_points[run]);
    const float code = std::rint(matrix[index] / grid.scales[run]) + zero_point;
    codes[index] =
        static_cast<int8_t>(std::clamp<float>(code, grid.lowest_code, grid.highest_code));
  }
  return codes;
}

/// e'(G + damping)e for each row's error e.
std::vector<float> output_errors(std::span<const float> matrix, std::span<const int8_t> codes,
                                 std::span<const float> scales, const InputMoments& moments) {
  const size_t columns = moments.powers.size();
  const size_t rows = scales.size();
  std::vector<float> errors(matrix.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t index = row * columns; index < (row + 1) * columns; ++index) {
      errors[index] = static_cast<float>(codes[index]) * scales[row] - matrix[index];
    }
  }
  std::vector<float> weighted(matrix.size());
  kernels::gemm(kernels::Matrix::row_major(errors.data(), rows, columns),
                kernels::Matrix::row_major(moments.gram.data(), columns, columns), weighted.data(),
                columns);
  const float damping = moments.damping * mean_diagonal(moments.gram, columns);
  std::vector<float> totals(rows);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t index = row * columns; index < (row + 1) * columns; ++index) {
      totals[row] += errors[index] * (weighted[index] + damping * errors[index]);
    }
  }
  return totals;
}

}  // namespace

std::vector<float> clipped_scales(std::span<const float> matrix, size_t run_length,
                                  std::span<const float> powers, int lowest_code,
                                  int highest_code) {
  std::vector<float> scales;
  for (size_t first = 0; first < matrix.size(); first += run_length) {
    scales.push_back(clipped_scale(matrix.subspan(first, run_length), powers,
                                   static_cast<float>(lowest_code),
                                   static_cast<float>(highest_code)));
  }
  return scales;
}

std::vector<int8_t> round_matrix(std::span<const float> matrix, const InputMoments& moments,
                                 const GptqGrid& grid) {
  if (moments.gram.empty()) return nearest_codes(matrix, grid);
  return GptqSolver(moments.gram, moments.powers.size(), moments.damping).round(matrix, grid);
}

std::vector<int8_t> round_with_best_factors(std::span<const float> matrix,
                                            const InputMoments& moments, std::span<float> scales,
                                            std::span<const float> factors, int lowest_code,
                                            int highest_code) {
  // The trials are stacked as rows of one matrix, which the solver takes in one sweep.
  std::vector<float> stacked;
  std::vector<float> tried;
  for (const float factor : factors) {
    stacked.insert(stacked.end(), matrix.begin(), matrix.end());
    for (const float scale : scales) tried.push_back(scale * factor);
  }
  const std::vector<int8_t> all =
      round_matrix(stacked, moments, {tried, {}, lowest_code, highest_code});
  const std::vector<float> errors = output_errors(stacked, all, tried, moments);

  const size_t columns = moments.powers.size();
  std::vector<int8_t> codes(matrix.size());
  for (size_t row = 0; row < scales.size(); ++row) {
    size_t best = row;
    for (size_t trial = row; trial < tried.size(); trial += scales.size()) {
      if (errors[trial] < errors[best]) best = trial;
    }
    scales[row] = tried[best];
    std::copy_n(all.data() + best * columns, columns, codes.data() + row * columns);
  }
  return codes;
}

}  // namespace bitpress
