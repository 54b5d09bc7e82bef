#include "core/fit/gptq.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/run/kernels/gemm.h"
#include "tests/native/weights/random_values.h"

using namespace bitpress;

namespace {

constexpr float kScale = 0.25F;
constexpr GptqGrid kGrid{{&kScale, 1}, {}, -8, 7};

/// Of inputs in which neighbouring columns are alike.
std::vector<float> correlated_hessian(size_t columns, size_t samples) {
  std::vector<float> inputs = random_values(columns * samples, 7);
  for (size_t i = 1; i < inputs.size(); ++i) inputs[i] += 0.8F * inputs[i - 1];
  std::vector<float> hessian(columns * columns);
  kernels::add_gram(kernels::Matrix::row_major(inputs.data(), samples, columns), hessian.data());
  return hessian;
}

/// Makes column `pivot` of the row-major `matrix` a unit vector by row operations.
void eliminate(std::vector<double>& matrix, size_t width, size_t pivot) {
  double* pivot_row = &matrix[pivot * width];
  const double divisor = pivot_row[pivot];
  for (size_t j = 0; j < width; ++j) pivot_row[j] /= divisor;
  for (size_t start = 0; start < matrix.size(); start += width) {
    const double factor = start == pivot * width ? 0 : matrix[start + pivot];
    for (size_t j = 0; j < width; ++j) matrix[start + j] -= factor * pivot_row[j];
  }
}

/// The method as first published: invert, then remove one column from the inverse at a time.
std::vector<int8_t> textbook_gptq(const std::vector<float>& weights,
                                  const std::vector<float>& hessian, size_t n) {
  double trace = 0;
  for (size_t i = 0; i < n; ++i) trace += hessian[i * n + i];
  std::vector<double> augmented(n * 2 * n);
  for (size_t i = 0; i < n; ++i) {
    std::copy_n(&hessian[i * n], n, &augmented[i * 2 * n]);
    augmented[i * 2 * n + i] += 0.01 * trace / n;
    augmented[i * 2 * n + n + i] = 1;
  }
  for (size_t i = 0; i < n; ++i) eliminate(augmented, 2 * n, i);
  std::vector<double> inverse(n * n);
  for (size_t i = 0; i < n; ++i) std::copy_n(&augmented[i * 2 * n + n], n, &inverse[i * n]);

  std::vector<size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return hessian[i * n + i]; });
  std::vector<double> values(weights.begin(), weights.end());
  std::vector<int8_t> codes(values.size());
  for (const size_t k : order) {
    eliminate(inverse, n, k);
    for (size_t row = 0; row < values.size(); row += n) {
      const double code = std::clamp(std::rint(values[row + k] / kScale), -8.0, 7.0);
      const double error = values[row + k] - code * kScale;
      codes[row + k] = static_cast<int8_t>(code);
      for (size_t j = 0; j < n; ++j) values[row + j] -= error * inverse[k * n + j];
    }
  }
  return codes;
}

}  // namespace

TEST_CASE("the blocked solver gives the textbook's codes") {
  for (const auto [rows, columns] : {std::pair<size_t, size_t>{8, 139}, {261, 13}, {1, 1}}) {
    const auto hessian = correlated_hessian(columns, 200);
    const auto weights = random_values(rows * columns);
    CHECK(GptqSolver(hessian, columns).round(weights, kGrid) ==
          textbook_gptq(weights, hessian, columns));
  }
}

TEST_CASE("inputs that were always zero leave plain rounding, and a false Hessian is refused") {
  const std::vector<float> weights{0.3F, -0.6F, 0.9F, 5};
  CHECK(GptqSolver(std::vector<float>(4), 2).round(weights, kGrid) ==
        std::vector<int8_t>{1, -2, 4, 7});
  CHECK_THROWS_AS(GptqSolver(std::vector<float>{1, NAN, NAN, 1}, 2), Error);
  CHECK_THROWS_AS(GptqSolver(std::vector<float>{1, 1e6F, 1e6F, 1}, 2), Error);
}
