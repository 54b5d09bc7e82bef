#pragma once

#include <cstddef>
#include <span>

namespace bitpress::kernels {

/// Multiplies each run of `size` values, in place, by Sylvester's orthonormal Hadamard matrix,
/// which is its own inverse. Precondition: `size` is a power of two that divides the count.
void hadamard_transform(std::span<float> values, size_t size);
void hadamard_transform_reference(std::span<float> values, size_t size);

/// One entry of that matrix.
float hadamard_entry(size_t row, size_t column, size_t size);

}  // namespace bitpress::kernels
