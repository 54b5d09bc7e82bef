#include "core/run/kernels/gemm.h"

#include <algorithm>
#include <array>

#include "core/base/tasks.h"
#include "core/run/kernels/lanes.h"
#include "core/run/kernels/panels.h"
#include "core/run/kernels/tiles.h"

namespace bitpress::kernels {
namespace {

// A packed block of b stays in the second-level cache while every row of a passes by.
constexpr size_t kBlockDepth = 256;
constexpr size_t kBlockColumns = 256;

/// A task takes at least this many multiplications, which is several times as long as waking a
/// thread takes.
constexpr uint64_t kLeastTaskProducts = uint64_t{1} << 21;

Matrix block_of(const Matrix& m, size_t row, size_t rows, size_t column, size_t columns) {
  return {m.data + row * m.row_stride + column * m.column_stride, std::min(rows, m.rows - row),
          std::min(columns, m.columns - column), m.row_stride, m.column_stride};
}

/// Reads b row by row, as it lies in memory. Precondition: whole panels of adjacent columns.
[[gnu::noinline]] void pack_rows(const Matrix& b, float* panels) {
  const size_t panel_floats = panel_bytes(kPanelWidth, b.rows) / 4;
  for (size_t row = 0; row <= b.rows; ++row) {
    float* to = panels + row * kPanelWidth;
    for (size_t column = 0; column < b.columns; column += kPanelWidth, to += panel_floats) {
      BITPRESS_UNROLL for (size_t lane = 0; lane < kPanelWidth; lane += 4) {
        simd::store(to + lane, row == 0
                                   ? F32x4{}
                                   : simd::load(b.data + (row - 1) * b.row_stride + column + lane));
      }
    }
  }
}

void pack_block(const Matrix& b, bool negate, float* panels) {
  const size_t whole = b.column_stride == 1 ? b.columns - b.columns % kPanelWidth : 0;
  pack_rows(block_of(b, 0, b.rows, 0, whole), panels);

  std::array<int32_t, kBlockDepth> order;
  for (size_t row = 0; row < b.rows; ++row) order[row] = static_cast<int32_t>(row * b.row_stride);
  pack_panels({b.data, nullptr, sizeof(float), b.column_stride, {order.data(), b.rows}}, whole,
              b.columns, kPanelWidth, reinterpret_cast<uint8_t*>(panels + whole * (b.rows + 1)));

  if (!negate) return;
  const size_t columns = (b.columns + kPanelWidth - 1) / kPanelWidth * kPanelWidth;
  for (size_t i = 0; i < columns * (b.rows + 1); ++i) panels[i] = -panels[i];
}

[[gnu::noinline]] Matrix with_adjacent_columns(const Matrix& a, float* copy) {
  if (a.column_stride == 1) return a;
  for (size_t column = 0; column < a.columns; ++column) {
    for (size_t row = 0; row < a.rows; ++row) copy[row * a.columns + column] = a.at(row, column);
  }
  return Matrix::row_major(copy, a.rows, a.columns);
}

void add_block_product(const Matrix& a, const float* panels, size_t columns, float* c,
                       size_t c_stride) {
  constexpr std::array<uint32_t, 1> kOneRun{0};
  std::array<float, kStripRows * kBlockDepth> copy;
  for (size_t first = 0; first < a.rows; first += kStripRows) {
    const Matrix rows =
        with_adjacent_columns(block_of(a, first, kStripRows, 0, a.columns), copy.data());
    Strip strip;
    strip.rows = rows.rows;
    for (size_t row = 0; row < rows.rows; ++row) {
      strip.input_bytes[row] = row * rows.row_stride * sizeof(float);
      strip.output_elements[row] = row * c_stride;
    }
    strip.fill_up();
    const Product product{reinterpret_cast<const uint8_t*>(rows.data), kOneRun, a.columns,
                          reinterpret_cast<const uint8_t*>(panels), columns};
    multiply_and_add_floats(strip, product, c + first * c_stride);
  }
}

void mirror_upper_triangle(float* matrix, size_t order) {
  constexpr size_t kBlock = 16;
  for (size_t first = 0; first < order; first += kBlock) {
    for (size_t row = first + 1; row < order; ++row) {
      for (size_t column = first; column < std::min(first + kBlock, row); ++column) {
        matrix[row * order + column] = matrix[column * order + row];
      }
    }
  }
}

void gemm_on_this_thread(const Matrix& a, const Matrix& b, float* c, size_t c_stride,
                         Update update) {
  if (update == Update::Assign) {
    for (size_t row = 0; row < a.rows; ++row) std::fill_n(c + row * c_stride, b.columns, 0.0F);
  }
  alignas(64) std::array<float, kBlockColumns*(kBlockDepth + 1)> panels;
  for (size_t column = 0; column < b.columns; column += kBlockColumns) {
    for (size_t depth = 0; depth < b.rows; depth += kBlockDepth) {
      const Matrix block = block_of(b, depth, kBlockDepth, column, kBlockColumns);
      pack_block(block, update == Update::Subtract, panels.data());
      add_block_product(block_of(a, 0, a.rows, depth, kBlockDepth), panels.data(), block.columns,
                        c + column, c_stride);
    }
  }
}

/// The least multiple of `unit` lines that is worth a task, where a line takes `products`.
size_t lines_a_task(size_t unit, uint64_t products) {
  return unit * static_cast<size_t>(1 + kLeastTaskProducts / (unit * products + 1));
}

}  // namespace

// A task takes whole panels or whole strips, so each element is computed as it is by one thread. It
// takes several, since each task packs b or transposes a again.
void gemm(const Matrix& a, const Matrix& b, float* c, size_t c_stride, Update update) {
  if (uint64_t{a.rows} * a.columns * b.columns < 2 * kLeastTaskProducts) {
    gemm_on_this_thread(a, b, c, c_stride, update);
  } else if (a.rows > b.columns) {
    for_each_range(a.rows, lines_a_task(2 * kStripRows, uint64_t{b.rows} * b.columns),
                   [&](size_t first, size_t end) {
                     gemm_on_this_thread(block_of(a, first, end - first, 0, a.columns), b,
                                         c + first * c_stride, c_stride, update);
                   });
  } else {
    for_each_range(b.columns, lines_a_task(8 * kPanelWidth, uint64_t{a.rows} * a.columns),
                   [&](size_t first, size_t end) {
                     gemm_on_this_thread(a, block_of(b, 0, b.rows, first, end - first), c + first,
                                         c_stride, update);
                   });
  }
}

void gemm_reference(const Matrix& a, const Matrix& b, float* c, size_t c_stride, Update update) {
  for (size_t row = 0; row < a.rows; ++row) {
    for (size_t column = 0; column < b.columns; ++column) {
      float sum = 0;
      for (size_t k = 0; k < a.columns; ++k) sum += a.at(row, k) * b.at(k, column);
      float& result = c[row * c_stride + column];
      result = update == Update::Assign ? sum : update == Update::Add ? result + sum : result - sum;
    }
  }
}

void add_gram(const Matrix& x, float* gram) {
  const size_t order = x.columns;
  // Narrower blocks waste less on the diagonal, and wider ones transpose x less often.
  const size_t step = order > 4 * kBlockColumns ? kBlockColumns : kBlockColumns / 2;
  const size_t blocks = (order + step - 1) / step;
  // The last block is the tallest, so it starts first.
  const auto add_block = [&](size_t task) {
    const size_t column = (blocks - 1 - task) * step;
    gemm(block_of(x, 0, x.rows, 0, column + step).transposed(),
         block_of(x, 0, x.rows, column, step), gram + column, order, Update::Add);
  };
  for_each_task(blocks, add_block,
                {.is_sequential = uint64_t{order} * order * x.rows < 4 * kLeastTaskProducts});
  mirror_upper_triangle(gram, order);
}

void add_gram_reference(const Matrix& x, float* gram) {
  gemm_reference(x.transposed(), x, gram, x.columns, Update::Add);
}

}  // namespace bitpress::kernels
