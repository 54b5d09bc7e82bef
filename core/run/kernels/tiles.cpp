#include "core/run/kernels/tiles.h"

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

// V8 has 15 vector registers on x64: for ten sums, two vectors of weights, two of input, and a
// product, which needs its own unless it is fused with the addition.
constexpr size_t kTileRows = 5;
constexpr size_t kRowsLoadedTogether = 2;
constexpr size_t kWideRows = 2;
static_assert(kStripRows % kTileRows == 0 && kStripRows % (kTileRows - 1) == 0);

/// One word of each of a panel's channels.
constexpr size_t kWordBytes = 4 * kPanelWidth;

/// Exact 64-bit sums: the upper bits tell how often the wrapping 32-bit sum has wrapped.
struct WidePairWords {
  struct Sum {
    I32x4 wrapped;
    I32x4 upper;

    int64_t lane(int index) const {
      const int64_t estimate = int64_t{upper[index]} * 65536;
      return estimate + (static_cast<uint32_t>(wrapped[index]) - static_cast<uint32_t>(estimate));
    }
  };

  [[gnu::always_inline]] static Sum start(const void* /*bias*/) { return {}; }
  [[gnu::always_inline]] static Sum add_product(Sum sum, F32x4 a, F32x4 b) {
    const I32x4 dot = PairWords::add_product(I32x4{}, a, b);
    // Less one, so that 2^31, the only dot product that wraps, is positive again.
    return {sum.wrapped + dot, sum.upper + ((dot - 1) >> 16)};
  }
};

/// kRows rows of kVectors vectors: a whole panel, or the first half of one.
template <class Words, size_t kRows, size_t kVectors = 2>
struct Tile {
  std::array<typename Words::Sum, kRows * kVectors> sums;

  /// Adds a run of at least one word. Unrolling spares most pointer steps, and the exit after each
  /// word keeps compilers from interleaving the words, which would spill the tile.
  [[gnu::always_inline]] void add_run(std::array<const uint8_t*, kRows> rows,
                                      const uint8_t* weights, size_t words) {
    constexpr size_t kUnrolled = 4;
    BITPRESS_PLAIN_LOOP for (;; words -= kUnrolled, weights += kWordBytes * kUnrolled) {
      BITPRESS_UNROLL for (size_t word = 0; word < kUnrolled; ++word) {
        std::array<F32x4, kVectors> factors;
        BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i) factors[i] =
            simd::load(weights + word * kWordBytes + i * kVectorBytes);
        BITPRESS_UNROLL for (size_t i = 0; i < sums.size(); ++i) {
          // Never taken. Node 20 does all loads between two branches first, and would spill.
          const bool starts_group = i > 0 && i % (kRowsLoadedTogether * kVectors) == 0;
          if (kRows == kTileRows && starts_group && words == SIZE_MAX - word - i * kUnrolled)
            return;
          const I32x4 input = splat_integer(simd::load<int32_t>(rows[i / kVectors] + 4 * word));
          sums[i] = Words::add_product(sums[i], simd::bits_as<F32x4>(input), factors[i % kVectors]);
        }
        if (words == word + 1) return;
      }
      BITPRESS_UNROLL for (const uint8_t*& row : rows) row += 4 * kUnrolled;
    }
  }

  /// Calls `store(sums, first row, first column)` for each tile of the strip.
  template <class Store>
  [[gnu::always_inline]] static void for_each(const Strip& strip, const Product& product,
                                              Store store) {
    for (size_t first = 0; first < strip.rows; first += kRows) {
      const uint8_t* weights = product.panels;
      for (size_t column = 0; column < product.columns; column += kPanelWidth) {
        Tile tile;
        BITPRESS_UNROLL for (size_t i = 0; i < tile.sums.size(); ++i) tile.sums[i] =
            Words::start(weights + i % kVectors * kVectorBytes);
        weights += kWordBytes;
        for (const uint32_t run_offset : product.run_offset_bytes) {
          std::array<const uint8_t*, kRows> rows;
          BITPRESS_UNROLL for (size_t row = 0; row < kRows; ++row) rows[row] =
              product.input + run_offset + strip.input_bytes[first + row];
          tile.add_run(rows, weights, product.run_words);
          weights += kWordBytes * product.run_words;
        }
        store(tile.sums, first, column);
      }
    }
  }
};

/// Only the last vector of a row can be partial.
template <size_t kVectors>
[[gnu::always_inline]] inline void store_tile(const std::array<F32x4, kTileRows * kVectors>& sums,
                                              const uint32_t* row_offsets, size_t columns,
                                              float* output) {
  constexpr size_t kLast = kVectors - 1;
  if (columns >= 4 * kVectors) {
    BITPRESS_UNROLL for (size_t row = 0; row < kTileRows; ++row) {
      float* to = output + row_offsets[row];
      BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i)
          simd::store(to + 4 * i, sums[row * kVectors + i]);
    }
    return;
  }
  BITPRESS_UNROLL for (size_t row = 0; row < kTileRows; ++row) {
    float* to = output + row_offsets[row];
    if constexpr (kVectors == 2) simd::store(to, sums[2 * row]);
    store_first(to + 4 * kLast, sums[row * kVectors + kLast], columns % 4 * sizeof(float));
  }
}

