#pragma once

// The logistic curve and tanh in 16-bit fixed point, as LiteRT's integer LSTM computes them. Their
// errors of a few units feed back through the state, so an exact curve would drift from LiteRT's.

#include <cstdint>

namespace bitpress::op_kernels {

/// Both give 15 fractional bits. This one takes 3 integer bits.
int16_t fixed_point_logistic(int16_t x);

/// Precondition: 0 <= integer_bits <= 6.
int16_t fixed_point_tanh(int16_t x, int integer_bits);

}  // namespace bitpress::op_kernels
