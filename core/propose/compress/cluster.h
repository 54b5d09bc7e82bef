#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace bitpress {

struct WeightedValue {
  double value = 0;
  double weight = 1;  ///< Positive.
};

/// At most `count` ascending values that minimize the weighted squared distance from each of
/// `values` to its nearest. With `whole_numbers` they are the best whole numbers. Exact up to 4,096
/// distinct values; more are first pooled into that many equal steps.
std::vector<double> optimal_centers(std::vector<WeightedValue> values, size_t count,
                                    bool whole_numbers);

/// The position of the center nearest to `value`. Precondition: `centers` ascends and is not empty.
size_t nearest_center(std::span<const double> centers, double value);

}  // namespace bitpress
