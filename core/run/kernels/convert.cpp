#include "core/run/kernels/convert.h"

#include "core/base/half.h"
#include "core/run/kernels/extremes.h"
#include "core/run/kernels/rounding.h"

namespace bitpress::kernels {
namespace {

/// Stores the code of `steps_of(value)` for each value, where ties round away from zero.
template <class Code, class Steps>
[[gnu::noinline]] void round_to_codes(std::span<const float> values, const CodeFormat& format,
                                      Steps steps_of, Code* codes) {
  const CodeRounder rounder(format);
  const Signs signs;
  // Adding the float just under one half carries over at exactly the ties and above.
  const F32x4 almost_half = opaque(0x1.fffffep-2F);
  const auto round = [&](F32x4 value) {
    return __builtin_elementwise_trunc(value + signs.times_sign(almost_half, value));
  };
  const auto round_eight = [&] [[gnu::always_inline]] (const float* low, const float* high) {
    return rounder.codes(rounder.clamp(round(steps_of(simd::load(low)))),
                         rounder.clamp(round(steps_of(simd::load(high)))));
  };
  const float* from = values.data();
  for (size_t left = values.size() / 8; left > 0; --left, from += 8, codes += 8)
    store_codes(codes, round_eight(from, from + 4));
  const size_t rest = values.size() % 8;
  if (rest > 0) store_codes(codes, round_eight(from, rest > 4 ? from + 4 : from), rest);
}

int32_t rounded_code(float steps, const CodeFormat& format) {
  if (std::isnan(steps)) return format.lowest;
  return format.code_at(static_cast<int64_t>(std::clamp(steps, -0x1p31F, 0x1p31F)));
}

struct DynamicScale {
  float scale = 1;
  float inverse = 1;
  float zero_point = 0;
  CodeFormat centered{CodeType::Int16, 1, 0, -127, 127};
};

DynamicScale dynamic_scale(Range range, bool is_symmetric) {
  range.include({0, 0});
  DynamicScale result;
  if (range.min == range.max) return result;
  if (is_symmetric) {
    const float magnitude = std::max(-range.min, range.max);
    result.scale = magnitude / 127;
    result.inverse = 127 / magnitude;
    return result;
  }
  const double scale = (double{range.max} - range.min) / 255;
  const double from_min = -128 - range.min / scale;
  const double from_max = 127 - range.max / scale;
  // The end that is nearer to zero gives the zero point with the smaller rounding error.
  const double zero_point = 128 - range.min / scale < 127 + range.max / scale ? from_min : from_max;
  result.scale = static_cast<float>(scale);
  result.inverse = 1 / result.scale;
  if (std::isfinite(zero_point))
    result.zero_point = static_cast<float>(std::round(std::clamp(zero_point, -128.0, 127.0)));
  result.centered.zero_point = -static_cast<int32_t>(result.zero_point);
  result.centered.lowest = result.centered.zero_point - 128;
  result.centered.highest = result.centered.lowest + 255;
  return result;
}

}  // namespace

void quantize(std::span<const float> values, const CodeFormat& format, void* codes) {
  const auto steps_of = [scale = format.scale](F32x4 value) { return value / scale; };
  with_code_type(format.type, [&]<class Code>(Code) {
    round_to_codes(values, format, steps_of, static_cast<Code*>(codes));
  });
}

void quantize_reference(std::span<const float> values, const CodeFormat& format, void* codes) {
  for (size_t i = 0; i < values.size(); ++i) {
    write_code(format.type, codes, i, rounded_code(std::round(values[i] / format.scale), format));
  }
}

[[gnu::noinline]] void dequantize(const void* codes, const CodeFormat& format,
                                  std::span<float> values) {
  const size_t whole = values.size() - values.size() % 8;
  const I32x4 zero_point = splat_integer(format.zero_point);
  const F32x4 scale = simd::splat(format.scale);
  with_code_type(format.type, [&]<class Code>(Code) {
    const auto* from = static_cast<const Code*>(codes);
    for (size_t i = 0; i < whole; i += 8) {
      const I16x8 eight = load_codes(from + i);
      simd::store(&values[i], simd::to_float(simd::widen_low(eight) - zero_point) * scale);
      simd::store(&values[i + 4], simd::to_float(simd::widen_high(eight) - zero_point) * scale);
    }
    dequantize_reference(from + whole, format, values.subspan(whole));
  });
}

void dequantize_reference(const void* codes, const CodeFormat& format, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] =
        static_cast<float>(read_code(format.type, codes, i) - format.zero_point) * format.scale;
  }
}

[[gnu::noinline]] void widen_float16(const uint16_t* halves, std::span<float> values) {
  const size_t whole = values.size() - values.size() % 4;
  for (size_t i = 0; i < whole; i += 4) {
    const I32x4 bits = simd::widen_low(simd::load<I16x8>(halves + i));
    const I32x4 magnitude = bits & 0x7FFF;
    // Converting a subnormal as an integer spares the processor its slow path for them.
    const auto subnormal = simd::bits_as<I32x4>(simd::to_float(magnitude) * 0x1p-24F);
    const I32x4 normal = ((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7C00) & 0x7F800000);
    simd::store(&values[i], (magnitude < 0x400 ? subnormal : normal) | (bits & INT32_MIN));
  }
  widen_float16_reference(halves + whole, values.subspan(whole));
}

void widen_float16_reference(const uint16_t* halves, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = float16_to_float(halves[i]);
}

float quantize_dynamically(std::span<const float> values, bool is_symmetric, int16_t* centered) {
  const DynamicScale s = dynamic_scale(extremes(values), is_symmetric);
  const auto steps_of = [inverse = s.inverse, zero_point = s.zero_point](F32x4 value) {
    return zero_point + value * inverse;
  };
  round_to_codes(values, s.centered, steps_of, centered);
  return s.scale;
}

float quantize_dynamically_reference(std::span<const float> values, bool is_symmetric,
                                     int16_t* centered) {
  const DynamicScale s = dynamic_scale(extremes_reference(values), is_symmetric);
  for (size_t i = 0; i < values.size(); ++i) {
    const float steps = std::round(s.zero_point + values[i] * s.inverse);
    centered[i] = static_cast<int16_t>(rounded_code(steps, s.centered));
  }
  return s.scale;
}

[[gnu::noinline]] void look_up(const CodeTable& table, std::span<const uint8_t> codes,
                               CodeType output_type, void* output) {
  with_code_type(output_type, [&]<class Code>(Code) {
    auto* to = static_cast<Code*>(output);
    const uint8_t* from = codes.data();
    for (size_t left = codes.size() / 8; left > 0; --left, from += 8, to += 8) {
      BITPRESS_UNROLL for (size_t i = 0; i < 8; ++i) to[i] = static_cast<Code>(table[from[i]]);
    }
    for (size_t i = 0; i < codes.size() % 8; ++i) to[i] = static_cast<Code>(table[from[i]]);
  });
}

}  // namespace bitpress::kernels
