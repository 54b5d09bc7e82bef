#include "core/run/calibrate/range_methods.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace bitpress {
namespace {

constexpr double kDefaultPercentile = 99.99;

/// A bin as the magnitudes on one side of zero.
struct Band {
  double inner;
  double outer;
  double count;
};

/// A histogram split at zero, each side from the outermost band inwards.
struct Sides {
  std::vector<Band> negative;
  std::vector<Band> positive;
  double zeros = 0;
  double others = 0;
};

Sides split_at_zero(const Histogram& histogram, Range extremes) {
  Sides sides;
  for (const Histogram::Bin& bin : histogram.bins()) {
    const auto count = static_cast<double>(bin.count);
    const double low = std::clamp(bin.low(), extremes.min, extremes.max);
    const double high = std::clamp(bin.high(), extremes.min, extremes.max);
    if (bin.key < 0 && low < 0) {
      sides.negative.push_back({-high, -low, count});
    } else if (bin.key > 0 && high > 0) {
      sides.positive.push_back({low, high, count});
    } else {
      sides.zeros += count;
      continue;
    }
    sides.others += count;
  }
  std::ranges::reverse(sides.positive);
  return sides;
}

/// Ranges hold zero anyway, so that end of a one-sided tensor stays as it was.
Range between(double negative_end, double positive_end, Range extremes) {
  return {std::clamp(static_cast<float>(-negative_end), extremes.min, extremes.max),
          std::clamp(static_cast<float>(positive_end), extremes.min, extremes.max)};
}

double end_leaving_out(const std::vector<Band>& side, double count) {
  for (const Band& band : side) {
    count -= band.count;
    if (count < 0) return band.outer;
  }
  return side.empty() ? 0 : side.back().outer;
}

Range percentile_range(const Sides& sides, Range extremes, double percentile) {
  const double tail = (sides.zeros + sides.others) * (100 - percentile) / 100;
  return between(end_leaving_out(sides.negative, tail), end_leaving_out(sides.positive, tail),
                 extremes);
}

/// A place to end one side of the range, and the squared error of clipping there.
struct Cut {
  double end;
  double error;
};

std::vector<Cut> cuts_of(const std::vector<Band>& side) {
  if (side.empty()) return {{0, 0}};
  std::vector<Cut> cuts;
  double count = 0;
  double distance = 0;
  double error = 0;
  double end = side.front().outer;
  const auto move_to = [&](double place) {
    const double step = end - place;
    error += 2 * step * distance + step * step * count;
    distance += step * count;
    end = place;
  };
  for (const Band& band : side) {
    move_to(band.outer);
    cuts.push_back({end, error});
    move_to((band.inner + band.outer) / 2);
    count += band.count;
  }
  return cuts;
}

const Cut& best_cut(const std::vector<Cut>& cuts, double other_end, double rounding_weight) {
  return *std::ranges::min_element(cuts, {}, [&](const Cut& cut) {
    return cut.error + rounding_weight * (cut.end + other_end) * (cut.end + other_end);
  });
}

/// Both sides as magnitudes, for a range that is the same each way.
std::vector<Band> folded(const Sides& sides) {
  std::vector<Band> bands = sides.negative;
  bands.insert(bands.end(), sides.positive.begin(), sides.positive.end());
  std::ranges::stable_sort(bands, std::greater(), &Band::outer);
  return bands;
}

double step_count(int bits) { return std::ldexp(1.0, bits) - 1; }

/// The count in each of `cell_count` equal cells from 0 to `end`, and last the count beyond.
std::vector<double> resampled(const std::vector<Band>& side, double end, int cell_count) {
  std::vector<double> cells(cell_count + 1);
  const double limit = cell_count;
  for (const Band& band : side) {
    const double from = band.inner / end * limit;
    const double to = band.outer / end * limit;
    if (from >= limit || to - from < 1e-9) {
      cells[from > limit ? cell_count : std::min(static_cast<int>(from), cell_count - 1)] +=
          band.count;
      continue;
    }
    for (int cell = static_cast<int>(from); cell <= cell_count && cell < to; ++cell) {
      const double edge = cell == cell_count ? to : std::min(to, cell + 1.0);
      cells[cell] += band.count * (edge - std::max<double>(from, cell)) / (to - from);
    }
  }
  return cells;
}

/// The divergence of a side, clipped at `end`, from what `levels` codes can say of it: each
/// level's count spread evenly over its occupied cells, and nothing of what was clipped.
double divergence(const std::vector<Band>& side, double end, int levels, int cells_a_level) {
  const int cell_count = levels * cells_a_level;
  const std::vector<double> cells = resampled(side, end, cell_count);
  double kept = 0;
  for (int cell = 0; cell < cell_count; ++cell) kept += cells[cell];
  if (kept <= 0) return std::numeric_limits<double>::infinity();
  const double total = kept + cells.back();
  double sum = 0;
  for (int first = 0; first < cell_count; first += cells_a_level) {
    double count = 0;
    int occupied = 0;
    for (int cell = first; cell < first + cells_a_level; ++cell) {
      count += cells[cell];
      occupied += cells[cell] > 0 ? 1 : 0;
    }
    const double quantized = std::max(count / std::max(occupied, 1), 1e-4) / kept;
    for (int cell = first; cell < first + cells_a_level; ++cell) {
      const double real = (cells[cell] + (cell == cell_count - 1 ? cells.back() : 0)) / total;
      if (real > 0) sum += real * std::log(real / quantized);
    }
  }
  return sum;
}

double least_divergent_end(const std::vector<Band>& side, double levels) {
  if (side.empty()) return 0;
  // The finest cell is the same for every candidate, so that their divergences compare. With a
  // code for each such cell, as at 16 bits, clipping gains nothing.
  constexpr int kCells = 4096;
  // Cells spread out to a wild value would be too coarse to show the others.
  double count = 0;
  for (const Band& band : side) count += band.count;
  const double full = std::min(side.front().outer, 8 * end_leaving_out(side, count / 1000));
  const int level_count = static_cast<int>(std::clamp<double>(levels, 1, kCells));
  const int most_cells = kCells / level_count;
  double best_end = full;
  double least = std::numeric_limits<double>::infinity();
  for (int cells = most_cells; cells >= std::max(most_cells / 8, 1); --cells) {
    const double end = full * cells / most_cells;
    const double found = divergence(side, end, level_count, cells);
    if (found < least) {
      least = found;
      best_end = end;
    }
  }
  return best_end;
}

Range least_divergent_range(const Sides& sides, Range extremes, const TensorConfig& config) {
  const double steps = step_count(config.bits);
  if (config.symmetric) {
    const double end = least_divergent_end(folded(sides), steps / 2);
    return between(end, end, extremes);
  }
  const double below = std::max(-extremes.min, 0.0F);
  const double share = below / (below + std::max(extremes.max, 0.0F));
  return between(least_divergent_end(sides.negative, steps * share),
                 least_divergent_end(sides.positive, steps * (1 - share)), extremes);
}

}  // namespace

