#include "core/fit/regression.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/tasks.h"
#include "core/fit/cholesky.h"
#include "core/run/kernels/gemm.h"

namespace bitpress {
namespace {

/// As shares of the Gram matrix's mean diagonal.
constexpr float kRidges[] = {1, 0.05F, 0.002F};
/// A smaller share of the error is as likely to be chance.
constexpr double kLeastGain = 0.01;

struct Step {
  double length = 0;
  double gain = 0;  ///< The share of the squared error that it removes.
};

std::vector<float> cross_of(const Moments& moments, size_t first, size_t count) {
  std::vector<float> part(moments.columns() * count);
  for (size_t column = 0; column < moments.columns(); ++column) {
    std::copy_n(&moments.cross[column * moments.error_squares.size() + first], count,
                &part[column * count]);
  }
  return part;
}

Step best_step(const Moments& checked, size_t first, size_t count,
               const std::vector<float>& change) {
  const size_t columns = checked.columns();
  std::vector<float> weighted(change.size());
  kernels::gemm(kernels::Matrix::row_major(checked.gram.data(), columns, columns),
                kernels::Matrix::row_major(change.data(), columns, count), weighted.data(), count);
  const std::vector<float> cross = cross_of(checked, first, count);
  double agreement = 0;
  double power = 0;
  for (size_t index = 0; index < change.size(); ++index) {
    agreement += double{change[index]} * cross[index];
    power += double{change[index]} * weighted[index];
  }
  if (!(agreement > 0 && power > 0)) return {};
  const auto squares = std::span(checked.error_squares).subspan(first, count);
  const double total = std::accumulate(squares.begin(), squares.end(), 0.0);
  const double length = std::min(agreement / power, 1.0);
  return {length, (2 * length * agreement - length * length * power) / total};
}

std::vector<float> factor_under(const Moments& fitted, float ridge) {
  const size_t order = fitted.columns();
  const double trace = std::accumulate(fitted.squares.begin(), fitted.squares.end(), 0.0);
  const float added = ridge * static_cast<float>(trace / static_cast<double>(order));
  std::vector<float> upper = fitted.gram;
  for (size_t row = 0; row < order; ++row) upper[row * order + row] += added;
  if (!factor_cholesky(upper.data(), order)) upper.clear();
  return upper;
}

}  // namespace

Regression::Regression(const Moments& fitted, const Moments& checked)
    : fitted_(fitted),
      checked_(checked),
      factors_(fitted.rows == 0 || checked.rows == 0 ? 0 : std::size(kRidges)) {
  for_each_task(factors_.size(),
                [&](size_t ridge) { factors_[ridge] = factor_under(fitted, kRidges[ridge]); },
                {.is_sequential = fitted.columns() < kLeastSpreadOrder});
}

std::vector<float> Regression::cancelling_change(size_t first, size_t count) const {
  std::vector<float> best;
  double best_gain = 0;
  for (const std::vector<float>& factor : factors_) {
    if (factor.empty()) break;
    std::vector<float> change = cross_of(fitted_, first, count);
    solve_factored(factor.data(), fitted_.columns(), change.data(), count);
    const Step step = best_step(checked_, first, count, change);
    if (step.gain < best_gain) break;
    for (float& value : change) value *= static_cast<float>(step.length);
    best = std::move(change);
    best_gain = step.gain;
  }
  if (best_gain < kLeastGain) best.clear();
  return best;
}

}  // namespace bitpress
