// The RELU family on int16. Without negative values, rounding twice is one sum and one shift, so
// this needs no estimate.

#include "core/run/kernels/elementwise.h"
#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {

bool can_rectify(const CodeArithmetic& arithmetic) {
  const auto is_centered = [](const CodeFormat& format) {
    return format.type == CodeType::Int16 && format.zero_point == 0;
  };
  const auto [mantissa, shift] = arithmetic.output_multiplier;
  return arithmetic.op == Elementwise::Copy && is_centered(arithmetic.a) &&
         is_centered(arithmetic.output) && arithmetic.output.lowest >= 0 && mantissa > 0 &&
         std::abs(shift) <= 15;
}

[[gnu::noinline]] void rectify(const CodeArithmetic& arithmetic, std::span<const int16_t> codes,
                               int16_t* output) {
  using U32x4 [[gnu::vector_size(16)]] = uint32_t;
  const int32_t mantissa = arithmetic.output_multiplier.mantissa;
  const int32_t shift = arithmetic.output_multiplier.shift;
  // In two parts, whose products fit 32 bits.
  const auto upper = opaque<U32x4>(mantissa >> 15);
  const auto lower = opaque<U32x4>(mantissa & 0x7FFF);
  const auto rounding_halves = opaque<U32x4>((1 << (15 - shift)) + (shift < 0 ? 1 << 15 : 0));
  const I32x4 highest = splat_integer(arithmetic.output.highest);
  const I16x8 lowest = I16x8{} + static_cast<int16_t>(arithmetic.output.lowest);
  const auto zero = opaque<I16x8>(0);

  const auto scale = [&] [[gnu::always_inline]] (I32x4 four) {
    const auto x = simd::bits_as<U32x4>(four);
    const U32x4 scaled = (x * upper + (x * lower >> 15) + rounding_halves) >> (16 - shift);
    return __builtin_elementwise_min(simd::bits_as<I32x4>(scaled), highest);
  };
  const auto rectify_eight = [&] [[gnu::always_inline]] (const int16_t* eight) {
    const I16x8 x = __builtin_elementwise_max(load_codes(eight), zero);
    return __builtin_elementwise_max(
        simd::narrow(scale(simd::widen_low(x)), scale(simd::widen_high(x))), lowest);
  };
  const int16_t* from = codes.data();
  for (size_t left = codes.size() / 8; left > 0; --left, from += 8, output += 8)
    store_codes(output, rectify_eight(from));
  if (codes.size() % 8 != 0) store_codes(output, rectify_eight(from), codes.size() % 8);
}

}  // namespace bitpress::kernels
