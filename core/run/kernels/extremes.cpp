#include "core/run/kernels/extremes.h"

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {

Range extremes_reference(std::span<const float> values) {
  Range range;
  for (const float value : values) range.include({value, value});
  return range;
}

Range extremes(std::span<const float> values) {
  // Several chains at once, since each step waits for the one before.
  constexpr size_t kChains = 4;
  const size_t whole = values.size() - values.size() % (4 * kChains);
  Range range = extremes_reference(values.subspan(whole));
  std::array<F32x4, kChains> lows;
  std::array<F32x4, kChains> highs;
  lows.fill(simd::splat(range.min));
  highs.fill(simd::splat(range.max));
  for (size_t i = 0; i < whole; i += 4 * kChains) {
    BITPRESS_UNROLL for (size_t chain = 0; chain < kChains; ++chain) {
      const F32x4 four = simd::load(&values[i + 4 * chain]);
      lows[chain] = simd::min(lows[chain], four);
      highs[chain] = simd::max(highs[chain], four);
    }
  }
  const F32x4 low = simd::min(simd::min(lows[0], lows[1]), simd::min(lows[2], lows[3]));
  const F32x4 high = simd::max(simd::max(highs[0], highs[1]), simd::max(highs[2], highs[3]));
  for (int lane = 0; lane < 4; ++lane) range.include({low[lane], high[lane]});
  return range;
}

}  // namespace bitpress::kernels
