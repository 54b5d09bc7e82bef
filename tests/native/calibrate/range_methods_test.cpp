#include "core/run/calibrate/range_methods.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>

#include "core/run/kernels/extremes.h"

using namespace bitpress;

namespace {

std::vector<float> heavy_tailed(size_t count) {
  std::mt19937 random(1);
  std::student_t_distribution<float> distribution(5);
  std::vector<float> values(count);
  for (float& value : values) value = distribution(random) + 1;
  return values;
}

Histogram histogram_of(std::span<const float> values) {
  Histogram histogram;
  histogram.add(values);
  return histogram;
}

double quantization_error(std::span<const float> values, Range range, int bits) {
  const double step = (range.max - range.min) / (std::ldexp(1.0, bits) - 1);
  double sum = 0;
  for (const float value : values) {
    const double code = std::round((std::clamp(value, range.min, range.max) - range.min) / step);
    sum += std::pow(range.min + code * step - value, 2);
  }
  return sum;
}

}  // namespace

TEST_CASE("a histogram is the same for any order and any split") {
  const std::vector<float> values = {1e-30F, -1e-4F, 0, -0.0F, 0.5F, -3, 255, 1e6F, -2e6F, 7};
  const Histogram whole = histogram_of(values);
  for (size_t cut = 0; cut <= values.size(); ++cut) {
    const auto head = std::span(values).first(cut);
    const auto tail = std::span(values).subspan(cut);
    Histogram merged = histogram_of(head);
    merged.merge(histogram_of(tail));
    CHECK(merged == whole);
    Histogram backwards = histogram_of(tail);
    backwards.add(head);
    CHECK(backwards == whole);
  }
}

TEST_CASE("each ordinary value lies in its bin, and no other is counted") {
  const std::vector<float> values = {-3.3F, 0, 0.1F, 6, NAN, INFINITY, -3.4e38F};
  const auto bins = histogram_of(values).bins();
  REQUIRE(bins.size() == 4);
  for (size_t index = 0; index < bins.size(); ++index) {
    CHECK(bins[index].count == 1);
    CHECK(bins[index].low() <= values[index]);
    CHECK(values[index] <= bins[index].high());
    CHECK(bins[index].high() - bins[index].low() <= std::abs(values[index]) / 128);
  }
}

TEST_CASE("the least-error range errs no more than any on a grid") {
  const std::vector<float> values = heavy_tailed(5000);
  const Range extremes = kernels::extremes(values);
  const Range chosen = least_error_range(histogram_of(values), extremes, 4, false);
  double least = INFINITY;
  for (int low = 1; low <= 12; ++low) {
    for (int high = 1; high <= 12; ++high) {
      const Range tried{extremes.min * low / 12, extremes.max * high / 12};
      least = std::min(least, quantization_error(values, tried, 4));
    }
  }
  CHECK(quantization_error(values, chosen, 4) <= least * 1.05);
  CHECK(least < quantization_error(values, extremes, 4) / 2);
}

TEST_CASE("no method clips evenly spread values by much, or any at 16 bits") {
  std::vector<float> even(20000);
  for (size_t index = 0; index < even.size(); ++index) even[index] = index / 5000.0F - 1;
  const std::vector<float> tailed = heavy_tailed(5000);
  for (const RangeMethod method : {RangeMethod::Mse, RangeMethod::Kl}) {
    const Range range = choose_range(histogram_of(even), kernels::extremes(even),
                                     {.symmetric = false, .range_method = method});
    CHECK(range.min < -0.95F);
    CHECK(range.max > 2.85F);
    const Range extremes = kernels::extremes(tailed);
    CHECK(choose_range(histogram_of(tailed), extremes, {.bits = 16, .range_method = method}).max >
          extremes.max * 0.99F);
  }
}
