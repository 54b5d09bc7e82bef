#pragma once

// Smooth functions and sums of floats, in the form that a kernel path asks for.

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/run/runtime/kernel.h"

namespace bitpress::op_kernels {

/// May work in place. `to` has room for as many values as `from` holds.
using Curve = void (*)(std::span<const float> from, float* to);

template <auto kFunction>
void map_each(std::span<const float> from, float* to) {
  for (size_t i = 0; i < from.size(); ++i) to[i] = kFunction(from[i]);
}

Curve exp_curve(KernelPath path);
Curve logistic_curve(KernelPath path);
Curve tanh_curve(KernelPath path);
Curve gelu_curve(KernelPath path, bool approximate);

float sum_of(std::span<const float> values, KernelPath path);
float dot_product(const float* a, const float* b, size_t count, KernelPath path);

}  // namespace bitpress::op_kernels