template <size_t kVectors>
[[gnu::noinline]] void assign_tiles(const Strip& strip, const Product& product, float* output,
                                    FloatFinish& finish) {
  Tile<FloatWords, kTileRows, kVectors>::for_each(
      strip, product, [&] [[gnu::always_inline]] (auto& sums, size_t first, size_t column) {
        finish.apply(sums);
        store_tile<kVectors>(sums, &strip.output_elements[first], product.columns - column,
                             output + column);
      });
}

template <size_t kVectors>
[[gnu::noinline]] void add_tiles(const Strip& strip, const Product& product, float* output) {
  Tile<FloatWords, kTileRows, kVectors>::for_each(
      strip, product, [&] [[gnu::always_inline]] (auto& sums, size_t first, size_t column) {
        const size_t columns = product.columns - column;
        BITPRESS_UNROLL for (size_t i = 0; i < sums.size(); ++i) {
          const size_t lane = i % kVectors * 4;
          const float* old = output + strip.output_elements[first + i / kVectors] + column + lane;
          const size_t last = columns - lane - 1;
          sums[i] += i % kVectors + 1 < kVectors || last >= 3
                         ? simd::load(old)
                         : F32x4{old[0], old[last == 0 ? 0 : 1], old[last], 0};
        }
        store_tile<kVectors>(sums, &strip.output_elements[first], columns, output + column);
      });
}

/// Calls `whole(product, first column)`, and `half` alike for a last panel of up to four columns.
template <class Whole, class Half>
void split_columns(Product product, Whole whole, Half half) {
  const size_t rest = product.columns % kPanelWidth;
  if (rest == 0 || rest > 4) return whole(product, 0);
  const size_t first = product.columns -= rest;
  whole(product, 0);
  product.panels +=
      first / kPanelWidth * kWordBytes * (product.run_offset_bytes.size() * product.run_words + 1);
  product.columns = rest;
  half(product, first);
}

template <class Words, size_t kRows, size_t kVectors, class Sum>
[[gnu::noinline]] void sum_tiles(const Strip& strip, const Product& product, Sum* output,
                                 size_t stride) {
  Tile<Words, kRows, kVectors>::for_each(
      strip, product, [&] [[gnu::always_inline]] (const auto& sums, size_t first, size_t column) {
        BITPRESS_UNROLL for (size_t i = 0; i < 2 * kRows; ++i) {
          const auto four = sums[i / 2 * kVectors + i % 2 % kVectors];
          simd::store(output + (first + i / 2) * stride + column + i % 2 * 4, four);
        }
      });
}

/// Whether lower tiles cover a short strip with so many fewer spare rows that they are quicker.
bool suits_lower_tiles(size_t rows) {
  const auto covered = [=](size_t height) { return (rows + height - 1) / height * height; };
  return 9 * covered(kTileRows - 1) < 8 * covered(kTileRows);
}

template <class Words, class Sum>
void multiply_to_sums(const Strip& strip, const Product& product, Sum* sums, size_t stride) {
  if (suits_lower_tiles(strip.rows))
    return sum_tiles<Words, kTileRows - 1, 2>(strip, product, sums, stride);
  split_columns(
      product,
      [&](const Product& part, size_t first) {
        sum_tiles<Words, kTileRows, 2>(strip, part, sums + first, stride);
      },
      [&](const Product& part, size_t first) {
        sum_tiles<Words, kTileRows, 1>(strip, part, sums + first, stride);
      });
}

}  // namespace

void Strip::fill_up() {
  for (size_t row = rows; row < std::min(rows + kTileRows, kStripRows); ++row) {
    input_bytes[row] = input_bytes[rows - 1];
    output_elements[row] = output_elements[rows - 1];
  }
}

void multiply_floats(const Strip& strip, const Product& product, FloatFinish& finish,
                     float* output) {
  split_columns(
      product,
      [&](const Product& part, size_t first) {
        assign_tiles<2>(strip, part, output + first, finish);
      },
      [&](const Product& part, size_t first) {
        assign_tiles<1>(strip, part, output + first, finish);
      });
}

void multiply_and_add_floats(const Strip& strip, const Product& product, float* output) {
  split_columns(
      product,
      [&](const Product& part, size_t first) { add_tiles<2>(strip, part, output + first); },
      [&](const Product& part, size_t first) { add_tiles<1>(strip, part, output + first); });
}

void multiply_floats(const Strip& strip, const Product& product, float* sums, size_t stride) {
  multiply_to_sums<FloatWords>(strip, product, sums, stride);
}

void multiply_pairs(const Strip& strip, const Product& product, int32_t* sums, size_t stride) {
  if (strip.rows == 1) return sum_tiles<PairWords, 1, 2>(strip, product, sums, stride);
  multiply_to_sums<PairWords>(strip, product, sums, stride);
}

[[gnu::noinline]] void multiply_pairs(const Strip& strip, const Product& product, int64_t* sums,
                                      size_t stride) {
  Tile<WidePairWords, kWideRows>::for_each(
      strip, product, [&] [[gnu::always_inline]] (const auto& tile, size_t first, size_t column) {
        BITPRESS_UNROLL for (size_t i = 0; i < tile.size(); ++i) {
          int64_t* to = sums + (first + i / 2) * stride + column + i % 2 * 4;
          BITPRESS_UNROLL for (int lane = 0; lane < 4; ++lane) to[lane] = tile[i].lane(lane);
        }
      });
}

}  // namespace bitpress::kernels
