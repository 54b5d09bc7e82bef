#include "core/quantize/weights/rounding.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "core/base/half.h"
#include "core/run/kernels/hadamard.h"
#include "tests/native/weights/random_values.h"

using namespace bitpress;

TEST_CASE("the peak equals its twin's at every length, and a NaN anywhere shows") {
  for (size_t count = 0; count < 70; ++count) {
    std::vector<float> values = random_values(count, count);
    CHECK(peak_magnitude(values) == peak_magnitude_reference(values));
    if (count == 0) continue;
    values[count / 2] = -NAN;
    CHECK(std::isnan(peak_magnitude(values)));
  }
}

TEST_CASE("codes round ties to even after adding the zero point, and saturate") {
  const CodeLimits limits = code_limits(TensorType::Int8, true);
  CHECK(nearest_code(2.5F, 1, 0, limits) == 2);
  CHECK(nearest_code(2.5F, 1, 1, limits) == 4);
  CHECK(nearest_code(-INFINITY, 1, 0, limits) == -127);
  CHECK(nearest_code(-INFINITY, 1, 0, code_limits(TensorType::Int8, false)) == -128);
  CHECK(nearest_code(-100, 1, 0, code_limits(TensorType::Int4, true)) == -8);
}

TEST_CASE("vector rounding equals nearest_code for any run") {
  std::vector<float> values = random_values(203);
  for (size_t i = 0; i < 40; ++i) values[i] = (static_cast<float>(i) - 20.5F) / 64;
  values[50] = INFINITY;
  values[51] = NAN;
  std::vector<float> scales(values.size());
  std::vector<float> zero_points(values.size());
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = static_cast<float>(1 + i % 3) / 64;
    zero_points[i] = static_cast<float>(i % 7) * 20 - 60;
  }
  const CodeLimits limits = code_limits(TensorType::Int8, false);
  for (const size_t run : {1, 5, 16, 37, 203}) {
    std::vector<int8_t> codes(values.size());
    round_to_codes(values, run, scales.data(), zero_points.data(), limits, codes.data());
    for (size_t i = 0; i < codes.size(); ++i) {
      REQUIRE(codes[i] == nearest_code(values[i], scales[i / run], zero_points[i / run], limits));
    }
  }
}

TEST_CASE("packing puts the first code in the lowest bits and pads with zeros") {
  for (const int bits : {2, 4}) {
    for (const size_t count : {1, 3, 32, 131}) {
      std::vector<uint8_t> codes(count);
      std::vector<uint8_t> expected((count * bits + 7) / 8);
      for (size_t i = 0; i < count; ++i) {
        codes[i] = static_cast<uint8_t>(i * 7 / 3 % (1 << bits) - (1 << (bits - 1)));
        expected[i * bits / 8] |= (codes[i] & ((1 << bits) - 1)) << (i * bits % 8);
      }
      const auto packed = pack_in_place(codes, bits);
      CHECK(std::vector(packed.begin(), packed.end()) == expected);
    }
  }
}

TEST_CASE("narrowing to float16 equals its twin, and finite values stay finite") {
  std::vector<float> values = random_values(1003);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::ldexp(values[i], 14 - i % 42);
  std::vector<uint16_t> halves(values.size());
  narrow_to_float16(values, halves.data());
  for (size_t i = 0; i < values.size(); ++i) REQUIRE(halves[i] == float_to_float16(values[i]));
  values[0] = -1e6F;
  narrow_to_float16(values, halves.data());
  CHECK(float16_to_float(halves[0]) == -kLargestFloat16);
}

TEST_CASE("the fast Hadamard transform equals the matrix product") {
  for (const size_t size : {1, 2, 4, 8, 16, 32, 512}) {
    std::vector<float> fast = random_values(size * 5);
    std::vector<float> plain = fast;
    kernels::hadamard_transform(fast, size);
    kernels::hadamard_transform_reference(plain, size);
    for (size_t i = 0; i < fast.size(); ++i) REQUIRE(std::abs(fast[i] - plain[i]) < 1e-5F);
  }
}
