#include "core/kernels/tiles.h"

#include "core/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

// V8 has 15 vector registers on x64: for the sums, two vectors of weights, one of input and,
// unless multiplying and adding is one instruction, a product.
constexpr size_t kPairRows = 5;
#ifdef __wasm_relaxed_simd__
constexpr size_t kFloatRows = 6;
#else
constexpr size_t kFloatRows = 5;
#endif
constexpr size_t kWideRows = 2;
static_assert(kStripRows % kFloatRows == 0 && kStripRows % kPairRows == 0);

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

template <class Words, size_t kRows>
using Tile = std::array<typename Words::Sum, 2 * kRows>;

/// Adds a run of at least one word. Unrolling spares most pointer steps, and the exit after each
/// word keeps compilers from interleaving the words, which would spill the tile.
template <class Words, size_t kRows>
[[gnu::always_inline]] inline void add_run(Tile<Words, kRows>& tile,
                                           std::array<const uint8_t*, kRows> rows,
                                           const uint8_t* weights, size_t words) {
  constexpr size_t kUnrolled = 4;
  BITPRESS_PLAIN_LOOP for (;; words -= kUnrolled, weights += 2 * kVectorBytes * kUnrolled) {
    BITPRESS_UNROLL for (size_t word = 0; word < kUnrolled; ++word) {
      const F32x4 left = simd::load(weights + 2 * word * kVectorBytes);
      const F32x4 right = simd::load(weights + (2 * word + 1) * kVectorBytes);
      BITPRESS_UNROLL for (size_t row = 0; row < kRows; ++row) {
        const auto input =
            simd::bits_as<F32x4>(splat_integer(simd::load<int32_t>(rows[row] + 4 * word)));
        tile[2 * row] = Words::add_product(tile[2 * row], input, left);
        tile[2 * row + 1] = Words::add_product(tile[2 * row + 1], input, right);
      }
      if (words == word + 1) return;
    }
    BITPRESS_UNROLL for (const uint8_t*& row : rows) row += 4 * kUnrolled;
  }
}

/// Calls `store(tile, first row, first column)` for each tile of the strip.
template <class Words, size_t kRows, class Store>
[[gnu::always_inline]] inline void for_each_tile(const Strip& strip, const Product& product,
                                                 Store store) {
  for (size_t first = 0; first < strip.rows; first += kRows) {
    const uint8_t* weights = product.panels;
    for (size_t column = 0; column < product.columns; column += kPanelWidth) {
      Tile<Words, kRows> tile;
      BITPRESS_UNROLL for (size_t i = 0; i < tile.size(); ++i) {
        tile[i] = Words::start(weights + i % 2 * kVectorBytes);
      }
      weights += 2 * kVectorBytes;
      for (const uint32_t run_offset : product.run_offset_bytes) {
        std::array<const uint8_t*, kRows> rows;
        BITPRESS_UNROLL for (size_t row = 0; row < kRows; ++row) {
          rows[row] = product.input + run_offset + strip.input_bytes[first + row];
        }
        add_run<Words, kRows>(tile, rows, weights, product.run_words);
        weights += 2 * kVectorBytes * product.run_words;
      }
      store(tile, first, column);
    }
  }
}

template <size_t kCount>
[[gnu::always_inline]] inline void store_tile(const std::array<F32x4, kCount>& tile,
                                              const uint32_t* row_offsets, size_t columns,
                                              float* output) {
  if (columns >= kPanelWidth) {
    BITPRESS_UNROLL for (size_t row = 0; row < kCount / 2; ++row) {
      float* to = output + row_offsets[row];
      simd::store(to, tile[2 * row]);
      simd::store(to + 4, tile[2 * row + 1]);
    }
    return;
  }
  BITPRESS_UNROLL for (size_t row = 0; row < kCount / 2; ++row) {
    float* to = output + row_offsets[row];
    if (columns >= 4) {
      simd::store(to, tile[2 * row]);
      store_first(to + 4, tile[2 * row + 1], 4 * (columns - 4));
    } else {
      store_first(to, tile[2 * row], 4 * columns);
    }
  }
}

template <size_t kRows>
[[gnu::noinline]] void multiply_pair_rows(const Strip& strip, const Product& product, int32_t* sums,
                                          size_t stride) {
  for_each_tile<PairWords, kRows>(
      strip, product, [&] [[gnu::always_inline]] (const auto& tile, size_t first, size_t column) {
        BITPRESS_UNROLL for (size_t i = 0; i < tile.size(); ++i) {
          simd::store(sums + (first + i / 2) * stride + column + i % 2 * 4, tile[i]);
        }
      });
}

}  // namespace

void Strip::fill_up() {
  for (size_t row = rows; row < std::min(rows + kFloatRows, kStripRows); ++row) {
    input_bytes[row] = input_bytes[rows - 1];
    output_elements[row] = output_elements[rows - 1];
  }
}

[[gnu::noinline]] void multiply_floats(const Strip& strip, const Product& product,
                                       FloatFinish& finish, float* output) {
  for_each_tile<FloatWords, kFloatRows>(
      strip, product, [&] [[gnu::always_inline]] (auto& tile, size_t first, size_t column) {
        finish.apply(tile);
        store_tile(tile, &strip.output_elements[first], product.columns - column, output + column);
      });
}

[[gnu::noinline]] void multiply_and_add_floats(const Strip& strip, const Product& product,
                                               float* output) {
  for_each_tile<FloatWords, kFloatRows>(
      strip, product, [&] [[gnu::always_inline]] (auto& tile, size_t first, size_t column) {
        const size_t columns = product.columns - column;
        BITPRESS_UNROLL for (size_t i = 0; i < tile.size(); ++i) {
          const float* old = output + strip.output_elements[first + i / 2] + column;
          const size_t lane = i % 2 * 4;
          if (lane + 4 <= columns) {
            tile[i] += simd::load(old + lane);
          } else {
            const size_t last = columns - 1;
            tile[i] +=
                F32x4{old[std::min(lane, last)], old[std::min(lane + 1, last)], old[last], 0};
          }
        }
        store_tile(tile, &strip.output_elements[first], columns, output + column);
      });
}

void multiply_pairs(const Strip& strip, const Product& product, int32_t* sums, size_t stride) {
  (strip.rows == 1 ? multiply_pair_rows<1> : multiply_pair_rows<kPairRows>)(strip, product, sums,
                                                                            stride);
}

[[gnu::noinline]] void multiply_pairs(const Strip& strip, const Product& product, int64_t* sums,
                                      size_t stride) {
  for_each_tile<WidePairWords, kWideRows>(
      strip, product, [&] [[gnu::always_inline]] (const auto& tile, size_t first, size_t column) {
        BITPRESS_UNROLL for (size_t i = 0; i < tile.size(); ++i) {
          int64_t* to = sums + (first + i / 2) * stride + column + i % 2 * 4;
          BITPRESS_UNROLL for (int lane = 0; lane < 4; ++lane) to[lane] = tile[i].lane(lane);
        }
      });
}

}  // namespace bitpress::kernels
