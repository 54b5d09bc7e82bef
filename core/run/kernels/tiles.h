#pragma once

// The innermost loops of every matrix product: a few rows times one panel, summed in registers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace bitpress::kernels {

class FloatFinish;

inline constexpr size_t kPanelWidth = 8;

/// The rows of one call. V8 runs a function's optimized code only from its next call on.
inline constexpr size_t kStripRows = 60;

/// Rows of the left operand, and where their results go.
struct Strip {
  size_t rows = 0;
  std::array<uint32_t, kStripRows> input_bytes;
  std::array<uint32_t, kStripRows> output_elements;

  /// Repeats the last row, so that every tile is whole.
  void fill_up();
};

/// A row is read as runs of equal length: one for a matrix, one a line for a convolution's window.
struct Product {
  const uint8_t* input = nullptr;
  std::span<const uint32_t> run_offset_bytes;
  size_t run_words = 0;
  const uint8_t* panels = nullptr;
  size_t columns = 0;
};

void multiply_floats(const Strip& strip, const Product& product, FloatFinish& finish,
                     float* output);
void multiply_and_add_floats(const Strip& strip, const Product& product, float* output);

/// `sums` takes kStripRows rows, `stride` apart, of whole panels. The 32-bit form wraps.
void multiply_floats(const Strip& strip, const Product& product, float* sums, size_t stride);
void multiply_pairs(const Strip& strip, const Product& product, int32_t* sums, size_t stride);
void multiply_pairs(const Strip& strip, const Product& product, int64_t* sums, size_t stride);

/// The most words that the 64-bit form can sum.
inline constexpr size_t kMostWideWords = 65535;

}  // namespace bitpress::kernels
