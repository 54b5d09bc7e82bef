#include "core/kernels/extremes.h"

#include "core/base/simd.h"

namespace bitpress::kernels {

Range extremes_reference(std::span<const float> values) {
  Range range;
  for (const float value : values) range.include({value, value});
  return range;
}

Range extremes(std::span<const float> values) {
  const size_t whole = values.size() - values.size() % 4;
  Range range = extremes_reference(values.subspan(whole));
  simd::F32x4 low = simd::splat(range.min);
  simd::F32x4 high = simd::splat(range.max);
  for (size_t i = 0; i < whole; i += 4) {
    low = simd::min(low, simd::load(&values[i]));
    high = simd::max(high, simd::load(&values[i]));
  }
  for (int lane = 0; lane < 4; ++lane) range.include({low[lane], high[lane]});
  return range;
}

}  // namespace bitpress::kernels
