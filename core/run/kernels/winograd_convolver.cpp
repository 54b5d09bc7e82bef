// 3 x 3 convolutions by Winograd's F(2 x 2, 3 x 3): a square of four outputs takes 16 products for
// each pair of channels rather than 36. The transforms only add, subtract and halve, so floats lose
// next to nothing, and integers, whose weights are not halved but their sums quartered, nothing.

#include <numeric>
#include <vector>

#include "core/run/kernels/convolvers.h"
#include "core/run/kernels/lanes.h"
#include "core/run/kernels/panels.h"
#include "core/run/kernels/tiles.h"

namespace bitpress::kernels {
namespace {

/// A square's 4 x 4 inputs become this many terms, and each term has a matrix product of its own.
constexpr size_t kTerms = 16;

/// This term adds once to each of the four outputs, so it carries the bias.
constexpr size_t kBiasTerm = 5;

constexpr size_t kTermColumns = 32;
constexpr size_t kSquareSums = kTerms * kTermColumns;

/// With fewer channels or outputs, the transforms cost more than they save.
constexpr size_t kLeastChannels = 16;
constexpr size_t kLeastOutputs = 25;

/// Four times a sum of products of 8-bit codes less their zero points fits 32 bits.
constexpr size_t kMostCodeChannels = INT32_MAX / (4 * 9 * 255 * 255);

constexpr uint32_t kNoPixel = UINT32_MAX;

/// Where a square's outputs go: kNoPixel for those past an odd edge.
using Corners = std::array<uint32_t, 4>;

/// Applies `transform`, which maps the kFrom values of a line to kTo, along both axes of a square.
template <size_t kFrom, size_t kTo, class Load, class Transform>
[[gnu::always_inline]] inline auto along_both_axes(Load load, Transform transform) {
  using Vector = decltype(load(0, 0));
  std::array<std::array<Vector, kTo>, kFrom> lines;
  BITPRESS_UNROLL for (size_t y = 0; y < kFrom; ++y) {
    std::array<Vector, kFrom> line;
    BITPRESS_UNROLL for (size_t x = 0; x < kFrom; ++x) line[x] = load(y, x);
    lines[y] = transform(line);
  }
  std::array<Vector, kTo * kTo> square;
  BITPRESS_UNROLL for (size_t x = 0; x < kTo; ++x) {
    std::array<Vector, kFrom> column;
    BITPRESS_UNROLL for (size_t y = 0; y < kFrom; ++y) column[y] = lines[y][x];
    const std::array<Vector, kTo> results = transform(column);
    BITPRESS_UNROLL for (size_t y = 0; y < kTo; ++y) square[y * kTo + x] = results[y];
  }
  return square;
}

/// The steps through one channel's weights, or one square's inputs, and through their terms.
struct TermLayout {
  size_t pixel_bytes;
  size_t line_bytes;
  size_t term_bytes;
};

template <size_t kFrom, class Vector, class Transform>
[[gnu::always_inline]] inline void write_terms(const uint8_t* from, const TermLayout layout,
                                               uint8_t* to, Transform transform) {
  BITPRESS_PLAIN_LOOP for (size_t at = 0; at < layout.pixel_bytes; at += kVectorBytes) {
    const auto terms = along_both_axes<kFrom, 4>(
        [&](size_t y, size_t x) {
          return simd::load<Vector>(from + at + y * layout.line_bytes + x * layout.pixel_bytes);
        },
        transform);
    BITPRESS_UNROLL for (size_t i = 0; i < kTerms; ++i)
        simd::store(to + at + i * layout.term_bytes, terms[i]);
  }
}

template <class Vector>
[[gnu::noinline]] void transform_weights(const uint8_t* from, TermLayout layout, uint8_t* to) {
  const F32x4 half = opaque(0.5F);
  write_terms<3, Vector>(from, layout, to, [=](const std::array<Vector, 3>& g) {
    const Vector ends = g[0] + g[2];
    if constexpr (std::is_same_v<Vector, F32x4>) {
      return std::array{g[0], (ends + g[1]) * half, (ends - g[1]) * half, g[2]};
    } else {
      return std::array{g[0] + g[0], ends + g[1], ends - g[1], g[2] + g[2]};
    }
  });
}

template <class Vector>
[[gnu::noinline]] void transform_inputs(const uint8_t* from, TermLayout layout, uint8_t* to) {
  write_terms<4, Vector>(from, layout, to, [](const std::array<Vector, 4>& d) {
    return std::array{d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  });
}

/// Four channels of a square's outputs.
template <class Vector>
[[gnu::always_inline]] inline std::array<Vector, 4> transform_sums(const void* sums) {
  return along_both_axes<4, 2>(
      [=](size_t y, size_t x) {
        return simd::load<Vector>(static_cast<const uint8_t*>(sums) +
                                  (4 * y + x) * kTermColumns * sizeof(float));
      },
      [](const std::array<Vector, 4>& m) {
        return std::array{m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
      });
}

[[gnu::noinline]] void finish_float_square(const float* sums, const Corners corners, size_t columns,
                                           FloatFinish& finish, float* output) {
  size_t column = 0;
  BITPRESS_PLAIN_LOOP for (; corners[3] != kNoPixel && column + 4 <= columns; column += 4) {
    std::array values = transform_sums<F32x4>(sums + column);
    finish.apply(values);
    BITPRESS_UNROLL for (size_t i = 0; i < 4; ++i)
        simd::store(output + corners[i] + column, values[i]);
  }
  for (; column < columns; column += 4) {
    const std::array values = transform_sums<F32x4>(sums + column);
    BITPRESS_PLAIN_LOOP for (size_t i = 0; i < 4; ++i) {
      if (corners[i] != kNoPixel)
        store_floats(output + corners[i] + column, finish.apply(values[i]), columns - column);
    }
  }
}

/// Writes a row of kTermColumns for each corner in turn, where the next overwrites a missing one.
[[gnu::noinline]] void finish_code_square(const int32_t* sums, const Corners corners,
                                          size_t columns, int32_t* to) {
  std::array<int32_t*, 4> rows{to};
  BITPRESS_UNROLL for (size_t i = 1; i < 4; ++i) rows[i] =
      rows[i - 1] + (corners[i - 1] == kNoPixel ? 0 : kTermColumns);
  const size_t end = (columns + kPanelWidth - 1) / kPanelWidth * kPanelWidth;
  BITPRESS_PLAIN_LOOP for (size_t column = 0; column < end; column += 4) {
    const std::array values = transform_sums<I32x4>(sums + column);
    BITPRESS_UNROLL for (size_t i = 0; i < 4; ++i) simd::store(rows[i] + column, values[i] >> 2);
  }
}

size_t squares_along(const Axis& axis) { return (static_cast<size_t>(axis.output) + 1) / 2; }

Extent extent_of_squares(const Axis& axis) {
  return {-axis.padding, static_cast<int64_t>(2 * squares_along(axis)) + 2 - axis.padding};
}

class WinogradConvolver final : public Convolver {
 public:
  WinogradConvolver(const Convolution& shape, const InputFormat& format)
      : shape_(shape),
        holds_codes_(format.has_value()),
        input_(shape, format, extent_of_squares(shape.y), extent_of_squares(shape.x)),
        // An odd number of cache lines, so that the terms do not compete for a few cache sets.
        term_bytes_(((input_.pixel_bytes() + 63) / 64 | 1) * 64),
        panel_bytes_(panel_bytes(kPanelWidth, input_.pixel_bytes() / 4)),
        order_(shape.input_channels),
        terms_(Scratch::Use::Transformed, uint64_t{kStripRows} * kTerms * term_bytes_),
        sums_(Scratch::Use::Sums, kStripRows * kSquareSums * sizeof(float)),
        panels_(uint64_t{panels_of(shape.output_channels)} * kTerms * panel_bytes_) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void set_weights(const void* weights, const float* bias) override {
    const auto transform = holds_codes_ ? transform_weights<I16x8> : transform_weights<F32x4>;
    const size_t tap_bytes = input_.pixel_bytes();
    const size_t channel_bytes = kTerms * term_bytes_;
    for (size_t first = 0; first < shape_.output_channels; first += kPanelWidth) {
      const size_t count = std::min(kPanelWidth, shape_.output_channels - first);
      for (size_t i = 0; i < count; ++i) {
        transform(static_cast<const uint8_t*>(weights) + (first + i) * 9 * tap_bytes,
                  {tap_bytes, 3 * tap_bytes, term_bytes_}, terms_.data() + i * channel_bytes);
      }
      for (size_t term = 0; term < kTerms; ++term) {
        const PanelSource source{terms_.data() + term * term_bytes_,
                                 bias != nullptr && term == kBiasTerm ? bias + first : nullptr,
                                 input_.element_bytes(), channel_bytes / input_.element_bytes(),
                                 order_};
        pack_panels(source, 0, count, kPanelWidth, panels_.data() + offset_of(first, term));
      }
    }
  }

  bool borrows_weights() const override { return false; }

  Range run(const float* input, Range limits, bool finds_range, float* output) const override {
    FloatFinish finish(limits, finds_range);
    for_each_block(input, [&](std::span<const Corners> squares, size_t channel, size_t columns) {
      for (size_t i = 0; i < squares.size(); ++i) {
        finish_float_square(sums_.data<float>() + i * kSquareSums, squares[i], columns, finish,
                            output + channel);
      }
    });
    return finish.range();
  }

  void run(const void* input, const OutputStage& stage, void* output) const override {
    for_each_block(input, [&](std::span<const Corners> squares, size_t channel, size_t columns) {
      alignas(64) std::array<int32_t, 4 * kStripRows * kTermColumns> sums;
      std::array<uint32_t, 4 * kStripRows> pixels;
      size_t rows = 0;
      for (size_t i = 0; i < squares.size(); ++i) {
        finish_code_square(sums_.data<int32_t>() + i * kSquareSums, squares[i], columns,
                           &sums[rows * kTermColumns]);
        for (const uint32_t pixel : squares[i]) {
          if (pixel != kNoPixel) pixels[rows++] = pixel;
        }
      }
      stage.finish_block({sums.data(), kTermColumns, channel, columns, {pixels.data(), rows}},
                         output);
    });
  }

 private:
  static size_t panels_of(size_t columns) { return (columns + kPanelWidth - 1) / kPanelWidth; }

  /// Panels lie in the order of use: by block of columns, then by term.
  size_t offset_of(size_t channel, size_t term) const {
    const size_t first = channel - channel % kTermColumns;
    const size_t block_panels = panels_of(std::min(kTermColumns, shape_.output_channels - first));
    return (first / kPanelWidth * kTerms + term * block_panels + (channel - first) / kPanelWidth) *
           panel_bytes_;
  }

  /// Writes the terms of the square of this index to `terms`.
  Corners load_square(const uint8_t* staged, size_t index, uint8_t* terms) const {
    const size_t line = index / squares_along(shape_.x);
    const size_t batch = line / squares_along(shape_.y);
    const auto y = static_cast<int32_t>(2 * (line % squares_along(shape_.y)));
    const auto x = static_cast<int32_t>(2 * (index % squares_along(shape_.x)));
    (holds_codes_
         ? transform_inputs<I16x8>
         : transform_inputs<F32x4>)(staged + batch * input_.image_bytes() +
                                        input_.offset_bytes(y - shape_.y.padding,
                                                            x - shape_.x.padding),
                                    {input_.pixel_bytes(), input_.line_bytes(), term_bytes_},
                                    terms);
    Corners corners;
    for (int32_t i = 0; i < 4; ++i) {
      const size_t pixel = (batch * shape_.y.output + y + i / 2) * shape_.x.output + x + i % 2;
      const bool is_inside = y + i / 2 < shape_.y.output && x + i % 2 < shape_.x.output;
      corners[i] = is_inside ? pixel * shape_.output_channels : kNoPixel;
    }
    return corners;
  }

  /// Calls `finish(squares, first channel, columns)` whenever `sums_` holds such a block.
  template <class Finish>
  void for_each_block(const void* input, Finish finish) const {
    constexpr std::array<uint32_t, 1> kOneRun{0};
    const uint8_t* staged = input_.stage(input);
    const size_t count = shape_.batches * squares_along(shape_.y) * squares_along(shape_.x);
    Strip strip{};
    for (size_t row = 0; row < kStripRows; ++row)
      strip.input_bytes[row] = row * kTerms * term_bytes_;
    std::array<Corners, kStripRows> squares;
    for (size_t first = 0; first < count; first += kStripRows) {
      strip.rows = std::min(kStripRows, count - first);
      strip.fill_up();
      for (size_t row = 0; row < strip.rows; ++row)
        squares[row] = load_square(staged, first + row, terms_.data() + strip.input_bytes[row]);
      for (size_t channel = 0; channel < shape_.output_channels; channel += kTermColumns) {
        const size_t columns = std::min(kTermColumns, shape_.output_channels - channel);
        for (size_t term = 0; term < kTerms; ++term) {
          const Product product{terms_.data() + term * term_bytes_, kOneRun,
                                input_.pixel_bytes() / 4, panels_.data() + offset_of(channel, term),
                                columns};
          if (holds_codes_) {
            multiply_pairs(strip, product, sums_.data<int32_t>() + term * kTermColumns,
                           kSquareSums);
          } else {
            multiply_floats(strip, product, sums_.data<float>() + term * kTermColumns, kSquareSums);
          }
        }
        finish({squares.data(), strip.rows}, channel, columns);
      }
    }
  }

  Convolution shape_;
  bool holds_codes_;
  StagedInput input_;
  size_t term_bytes_;
  size_t panel_bytes_;
  std::vector<int32_t> order_;
  Scratch terms_;
  Scratch sums_;
  Memory panels_;
};

}  // namespace

std::unique_ptr<Convolver> make_winograd_convolver(const Convolution& shape,
                                                   const InputFormat& format) {
  const auto suits = [](const Axis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4;
  };
  const size_t depth = shape.input_channels;
  if (!suits(shape.y) || !suits(shape.x) || shape.transposed || shape.groups != 1 ||
      shape.weights != WeightStrides{9 * depth, depth, 1})
    return nullptr;
  if (std::min(depth, shape.output_channels) < kLeastChannels || depth % (format ? 8 : 4) != 0 ||
      shape.batches * shape.output_pixels() < kLeastOutputs)
    return nullptr;
  if (format && (has_16_bits(format) || depth > kMostCodeChannels)) return nullptr;
  return std::make_unique<WinogradConvolver>(shape, format);
}

}  // namespace bitpress::kernels
