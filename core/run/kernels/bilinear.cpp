#include "core/run/kernels/bilinear.h"

#include "core/run/kernels/extremes.h"
#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

constexpr int32_t kOne = 1 << kFractionBits;

/// One line of output and the two that it lies between. Positions count elements.
struct Line {
  size_t top;
  size_t bottom;
  size_t output;
  float fraction;
};

template <class Visit>
void for_each_line(const Bilinear& resize, Visit visit) {
  const size_t line_elements = resize.input_width * resize.channels;
  size_t written = 0;
  for (size_t batch = 0; batch < resize.batches; ++batch) {
    const size_t first = batch * resize.input_height;
    for (const Between& y : resize.lines) {
      visit(Line{(first + y.before) * line_elements, (first + y.after) * line_elements, written,
                 y.fraction});
      written += resize.columns.size() * resize.channels;
    }
  }
}

/// Calls `visit(indices of the four inputs, y fraction, x fraction, index in the output)`.
template <class Visit>
void for_each_element(const Bilinear& resize, Visit visit) {
  for_each_line(resize, [&](Line line) {
    for (const Between& x : resize.columns) {
      for (size_t channel = 0; channel < resize.channels; ++channel) {
        const size_t left = x.before * resize.channels + channel;
        const size_t right = x.after * resize.channels + channel;
        visit(
            std::array{line.top + left, line.top + right, line.bottom + left, line.bottom + right},
            line.fraction, x.fraction, line.output++);
      }
    }
  });
}

int32_t fixed(float fraction) { return static_cast<int32_t>(std::trunc(fraction * kOne + 0.5F)); }

/// Precondition: at least 4 * kVectors channels. The last vectors overlap those before.
template <size_t kVectors>
[[gnu::noinline]] void resize_float_line(const Bilinear& resize, const Line line,
                                         const float* input, FloatFinish& finish, float* output) {
  const size_t channels = resize.channels;
  output += line.output;
  for (const Between x : resize.columns) {
    const std::array corners{
        input + line.top + x.before * channels, input + line.top + x.after * channels,
        input + line.bottom + x.before * channels, input + line.bottom + x.after * channels};
    const std::array weights{simd::splat((1 - line.fraction) * (1 - x.fraction)),
                             simd::splat((1 - line.fraction) * x.fraction),
                             simd::splat(line.fraction * (1 - x.fraction)),
                             simd::splat(line.fraction * x.fraction)};
    for (size_t next = 0; next < channels; next += 4 * kVectors) {
      const size_t channel = std::min(next, channels - 4 * kVectors);
      std::array<F32x4, kVectors> values;
      BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        values[i] = simd::load(corners[0] + channel + 4 * i) * weights[0];
        BITPRESS_UNROLL for (size_t k = 1; k < 4; ++k) {
          values[i] =
              simd::multiply_add(simd::load(corners[k] + channel + 4 * i), weights[k], values[i]);
        }
      }
      finish.apply(values);
      BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i)
          simd::store(output + channel + 4 * i, values[i]);
    }
    output += channels;
  }
}

/// (top * (kOne - y) + bottom * y) / kOne^2. For int16 the sum would take 36 bits, so the low
/// bits of each line are weighted apart from the rest.
template <class Code>
[[gnu::always_inline]] inline I32x4 blend_lines(I32x4 top, I32x4 bottom, int32_t y) {
  constexpr int32_t kHalf = kOne * kOne / 2;
  const auto blend = [y](I32x4 a, I32x4 b) { return (a << kFractionBits) + (b - a) * y; };
  if constexpr (sizeof(Code) == 1) {
    const I32x4 sum = blend(top, bottom);
    return (sum + kHalf + (sum >> 31)) >> (2 * kFractionBits);
  } else {
    const I32x4 high = blend(top >> kFractionBits, bottom >> kFractionBits);
    const I32x4 low = blend(top & (kOne - 1), bottom & (kOne - 1));
    const I32x4 minus_one_if_negative = (high + (low >> kFractionBits)) >> 31;
    return (high + ((low + kHalf + minus_one_if_negative) >> kFractionBits)) >> kFractionBits;
  }
}

