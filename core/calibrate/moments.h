#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/statistics/statistics.h"

namespace bitpress {

/// Sums the second moments of a FULLY_CONNECTED op's input, for GPTQ and OSCAR.
class Moments {
 public:
  explicit Moments(size_t columns) : columns_(columns) {}

  void want_hessian();
  void want_mean_squares() { squares_.resize(columns_); }

  /// Values that are not whole rows are passed over: the op itself will refuse them.
  void add(std::span<const float> values);

  void write_to(TensorStatistics& statistics) const;

 private:
  size_t columns_;
  int64_t samples_ = 0;
  int64_t rows_ = 0;
  std::vector<float> gram_;
  std::vector<double> squares_;
};

}  // namespace bitpress
