#include "core/search/regression.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>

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
    const std::vector<float> gram = gram_of(Matrix::row_major(inputs.data(), 3 * order, order));
    const std::vector<float> truth = noise(order * 5, 2);
    std::vector<float> sides = product(Matrix::row_major(gram.data(), order, order),
                                       Matrix::row_major(truth.data(), order, 5));
    for (size_t index = 0; index < sides.size(); ++index) sides[index] += 0.5F * truth[index];
    REQUIRE(solve_ridge(gram, order, 0.5F, sides));
    CHECK(largest_difference(truth, sides) < 1e-3F);
  }
  std::vector<float> sides = {1};
  CHECK_FALSE(solve_ridge(std::vector<float>{0}, 1, 0, sides));
}

TEST_CASE("regression finds errors that follow the inputs, and leaves others alone") {
  constexpr size_t kRows = 200;
  constexpr size_t kColumns = 20;
  constexpr size_t kOutputs = 6;
  const std::vector<float> inputs = noise(2 * kRows * kColumns, 3);
  const auto change_for = [&](const std::vector<float>& errors) {
    const auto half = [&](size_t first) {
      return Observations{Matrix::row_major(&inputs[first * kColumns], kRows, kColumns),
                          Matrix::row_major(&errors[first * kOutputs], kRows, kOutputs)};
    };
    return cancelling_change(half(0), gram_of(half(0).inputs), half(kRows));
  };
  const std::vector<float> truth = noise(kColumns * kOutputs, 4);
  const std::vector<float> linear = product(Matrix::row_major(inputs.data(), 2 * kRows, kColumns),
                                            Matrix::row_major(truth.data(), kColumns, kOutputs));
  CHECK(largest_difference(truth, change_for(linear)) < 0.02F);
  CHECK(change_for(noise(2 * kRows * kOutputs, 5)).empty());
}
