#pragma once

// Products of float matrices, for callers outside the convolutions.

#include <cstddef>
#include <cstdint>

namespace bitpress::kernels {

/// A view of a matrix. Strides count elements.
struct Matrix {
  const float* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  size_t row_stride = 0;
  size_t column_stride = 1;

  static Matrix row_major(const float* data, size_t rows, size_t columns) {
    return {data, rows, columns, columns, 1};
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  float at(size_t row, size_t column) const {
    return data[row * row_stride + column * column_stride];
  }
};

enum class Update : uint8_t { Assign, Add, Subtract };

/// c = a * b, c += a * b or c -= a * b, where c has a.rows rows, `c_stride` elements apart, of
/// b.columns each. Any strides are fast. A large product is spread over the free threads,
/// which changes no bit of it. Precondition: a.columns == b.rows.
void gemm(const Matrix& a, const Matrix& b, float* c, size_t c_stride,
          Update update = Update::Assign);
void gemm_reference(const Matrix& a, const Matrix& b, float* c, size_t c_stride,
                    Update update = Update::Assign);

/// gram += transpose(x) * x, at half the cost of gemm. `gram` is symmetric, of order x.columns.
void add_gram(const Matrix& x, float* gram);
void add_gram_reference(const Matrix& x, float* gram);

}  // namespace bitpress::kernels
