#include "core/run/runtime/ops/curves.h"

#include "core/base/simd.h"
#include "core/run/kernels/smooth.h"

namespace bitpress::op_kernels {
namespace {

using kernels::Smooth;
using simd::F32x4;
using simd::splat;

constexpr size_t kLanes = 4;

template <Smooth kFunction>
Curve choose(KernelPath path) {
  if (path == KernelPath::Fast)
    return [](std::span<const float> from, float* to) { kernels::map_smooth(kFunction, from, to); };
  return [](std::span<const float> from, float* to) {
    kernels::map_smooth_reference(kFunction, from, to);
  };
}

template <class FourTerms, class Term>
float add_up(size_t count, KernelPath path, FourTerms four_terms, Term term) {
  size_t i = 0;
  F32x4 even = splat(0);
  F32x4 odd = splat(0);
  for (; path == KernelPath::Fast && i + 2 * kLanes <= count; i += 2 * kLanes) {
    even += four_terms(i);
    odd += four_terms(i + kLanes);
  }
  const F32x4 lanes = even + odd;
  float sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  for (; i < count; ++i) sum += term(i);
  return sum;
}

}  // namespace

Curve exp_curve(KernelPath path) { return choose<Smooth::Exp>(path); }
Curve logistic_curve(KernelPath path) { return choose<Smooth::Logistic>(path); }
Curve tanh_curve(KernelPath path) { return choose<Smooth::Tanh>(path); }

Curve gelu_curve(KernelPath path, bool approximate) {
  return approximate ? choose<Smooth::ApproximateGelu>(path) : choose<Smooth::Gelu>(path);
}

float sum_of(std::span<const float> values, KernelPath path) {
  return add_up(
      values.size(), path, [&](size_t i) { return simd::load(&values[i]); },
      [&](size_t i) { return values[i]; });
}

float dot_product(const float* a, const float* b, size_t count, KernelPath path) {
  return add_up(
      count, path, [=](size_t i) { return simd::load(a + i) * simd::load(b + i); },
      [=](size_t i) { return a[i] * b[i]; });
}

}  // namespace bitpress::op_kernels
