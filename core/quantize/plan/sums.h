#pragma once

// Integer kernels add in 32 bits and wrap around without a word. These bounds hold for any input.

#include <vector>

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// Half of an int32, which leaves the other half for the sum of products.
inline constexpr float kLargestBiasCode = 0x1p30F;

/// Of a layer or a matrix product.
struct SumShape {
  int64_t channels = 1;
  int64_t terms = 0;  ///< Products in each sum.
};

SumShape sum_shape(const Planning& planning, OpRef ref);

/// The least that each of an op's weight scales may be; zeros where no sum can overflow.
std::vector<float> floors_for_sums(const Planning& planning, OpRef ref, size_t scale_count);

/// Whether the sums that a dynamic CONV_2D takes of its constant filters would wrap.
bool overflows_row_sums(const Planning& planning, OpRef ref);

/// What this static layer's accumulator has room for.
float largest_bias_code(const Planning& planning, OpRef ref);

/// Whether a sum can lie so far beyond the output's range that it wraps before it is clamped.
bool outgrows_codes(Planning& planning, OpRef ref, const Encoding& input, float weight_scale,
                    float output_scale);

/// Whether a layer without a bias needs one of zeros: only beside an int64 bias do all the 16x8
/// kernels add in 64 bits.
bool needs_wide_bias(const Planning& planning, OpRef ref);

}  // namespace bitpress
