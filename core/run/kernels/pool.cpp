#include "core/run/kernels/pool.h"

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

/// The part of one window that lies inside the input. Positions count elements.
struct Patch {
  size_t first;
  size_t lines;
  size_t pixels;
  size_t line_step;
  size_t channels;

  size_t count() const { return lines * pixels; }

  /// Calls `visit(index of the pixel's channel 0)`.
  template <class Visit>
  [[gnu::always_inline]] void for_each_pixel(Visit visit) const {
    BITPRESS_PLAIN_LOOP for (size_t y = 0; y < lines; ++y) {
      BITPRESS_PLAIN_LOOP for (size_t x = 0; x < pixels; ++x)
          visit(first + y * line_step + x * channels);
    }
  }
};

std::array<size_t, 2> inside(const Axis& axis, int32_t output) {
  const int64_t first = std::max<int64_t>(axis.position(output, 0), 0);
  const int64_t end = std::min<int64_t>(axis.position(output, axis.taps), axis.input);
  return {static_cast<size_t>(first), static_cast<size_t>(end - first)};
}

/// Calls `visit(patch, index in the output of its channel 0)`.
template <class Visit>
void for_each_patch(const Pool& pool, Visit visit) {
  const size_t line_step = pool.x.input * pool.channels;
  size_t written = 0;
  for (size_t batch = 0; batch < pool.batches; ++batch) {
    for (int32_t y = 0; y < pool.y.output; ++y) {
      const auto [top, lines] = inside(pool.y, y);
      for (int32_t x = 0; x < pool.x.output; ++x, written += pool.channels) {
        const auto [left, pixels] = inside(pool.x, x);
        visit(Patch{(batch * pool.y.input + top) * line_step + left * pool.channels, lines, pixels,
                    line_step, pool.channels},
              written);
      }
    }
  }
}

/// Precondition: at least 4 * kVectors channels. The last vectors overlap those before.
template <PoolKind kKind, size_t kVectors>
[[gnu::noinline]] void pool_float_patch(const Patch patch, const float* input, FloatFinish& finish,
                                        float* output) {
  for (size_t next = 0; next < patch.channels; next += 4 * kVectors) {
    const size_t channel = std::min(next, patch.channels - 4 * kVectors);
    std::array<F32x4, kVectors> results;
    BITPRESS_UNROLL for (F32x4& result : results) result =
        simd::splat(kKind == PoolKind::Max ? std::numeric_limits<float>::lowest() : 0);
    patch.for_each_pixel([&] [[gnu::always_inline]] (size_t pixel) {
      BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        const F32x4 value = simd::load(input + pixel + channel + 4 * i);
        results[i] = kKind == PoolKind::Max
                         ? simd::max(results[i], value)
                         : results[i] + (kKind == PoolKind::L2 ? value * value : value);
      }
    });
    BITPRESS_UNROLL for (F32x4& result : results) {
      if constexpr (kKind != PoolKind::Max) result /= static_cast<float>(patch.count());
      if constexpr (kKind == PoolKind::L2) result = __builtin_elementwise_sqrt(result);
    }
    finish.apply(results);
    BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i)
        simd::store(output + channel + 4 * i, results[i]);
  }
}

template <PoolKind kKind>
auto float_kernel(size_t channels) {
  return channels >= 16 ? pool_float_patch<kKind, 4> : pool_float_patch<kKind, 1>;
}

int64_t divide_ties_away(int64_t sum, int64_t count) {
  return (sum + (sum > 0 ? count : -count) / 2) / count;
}

/// Up to this many codes, a sum is exact in float and its quotient too far from a tie to be
/// rounded onto it.
template <class Code>
constexpr size_t kMostFloatTerms = sizeof(Code) == 1 ? 16384 : 128;

