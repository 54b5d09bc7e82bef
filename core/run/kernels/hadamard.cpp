#include "core/run/kernels/hadamard.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/base/simd.h"

namespace bitpress::kernels {
namespace {

using simd::F32x4;

/// The butterflies of distance 1 and 2, which stay inside a vector, and the normalization.
void transform_lanes(std::span<float> values, float norm) {
  for (size_t i = 0; i < values.size(); i += 4) {
    F32x4 x = simd::load(&values[i]) * norm;
    x = __builtin_shufflevector(x, x, 1, 0, 3, 2) + x * F32x4{1, -1, 1, -1};
    x = __builtin_shufflevector(x, x, 2, 3, 0, 1) + x * F32x4{1, 1, -1, -1};
    simd::store(&values[i], x);
  }
}

void one_stage(std::span<float> values, size_t distance) {
  for (size_t start = 0; start < values.size(); start += 2 * distance) {
    for (float* at = &values[start]; at < &values[start] + distance; at += 4) {
      const F32x4 a = simd::load(at);
      const F32x4 b = simd::load(at + distance);
      simd::store(at, a + b);
      simd::store(at + distance, a - b);
    }
  }
}

/// The stages of `distance` and twice that, for half the loads and stores.
void two_stages(std::span<float> values, size_t distance) {
  for (size_t start = 0; start < values.size(); start += 4 * distance) {
    for (float* at = &values[start]; at < &values[start] + distance; at += 4) {
      const F32x4 a = simd::load(at);
      const F32x4 b = simd::load(at + distance);
      const F32x4 c = simd::load(at + 2 * distance);
      const F32x4 d = simd::load(at + 3 * distance);
      simd::store(at, (a + b) + (c + d));
      simd::store(at + distance, (a - b) + (c - d));
      simd::store(at + 2 * distance, (a + b) - (c + d));
      simd::store(at + 3 * distance, (a - b) - (c - d));
    }
  }
}

}  // namespace

float hadamard_entry(size_t row, size_t column, size_t size) {
  const auto magnitude = static_cast<float>(1 / std::sqrt(static_cast<double>(size)));
  return std::popcount(row & column) % 2 == 0 ? magnitude : -magnitude;
}

void hadamard_transform_reference(std::span<float> values, size_t size) {
  std::vector<float> input(size);
  for (size_t start = 0; start < values.size(); start += size) {
    std::copy_n(&values[start], size, input.begin());
    for (size_t row = 0; row < size; ++row) {
      double sum = 0;
      for (size_t i = 0; i < size; ++i) sum += input[i] * hadamard_entry(row, i, size);
      values[start + row] = static_cast<float>(sum);
    }
  }
}

void hadamard_transform(std::span<float> values, size_t size) {
  if (size < 4) return hadamard_transform_reference(values, size);
  const float norm = hadamard_entry(0, 0, size);
  const size_t tile_size = std::max<size_t>(size, 2048);  // Stays in the first cache level.
  for (size_t start = 0; start < values.size(); start += tile_size) {
    const auto tile = values.subspan(start, std::min(tile_size, values.size() - start));
    transform_lanes(tile, norm);
    size_t distance = 4;
    for (; distance <= size / 4; distance *= 4) two_stages(tile, distance);
    if (distance < size) one_stage(tile, distance);
  }
}

}  // namespace bitpress::kernels
