#pragma once

// A layer whose inputs are already quantized is given slightly wrong ones. Part of the error that
// this causes in its outputs is a linear function of those inputs, which new weights can cancel.

#include <span>
#include <vector>

#include "core/kernels/gemm.h"

namespace bitpress {

/// Rows of inputs, and the errors to cancel on them.
struct Observations {
  kernels::Matrix inputs;  ///< [rows, columns]
  kernels::Matrix errors;  ///< [rows, outputs]
};

/// The change to the weights, as [columns, outputs], by ridge regression on `fitted`, whose inputs
/// have the Gram matrix `gram`. `checked` chooses the ridge and how far to go. Empty where no
/// change helps there.
std::vector<float> cancelling_change(const Observations& fitted, std::span<const float> gram,
                                     const Observations& checked);

/// Solves (matrix + ridge I) x = sides in place, for a symmetric matrix of order `order` and
/// row-major sides. False when that sum is not positive definite.
bool solve_ridge(std::span<const float> matrix, size_t order, float ridge, std::span<float> sides);

float mean_diagonal(std::span<const float> matrix, size_t order);

}  // namespace bitpress
