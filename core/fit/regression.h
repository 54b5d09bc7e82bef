#pragma once

// A layer whose inputs are already quantized is given slightly wrong ones. Part of the error that
// this causes in its outputs is a linear function of those inputs, which new weights can cancel.

#include <utility>
#include <vector>

#include "core/run/statistics/moments.h"

namespace bitpress {

/// Ridge regression on `fitted`. `checked`, from other samples, chooses the ridge and how far to
/// go.
class Regression {
 public:
  /// Both have Gram and cross moments, and must outlive it.
  Regression(const Moments& fitted, const Moments& checked) : fitted_(fitted), checked_(checked) {}

  /// How many ridges it may try. None without samples on both sides.
  size_t ridge_count() const;

  /// The Cholesky factor under that ridge. Empty where it leaves the Gram matrix indefinite.
  std::vector<float> factor_for(size_t ridge) const;

  /// Spares it factoring the next ridge itself.
  void add_factor(std::vector<float> factor) { factors_.push_back(std::move(factor)); }

  /// The change to the weights of `count` outputs from `first`, as [columns, count]. Empty where no
  /// change helps on the checked samples.
  std::vector<float> cancelling_change(size_t first, size_t count);

 private:
  const std::vector<float>& factor(size_t ridge);

  const Moments& fitted_;
  const Moments& checked_;
  std::vector<std::vector<float>> factors_;  ///< For the ridges tried so far.
};

}  // namespace bitpress
