#include "core/fit/regression.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>

#include "core/fit/cholesky.h"
#include "core/run/kernels/gemm.h"

using namespace bitpress;
using kernels::Matrix;

namespace {

std::vector<float> noise(size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> distribution;
  std::vector<float> values(count);
  for (float& value : values) value = distribution(random);
  return values;
}

std::vector<float> gram_of(const Matrix& inputs) {
  std::vector<float> gram(inputs.columns * inputs.columns);
  kernels::add_gram_reference(inputs, gram.data());
  return gram;
}

std::vector<float> product(const Matrix& a, const Matrix& b) {
  std::vector<float> result(a.rows * b.columns);
  kernels::gemm_reference(a, b, result.data(), b.columns);
  return result;
}

float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = 0;
  for (size_t index = 0; index < a.size(); ++index) {
    largest = std::max(largest, std::abs(a[index] - b.at(index)));
  }
  return largest;
}

}  // namespace

TEST_CASE("the solver inverts a product, across its blocks") {
  for (const size_t order : {1, 7, 48, 101}) {
    const std::vector<float> inputs = noise(3 * order * order, 1);
    std::vector<float> gram = gram_of(Matrix::row_major(inputs.data(), 3 * order, order));
    const std::vector<float> truth = noise(order * 5, 2);
    std::vector<float> sides = product(Matrix::row_major(gram.data(), order, order),
                                       Matrix::row_major(truth.data(), order, 5));
    for (size_t index = 0; index < sides.size(); ++index) sides[index] += 0.5F * truth[index];
    for (size_t row = 0; row < order; ++row) gram[row * order + row] += 0.5F;
    REQUIRE(factor_cholesky(gram.data(), order));
    solve_factored(gram.data(), order, sides.data(), 5);
    CHECK(largest_difference(truth, sides) < 1e-3F);
  }
  float zero = 0;
  CHECK_FALSE(factor_cholesky(&zero, 1));
}

TEST_CASE("regression finds errors that follow the inputs, and leaves others alone") {
  constexpr size_t kRows = 200;
  constexpr size_t kColumns = 20;
  constexpr size_t kOutputs = 6;
  std::vector<float> inputs = noise(2 * kRows * kColumns, 3);
  const auto change_for = [&](std::vector<float> errors) {
    const auto half = [&](size_t first) {
      return Moments::of({.columns = kColumns, .outputs = kOutputs, .gram = true, .cross = true},
                         std::span(inputs).subspan(first * kColumns, kRows * kColumns),
                         std::span(errors).subspan(first * kOutputs, kRows * kOutputs));
    };
    const Moments fitted = half(0);
    const Moments checked = half(kRows);
    return Regression(fitted, checked).cancelling_change(0, kOutputs);
  };
  const std::vector<float> truth = noise(kColumns * kOutputs, 4);
  const std::vector<float> linear = product(Matrix::row_major(inputs.data(), 2 * kRows, kColumns),
                                            Matrix::row_major(truth.data(), kColumns, kOutputs));
  CHECK(largest_difference(truth, change_for(linear)) < 0.02F);
  CHECK(change_for(noise(2 * kRows * kOutputs, 5)).empty());
}

TEST_CASE("centred moments of two parts merge into those of the whole") {
  constexpr size_t kColumns = 5;
  constexpr size_t kOutputs = 3;
  const auto moments_of = [](size_t first, size_t rows) {
    std::vector<float> inputs = noise(40 * kColumns, 6);
    std::vector<float> errors = noise(40 * kOutputs, 7);
    for (size_t index = 0; index < 10 * kColumns; ++index) inputs[index] += 3;
    for (size_t index = 0; index < 10 * kOutputs; ++index) errors[index] -= 2;
    return Moments::of({kColumns, kOutputs, true, true, true},
                       std::span(inputs).subspan(first * kColumns, rows * kColumns),
                       std::span(errors).subspan(first * kOutputs, rows * kOutputs));
  };
  Moments merged = moments_of(0, 10);
  merged.merge(moments_of(10, 30));
  const Moments whole = moments_of(0, 40);
  CHECK(largest_difference(whole.gram, merged.gram) < 1e-3F);
  CHECK(largest_difference(whole.cross, merged.cross) < 1e-3F);
  CHECK(std::abs(whole.means[0] - merged.means[0]) < 1e-6);
  CHECK(std::abs(whole.error_squares[0] - merged.error_squares[0]) < 1e-3);
}
