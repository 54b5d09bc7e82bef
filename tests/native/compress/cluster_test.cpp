#include "core/propose/compress/cluster.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>

using namespace bitpress;

namespace {

double error_of(const std::vector<WeightedValue>& values, const std::vector<double>& centers) {
  double error = 0;
  for (const auto& [value, weight] : values) {
    error += weight * std::pow(value - centers[nearest_center(centers, value)], 2);
  }
  return error;
}

}  // namespace

TEST_CASE("no three whole numbers serve better than the optimal centers") {
  constexpr int kValues = 14;
  std::mt19937 random(7);
  for (int round = 0; round < 20; ++round) {
    std::vector<WeightedValue> values(30);
    for (WeightedValue& entry : values) {
      entry = {static_cast<double>(random() % kValues), static_cast<double>(1 + random() % 9)};
    }
    double best = INFINITY;
    for (int a = 0; a < kValues; ++a) {
      for (int b = a + 1; b < kValues; ++b) {
        for (int c = b + 1; c < kValues; ++c)
          best = std::min(best, error_of(values, {1.0 * a, 1.0 * b, 1.0 * c}));
      }
    }
    CHECK(error_of(values, optimal_centers(values, 3, true)) == best);
  }
}

TEST_CASE("few distinct values are their own centers") {
  CHECK(optimal_centers({{2.5}, {-1}, {2.5}, {7}}, 8, false) == std::vector<double>{-1, 2.5, 7});
}

TEST_CASE("many evenly spread values get evenly spread centers") {
  std::vector<WeightedValue> values(20000);
  for (size_t i = 0; i < values.size(); ++i) values[i].value = static_cast<double>(i) / 20000;
  const std::vector<double> centers = optimal_centers(values, 4, false);
  REQUIRE(centers.size() == 4);
  for (int i = 0; i < 4; ++i) CHECK(std::abs(centers[i] - (0.125 + 0.25 * i)) < 1e-3);
}
