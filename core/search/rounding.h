#pragma once

// Turning the rows of a weight matrix into codes, given what the layer's inputs are like.

#include <span>
#include <vector>

#include "core/weights/gptq.h"

namespace bitpress {

/// What is known of the inputs that a matrix multiplies.
struct InputMoments {
  std::vector<float> powers;  ///< By column: the mean square that matters.
  std::vector<float> gram;    ///< Empty to round each value to its nearest code.
  float damping = 0.01F;
};

/// For each run of `run_length` values, the symmetric scale that minimizes the error weighted by
/// `powers`. That clips the few large weights, and ignores those on inputs that never move.
std::vector<float> clipped_scales(std::span<const float> matrix, size_t run_length,
                                  std::span<const float> powers, int lowest_code, int highest_code);

std::vector<int8_t> round_matrix(std::span<const float> matrix, const InputMoments& moments,
                                 const GptqGrid& grid);

/// Rounds each row with every one of `factors` on its scale, and keeps the factor under which the
/// layer errs least. `scales` has one a row, and is updated. Needs the Gram matrix.
std::vector<int8_t> round_with_best_factors(std::span<const float> matrix,
                                            const InputMoments& moments, std::span<float> scales,
                                            std::span<const float> factors, int lowest_code,
                                            int highest_code);

}  // namespace bitpress