template <class Code>
[[gnu::noinline]] void resize_code_line(const Bilinear& resize, const Line line, const Code* input,
                                        Code* output) {
  const size_t channels = resize.channels;
  const int32_t y = fixed(line.fraction);
  output += line.output;
  for (const Between x : resize.columns) {
    const int32_t right_weight = fixed(x.fraction);
    const auto weights =
        simd::bits_as<I16x8>(splat_integer((right_weight << 16) | (kOne - right_weight)));
    const auto blend_columns = [&] [[gnu::always_inline]] (const Code* from) {
      const I16x8 left = load_codes(from + x.before * channels);
      const I16x8 right = load_codes(from + x.after * channels);
      return std::array{
          simd::dot_pairs(__builtin_shufflevector(left, right, 0, 8, 1, 9, 2, 10, 3, 11), weights),
          simd::dot_pairs(__builtin_shufflevector(left, right, 4, 12, 5, 13, 6, 14, 7, 15),
                          weights)};
    };
    for (size_t channel = 0; channel < channels; channel += 8) {
      const auto top = blend_columns(input + line.top + channel);
      const auto bottom = blend_columns(input + line.bottom + channel);
      const I16x8 codes = simd::narrow(blend_lines<Code>(top[0], bottom[0], y),
                                       blend_lines<Code>(top[1], bottom[1], y));
      store_codes(output + channel, codes, channels - channel);
    }
    output += channels;
  }
}

}  // namespace

Range resize_floats(const Bilinear& resize, const float* input, bool finds_range, float* output) {
  if (resize.channels < 4) return resize_floats_reference(resize, input, finds_range, output);
  const auto kernel = resize.channels >= 16  ? resize_float_line<4>
                      : resize.channels >= 8 ? resize_float_line<2>
                                             : resize_float_line<1>;
  FloatFinish finish(kNoLimits, finds_range);
  for_each_line(resize, [&](const Line& line) { kernel(resize, line, input, finish, output); });
  return finish.range();
}

Range resize_floats_reference(const Bilinear& resize, const float* input, bool /*finds_range*/,
                              float* output) {
  Range range;
  for_each_element(resize, [&](const std::array<size_t, 4>& at, float y, float x, size_t index) {
    const float top = input[at[0]] * (1 - x) + input[at[1]] * x;
    const float bottom = input[at[2]] * (1 - x) + input[at[3]] * x;
    output[index] = top * (1 - y) + bottom * y;
    range.include({output[index], output[index]});
  });
  return range;
}

void resize_codes(const Bilinear& resize, CodeType type, const void* input, void* output) {
  with_code_type(type, [&]<class Code>(Code) {
    for_each_line(resize, [&](const Line& line) {
      resize_code_line(resize, line, static_cast<const Code*>(input), static_cast<Code*>(output));
    });
  });
}

void resize_codes_reference(const Bilinear& resize, CodeType type, const void* input,
                            void* output) {
  for_each_element(resize, [&](const std::array<size_t, 4>& at, float y, float x, size_t index) {
    const auto blend = [](int64_t a, int64_t b, float fraction) {
      return a * (kOne - fixed(fraction)) + b * fixed(fraction);
    };
    const int64_t top = blend(read_code(type, input, at[0]), read_code(type, input, at[1]), x);
    const int64_t bottom = blend(read_code(type, input, at[2]), read_code(type, input, at[3]), x);
    const int64_t sum = blend(top, bottom, y);
    write_code(type, output, index,
               static_cast<int32_t>((sum + (sum > 0 ? kOne : -kOne) * kOne / 2) / (kOne * kOne)));
  });
}

}  // namespace bitpress::kernels
