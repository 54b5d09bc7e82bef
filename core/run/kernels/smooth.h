#pragma once

// The smooth functions that networks spend time in. Each is within a few units of the last place of
// its reference form, which calls the C library. All may work in place.

#include <cstdint>
#include <span>

namespace bitpress::kernels {

enum class Smooth : uint8_t { Exp, Logistic, Tanh, Gelu, ApproximateGelu };

void map_smooth(Smooth function, std::span<const float> from, float* to);
void map_smooth_reference(Smooth function, std::span<const float> from, float* to);

/// Writes e^((x - largest) * beta) for each x, and gives their sum.
float sum_exponentials(std::span<const float> from, float largest, float beta, float* to);
float sum_exponentials_reference(std::span<const float> from, float largest, float beta, float* to);

}  // namespace bitpress::kernels
