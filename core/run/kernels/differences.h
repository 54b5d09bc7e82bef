#pragma once

// Sums over two arrays of one length, for comparing models. They use no fused multiply-add, so both
// builds give the same.

#include <span>

namespace bitpress::kernels {

struct SquareSums {
  double a = 0;
  double b = 0;
  double difference = 0;
};

SquareSums sum_squares(std::span<const float> a, std::span<const float> b);
SquareSums sum_squares_reference(std::span<const float> a, std::span<const float> b);

/// The sum of p * ln(p / q) over positive p, with 1e-9 added to both sides of the ratio and a
/// negative q taken as 0. Precondition: all are finite.
double sum_divergence(std::span<const float> p, std::span<const float> q);
double sum_divergence_reference(std::span<const float> p, std::span<const float> q);

}  // namespace bitpress::kernels