Range least_error_range(const Histogram& histogram, Range extremes, int bits, bool symmetric,
                        double clipping_weight) {
  if (extremes.empty()) return extremes;
  const Sides sides = split_at_zero(histogram, extremes);
  if (sides.others == 0) return extremes;
  // Rounding errs by step^2 / 12 on average, and not at all on zeros.
  const double steps = step_count(bits);
  const double rounding_weight = sides.others / (12 * steps * steps * clipping_weight);
  if (symmetric) {
    const double end = best_cut(cuts_of(folded(sides)), 0, 4 * rounding_weight).end;
    return between(end, end, extremes);
  }
  // The error is convex in the two ends, so settling each in turn finds its least.
  const std::vector<Cut> negative_cuts = cuts_of(sides.negative);
  const std::vector<Cut> positive_cuts = cuts_of(sides.positive);
  double negative_end = negative_cuts.front().end;
  double positive_end = 0;
  for (int round = 0; round < 4; ++round) {
    positive_end = best_cut(positive_cuts, negative_end, rounding_weight).end;
    negative_end = best_cut(negative_cuts, positive_end, rounding_weight).end;
  }
  return between(negative_end, positive_end, extremes);
}

Range choose_range(const Histogram& histogram, Range extremes, const TensorConfig& config) {
  if (extremes.empty() || config.range_method == RangeMethod::MinMax) return extremes;
  if (config.range_method == RangeMethod::Mse) {
    return least_error_range(histogram, extremes, config.bits, config.symmetric);
  }
  const Sides sides = split_at_zero(histogram, extremes);
  if (sides.others == 0) return extremes;
  if (config.range_method == RangeMethod::Kl) return least_divergent_range(sides, extremes, config);
  const auto given = config.algorithm_params.find("percentile");
  return percentile_range(
      sides, extremes, given == config.algorithm_params.end() ? kDefaultPercentile : given->second);
}

}  // namespace bitpress
