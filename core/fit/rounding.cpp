#include "core/fit/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace bitpress {
namespace {

/// An input that never moved in calibration still counts for this share of an average one.
constexpr float kLeastPowerShare = 0.01F;

}  // namespace

Rounder::Rounder(const Moments& moments, float damping) : powers_(moments.columns(), 1) {
  const double mean = std::accumulate(moments.squares.begin(), moments.squares.end(), 0.0) /
                      static_cast<double>(moments.columns());
  if (!(mean > 0) || std::isinf(mean)) return;
  for (size_t column = 0; column < powers_.size(); ++column) {
    powers_[column] = static_cast<float>(moments.squares[column] / mean) + kLeastPowerShare;
  }
  if (!moments.gram.empty()) solver_.emplace(moments.gram, moments.columns(), damping);
}

std::vector<float> Rounder::residual_powers() const {
  std::vector<float> powers;
  if (!solver_) return powers;
  for (const float pivot : solver_->pivots()) powers.push_back(pivot * pivot);
  return powers;
}

Rounder::Rounded Rounder::round(std::span<const float> matrix,
                                std::span<const std::vector<float>> trials,
                                std::span<const int64_t> zero_points, CodeLimits limits) const {
  Rounded kept{std::vector<int8_t>(matrix.size()), trials.back()};
  if (!solver_) {
    const std::vector<float> zeros(zero_points.begin(), zero_points.end());
    round_to_codes(matrix, matrix.size() / kept.scales.size(), kept.scales.data(),
                   zeros.empty() ? nullptr : zeros.data(), limits, kept.codes.data());
    return kept;
  }
  const size_t rows = matrix.size() / powers_.size();
  const size_t parts = std::min(rows, kept.scales.size());
  std::vector<float> least(parts);
  for (const std::vector<float>& scales : trials) {
    std::vector<float> errors(rows);
    const std::vector<int8_t> codes = solver_->round(
        matrix,
        {scales, zero_points, static_cast<int>(limits.lowest), static_cast<int>(limits.highest)},
        errors);
    for (size_t part = 0; part < parts; ++part) {
      const auto share_of = [&](auto& all) {
        return std::span(all).subspan(part * (all.size() / parts), all.size() / parts);
      };
      const float error = std::ranges::fold_left(share_of(errors), 0.0F, std::plus());
      if (&scales != &trials.front() && !(error < least[part])) continue;
      least[part] = error;
      std::ranges::copy(share_of(codes), share_of(kept.codes).begin());
      std::ranges::copy(share_of(scales), share_of(kept.scales).begin());
    }
  }
  return kept;
}

void Rounder::round(std::span<const float> matrix, const ColumnRounding& rounding) const {
  if (solver_) return solver_->sweep(matrix, rounding);
  for (size_t index = 0; index < matrix.size(); ++index) {
    float value = matrix[index];
    rounding(index % powers_.size(), index / powers_.size(), {&value, 1});
  }
}

std::vector<float> clipped_scales(std::span<const float> matrix, size_t run,
                                  std::span<const float> masses, const ScaleRules& rules) {
  std::vector<float> scales;
  for (size_t first = 0; first < matrix.size(); first += run) {
    const std::span<const float> values = matrix.subspan(first, run);
    const auto own = run < masses.size() ? masses.subspan(first % masses.size(), run) : masses;
    scales.push_back(least_error_scale({values, peak_magnitude(values), own}, rules));
  }
  return scales;
}

}  // namespace bitpress
