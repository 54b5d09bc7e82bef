#pragma once

// The loops that every weight passes through. They use no relaxed SIMD, so that a file's bytes do
// not depend on the engine that wrote it. Each has a plain twin that defines its result.

#include <cstdint>
#include <span>

#include "core/format/model/tensor_type.h"

namespace bitpress {

struct CodeLimits {
  float lowest = 0;
  float highest = 0;
};

/// Symmetric types of 8 bits and more give up their lowest code, as the kernels expect.
CodeLimits code_limits(TensorType type, bool symmetric);

/// The largest magnitude; NaN if any value is.
float peak_magnitude(std::span<const float> values);
float peak_magnitude_reference(std::span<const float> values);

/// The peak of each run of `run` values, which must divide their count.
void run_peaks(std::span<const float> values, size_t run, float* peaks);

/// clamp(value / scale + zero_point), rounded to nearest with ties to even. NaN takes the lowest.
int32_t nearest_code(float value, float scale, float zero_point, CodeLimits limits);

/// `nearest_code` of each value, in 8 bits. Each scale serves a run of `run` values in turn.
/// `zero_points` matches `scales`, or is null for all zero.
void round_to_codes(std::span<const float> values, size_t run, const float* scales,
                    const float* zero_points, CodeLimits limits, int8_t* codes);

/// Packs codes of 2, 4 or 8 bits in place, the first in the lowest bits. Gives the packed part.
std::span<uint8_t> pack_in_place(std::span<uint8_t> codes, int bits);

/// The twin is float_to_float16, except that finite values saturate and never become infinite.
void narrow_to_float16(std::span<const float> values, uint16_t* halves);

}  // namespace bitpress
