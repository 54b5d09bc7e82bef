#pragma once

// A layer whose inputs are already quantized is given slightly wrong ones. Part of the error that
// this causes in its outputs is a linear function of those inputs, which new weights can cancel.

#include <vector>

#include "core/run/statistics/moments.h"

namespace bitpress {

/// Ridge regression on `fitted`. `checked`, from other samples, chooses the ridge and how far to
/// go.
class Regression {
 public:
  /// Both have Gram and cross moments, and must outlive it.
  Regression(const Moments& fitted, const Moments& checked);

  /// The change to the weights of `count` outputs from `first`, as [columns, count]. Empty where no
  /// change helps on the checked samples.
  std::vector<float> cancelling_change(size_t first, size_t count) const;

 private:
  const Moments& fitted_;
  const Moments& checked_;
  /// The Cholesky factor under each ridge; none without samples on both sides. One is empty where
  /// its ridge leaves the Gram matrix indefinite.
  std::vector<std::vector<float>> factors_;
};

}  // namespace bitpress
