#include "core/quantize/weights/oscar.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/quantize/weights/groups.h"
#include "core/quantize/weights/rounding.h"

namespace bitpress {
namespace {

constexpr double kTiny = 1e-12;
constexpr int kRefinements = 3;

template <class Visit>
void for_each_row(const Data& weight, size_t columns, const Visit& visit) {
  for_each_piece(weight, static_cast<int64_t>(columns), [&](int64_t, std::span<float> piece) {
    for (size_t at = 0; at < piece.size(); at += columns) visit(piece.subspan(at, columns));
  });
}

/// Scales to a geometric mean of 1, within bounds that keep the inputs far from overflow.
std::vector<float> normalized(const std::vector<double>& factors) {
  double log_sum = 0;
  for (const double factor : factors) log_sum += std::log(factor);
  const double mean = std::exp(log_sum / static_cast<double>(factors.size()));
  std::vector<float> result;
  for (const double factor : factors) {
    result.push_back(static_cast<float>(std::clamp(factor / mean, 1e-4, 1e4)));
  }
  return result;
}

/// The factors that balance each column's input against the weight energy that it carries.
std::vector<float> balanced(std::span<const float> masses, std::vector<double> energies) {
  for (size_t j = 0; j < masses.size(); ++j) energies[j] = std::pow(masses[j] / energies[j], 0.25);
  return normalized(energies);
}

struct Trial {
  /// The output noise that min/max would leave, up to a constant: each block's squared peak times
  /// the mass of its scaled inputs.
  double loss = 0;
  std::vector<double> peak_energy;  ///< For each column, its squares that were a block's peak.
};

Trial try_factors(const Data& weight, std::span<const float> masses, std::span<const float> factors,
                  size_t block_size) {
  const size_t columns = masses.size();
  std::vector<double> block_masses(columns / block_size);
  for (size_t j = 0; j < columns; ++j) {
    block_masses[j / block_size] += masses[j] / (double{factors[j]} * factors[j]);
  }
  Trial trial{0, std::vector<double>(columns)};
  std::vector<float> scaled(columns);
  for_each_row(weight, columns, [&](std::span<const float> row) {
    for (size_t j = 0; j < columns; ++j) scaled[j] = std::abs(row[j]) * factors[j];
    for (size_t start = 0; start < columns; start += block_size) {
      const auto block = std::span<const float>(scaled).subspan(start, block_size);
      const float peak = peak_magnitude(block);
      const size_t at = start + (std::find(block.begin(), block.end() - 1, peak) - block.begin());
      trial.loss += double{peak} * peak * block_masses[start / block_size];
      trial.peak_energy[at] += double{row[at]} * row[at];
    }
  });
  return trial;
}

}  // namespace

std::vector<float> column_masses(std::span<const float> mu2) {
  const double largest = std::max<double>(peak_magnitude(mu2), kTiny);
  std::vector<float> masses;
  for (const float value : mu2) {
    masses.push_back(static_cast<float>(std::max<double>(value, largest * 1e-8 + kTiny) / largest));
  }
  return masses;
}

std::vector<float> column_factors(const Data& weight, std::span<const float> mu2,
                                  size_t block_size) {
  const size_t columns = mu2.size();
  if (block_size == 0) block_size = columns;
  const std::vector<float> masses = column_masses(mu2);
  std::vector<double> energies(columns, kTiny);
  for_each_row(weight, columns, [&](std::span<const float> row) {
    for (size_t j = 0; j < columns; ++j) energies[j] += double{row[j]} * row[j];
  });

  std::vector<float> best;
  double best_loss = try_factors(weight, masses, std::vector<float>(columns, 1), block_size).loss;
  std::vector<float> factors = balanced(masses, energies);
  for (int round = 0; round <= kRefinements; ++round) {
    Trial trial = try_factors(weight, masses, factors, block_size);
    if (trial.loss < best_loss) {
      best_loss = trial.loss;
      best = factors;
    }
    // Only peaks set scales, so move halfway toward the balance of those.
    for (size_t j = 0; j < columns; ++j) {
      trial.peak_energy[j] = std::max(trial.peak_energy[j], energies[j] / 4);
    }
    const std::vector<float> aim = balanced(masses, trial.peak_energy);
    std::vector<double> halfway(columns);
    for (size_t j = 0; j < columns; ++j) halfway[j] = std::sqrt(double{factors[j]} * aim[j]);
    factors = normalized(halfway);
  }
  return best;
}

Data scale_columns(const Data& weight, std::vector<float> factors) {
  const size_t row_bytes = factors.size() * sizeof(float);
  auto compute = [weight, factors = std::move(factors)](uint64_t offset, MutableByteView into) {
    weight.read(offset, into);
    for (auto rows = as_floats(into); !rows.empty(); rows = rows.subspan(factors.size())) {
      for (size_t j = 0; j < factors.size(); ++j) rows[j] *= factors[j];
    }
  };
  return computed_data(weight.size(), row_bytes, kPieceElements * sizeof(float),
                       std::move(compute));
}

}  // namespace bitpress
