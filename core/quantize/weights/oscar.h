#pragma once

// OSCAR multiplies each column of a weight by a factor and divides the matching input by it, so
// that the columns with the largest inputs get more of the codes.

#include <cstddef>
#include <span>
#include <vector>

#include "core/base/data.h"

namespace bitpress {

/// `mu2` relative to its largest entry, with a floor for inputs that were always zero.
std::vector<float> column_masses(std::span<const float> mu2);

/// The factor of each column, or nothing where no scaling beats none. `weight` is float32, in rows
/// as long as `mu2`. `block_size` divides a row; 0 stands for whole rows.
std::vector<float> column_factors(const Data& weight, std::span<const float> mu2,
                                  size_t block_size);

/// `weight` with its columns multiplied, computed when read.
Data scale_columns(const Data& weight, std::vector<float> factors);

}  // namespace bitpress
