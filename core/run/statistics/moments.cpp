#include "core/run/statistics/moments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/run/kernels/gemm.h"

namespace bitpress {
namespace {

std::vector<double> remove_means(std::span<float> matrix, size_t columns) {
  std::vector<double> means(columns);
  if (matrix.empty()) return means;
  for (size_t first = 0; first < matrix.size(); first += columns) {
    for (size_t column = 0; column < columns; ++column) means[column] += matrix[first + column];
  }
  const size_t rows = matrix.size() / columns;
  for (double& mean : means) mean /= static_cast<double>(rows);
  const std::vector<float> narrow(means.begin(), means.end());
  for (size_t first = 0; first < matrix.size(); first += columns) {
    for (size_t column = 0; column < columns; ++column) matrix[first + column] -= narrow[column];
  }
  return means;
}

void add_squares(std::span<const float> matrix, std::vector<double>& squares) {
  for (size_t first = 0; first < matrix.size(); first += squares.size()) {
    for (size_t column = 0; column < squares.size(); ++column) {
      const double value = matrix[first + column];
      squares[column] += value * value;
    }
  }
}

template <class Number>
void add_each(std::vector<Number>& into, const std::vector<Number>& more) {
  for (size_t index = 0; index < into.size(); ++index) into[index] += more[index];
}

/// Moves `means` by `share` of the way to `other`. Gives the whole way, times `factor`.
std::vector<float> move_means(std::vector<double>& means, const std::vector<double>& other,
                              double share, double factor) {
  std::vector<float> gaps(means.size());
  for (size_t index = 0; index < means.size(); ++index) {
    const double gap = other[index] - means[index];
    means[index] += share * gap;
    gaps[index] = static_cast<float>(gap * factor);
  }
  return gaps;
}

void add_outer_product(std::vector<float>& matrix, const std::vector<float>& left,
                       const std::vector<float>& right) {
  if (matrix.empty()) return;
  for (size_t row = 0; row < left.size(); ++row) {
    float* const into = &matrix[row * right.size()];
    for (size_t column = 0; column < right.size(); ++column)
      into[column] += left[row] * right[column];
  }
}

}  // namespace

Moments Moments::zero(const Wanted& wanted) {
  if (wanted.gram && wanted.columns > kMostGramColumns) {
    fail(ErrorKind::Limit, "GPTQ needs a Hessian of ", wanted.columns, " by ", wanted.columns,
         " values; the limit is ", kMostGramColumns, " by ", kMostGramColumns, ".");
  }
  Moments moments;
  moments.squares.resize(wanted.columns);
  moments.error_squares.resize(wanted.outputs);
  if (wanted.gram) moments.gram.resize(wanted.columns * wanted.columns);
  if (wanted.cross) moments.cross.resize(wanted.columns * wanted.outputs);
  return moments;
}

Moments Moments::of(const Wanted& wanted, std::span<float> inputs, std::span<float> errors) {
  Moments moments = zero(wanted);
  if (wanted.centred) {
    moments.means = remove_means(inputs, wanted.columns);
    moments.error_means = remove_means(errors, wanted.outputs);
  }
  moments.add(inputs);
  add_squares(errors, moments.error_squares);
  if (wanted.cross) {
    const auto rows = static_cast<size_t>(moments.rows);
    kernels::gemm(kernels::Matrix::row_major(inputs.data(), rows, wanted.columns).transposed(),
                  kernels::Matrix::row_major(errors.data(), rows, wanted.outputs),
                  moments.cross.data(), wanted.outputs);
  }
  return moments;
}

void Moments::add(std::span<const float> inputs) {
  const size_t count = inputs.size() / columns();
  rows += static_cast<int64_t>(count);
  add_squares(inputs, squares);
  if (!gram.empty())
    kernels::add_gram(kernels::Matrix::row_major(inputs.data(), count, columns()), gram.data());
}

void Moments::merge(Moments more) {
  if (more.rows == 0) return;
  if (rows == 0) {
    *this = std::move(more);
    return;
  }
  add_each(squares, more.squares);
  add_each(gram, more.gram);
  add_each(cross, more.cross);
  add_each(error_squares, more.error_squares);
  if (!means.empty()) {
    // Chan's formula: the gap between the two means counts as one more row.
    const double share = static_cast<double>(more.rows) / static_cast<double>(rows + more.rows);
    const double factor = std::sqrt(static_cast<double>(rows) * share);
    const std::vector<float> input = move_means(means, more.means, share, factor);
    const std::vector<float> error = move_means(error_means, more.error_means, share, factor);
    add_squares(input, squares);
    add_squares(error, error_squares);
    add_outer_product(gram, input, input);
    add_outer_product(cross, input, error);
  }
  rows += more.rows;
}

bool Moments::is_finite() const {
  // No product of two columns exceeds the larger of their squares.
  const auto is_small = [](double value) { return std::abs(value) < 1e36; };
  return std::ranges::all_of(squares, is_small) && std::ranges::all_of(error_squares, is_small) &&
         std::ranges::all_of(means, is_small) && std::ranges::all_of(error_means, is_small);
}

}  // namespace bitpress