template <class Code>
[[gnu::noinline]] void pool_code_patch(const Patch patch, PoolKind kind, const Code* input,
                                       const CodeFormat& format, Code* output) {
  const I16x8 lowest = I16x8{} + static_cast<int16_t>(format.lowest);
  const I16x8 highest = I16x8{} + static_cast<int16_t>(format.highest);
  for (size_t channel = 0; channel < patch.channels; channel += 8) {
    I16x8 codes = lowest;
    if (kind == PoolKind::Max) {
      patch.for_each_pixel([&](size_t pixel) {
        codes = __builtin_elementwise_max(codes, load_codes(input + pixel + channel));
      });
    } else {
      std::array<I32x4, 2> sums{};
      patch.for_each_pixel([&](size_t pixel) {
        const I16x8 eight = load_codes(input + pixel + channel);
        sums = {sums[0] + simd::widen_low(eight), sums[1] + simd::widen_high(eight)};
      });
      BITPRESS_UNROLL for (I32x4& sum : sums) {
        if (patch.count() <= kMostFloatTerms<Code>) {
          const F32x4 mean = simd::to_float(sum) / static_cast<float>(patch.count());
          sum = __builtin_convertvector(
              mean + __builtin_elementwise_copysign(simd::splat(0.5F), mean), I32x4);
        } else {
          for (int lane = 0; lane < 4; ++lane)
            sum[lane] = static_cast<int32_t>(divide_ties_away(sum[lane], patch.count()));
        }
      }
      codes = __builtin_elementwise_max(simd::narrow(sums[0], sums[1]), lowest);
    }
    store_codes(output + channel, __builtin_elementwise_min(codes, highest),
                patch.channels - channel);
  }
}

}  // namespace

Range pool_floats(const Pool& pool, const float* input, Range limits, bool finds_range,
                  float* output) {
  if (pool.channels < 4) return pool_floats_reference(pool, input, limits, finds_range, output);
  const auto kernel = pool.kind == PoolKind::Max  ? float_kernel<PoolKind::Max>(pool.channels)
                      : pool.kind == PoolKind::L2 ? float_kernel<PoolKind::L2>(pool.channels)
                                                  : float_kernel<PoolKind::Average>(pool.channels);
  FloatFinish finish(limits, finds_range);
  for_each_patch(pool, [&](const Patch& patch, size_t index) {
    kernel(patch, input, finish, output + index);
  });
  return finish.range();
}

Range pool_floats_reference(const Pool& pool, const float* input, Range limits,
                            bool /*finds_range*/, float* output) {
  Range range;
  for_each_patch(pool, [&](const Patch& patch, size_t index) {
    for (size_t channel = 0; channel < pool.channels; ++channel) {
      float result = pool.kind == PoolKind::Max ? std::numeric_limits<float>::lowest() : 0;
      patch.for_each_pixel([&](size_t pixel) {
        const float value = input[pixel + channel];
        result = pool.kind == PoolKind::Max
                     ? std::max(result, value)
                     : result + (pool.kind == PoolKind::L2 ? value * value : value);
      });
      if (pool.kind != PoolKind::Max) result /= static_cast<float>(patch.count());
      result = clamp_keeping_nan(pool.kind == PoolKind::L2 ? std::sqrt(result) : result, limits);
      output[index + channel] = result;
      range.include({result, result});
    }
  });
  return range;
}

void pool_codes(const Pool& pool, const void* input, const CodeFormat& format, void* output) {
  const bool may_pass_32_bits = uint64_t{1} * pool.y.taps * pool.x.taps > 65535;
  if (may_pass_32_bits) return pool_codes_reference(pool, input, format, output);
  with_code_type(format.type, [&]<class Code>(Code) {
    for_each_patch(pool, [&](const Patch& patch, size_t index) {
      pool_code_patch(patch, pool.kind, static_cast<const Code*>(input), format,
                      static_cast<Code*>(output) + index);
    });
  });
}

void pool_codes_reference(const Pool& pool, const void* input, const CodeFormat& format,
                          void* output) {
  for_each_patch(pool, [&](const Patch& patch, size_t index) {
    for (size_t channel = 0; channel < pool.channels; ++channel) {
      int64_t sum = 0;
      int64_t largest = format.lowest;
      patch.for_each_pixel([&](size_t pixel) {
        const int64_t code = read_code(format.type, input, pixel + channel);
        sum += code;
        largest = std::max(largest, code);
      });
      const int64_t code =
          pool.kind == PoolKind::Max ? largest : divide_ties_away(sum, patch.count());
      write_code(format.type, output, index + channel, format.code_at(code - format.zero_point));
    }
  });
}

}  // namespace bitpress::kernels
