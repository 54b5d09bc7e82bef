#include "core/fit/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/tasks.h"

namespace bitpress {
namespace {

/// An input that never moved in calibration still counts for this share of an average one.
constexpr float kLeastPowerShare = 0.01F;

/// Fewer values are rounded sooner than another thread wakes.
constexpr size_t kLeastTaskValues = 4096;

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
  using CodesAndErrors = std::pair<std::vector<int8_t>, std::vector<float>>;
  const auto round_trial = [&](size_t trial) {
    std::vector<float> errors(rows);
    const GptqGrid grid{trials[trial], zero_points, static_cast<int>(limits.lowest),
                        static_cast<int>(limits.highest)};
    std::vector<int8_t> codes = solver_->round(matrix, grid, errors);
    return CodesAndErrors(std::move(codes), std::move(errors));
  };
  const auto keep_better_parts = [&](size_t trial, const CodesAndErrors& rounded) {
    const auto& [codes, errors] = rounded;
    for (size_t part = 0; part < parts; ++part) {
      const auto share_of = [&](auto& all) {
        return std::span(all).subspan(part * (all.size() / parts), all.size() / parts);
      };
      const float error = std::ranges::fold_left(share_of(errors), 0.0F, std::plus());
      if (trial > 0 && !(error < least[part])) continue;
      least[part] = error;
      std::ranges::copy(share_of(codes), share_of(kept.codes).begin());
      std::ranges::copy(share_of(trials[trial]), share_of(kept.scales).begin());
    }
  };
  run_tasks(trials.size(), round_trial, keep_better_parts,
            {.thread_bytes = uint64_t{2} * matrix.size_bytes(),
             .result_bytes = matrix.size(),
             .is_sequential = matrix.size() < kLeastTaskValues});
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
  std::vector<float> scales(matrix.size() / run);
  for_each_range(scales.size(), 1 + kLeastTaskValues / run, [&](size_t first, size_t end) {
    for (size_t at = first; at < end; ++at) {
      const std::span<const float> values = matrix.subspan(at * run, run);
      const auto own = run < masses.size() ? masses.subspan(at * run % masses.size(), run) : masses;
      scales[at] = least_error_scale({values, peak_magnitude(values), own}, rules);
    }
  });
  return scales;
}

}  // namespace bitpress
