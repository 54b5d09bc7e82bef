#include "core/quantize/weights/weights.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/quantize/weights/rounding.h"
#include "tests/native/weights/random_values.h"

using namespace bitpress;

namespace {

constexpr WeightFormat kInt4Blocks{TensorType::Int4, true, Granularity::Block, 0, 32};
constexpr WeightFormat kInt8Rows{TensorType::Int8, true, Granularity::Channel};

double noise_of(const WeightRequest& request) {
  return measure_weight_error(request.weight, request.format, choose_weight(request), 1 << 30)
      .noise;
}

/// Notes the largest read.
struct WatchedSource final : ByteSource {
  uint64_t size() const override { return data.size(); }
  void read(uint64_t offset, MutableByteView into) const override {
    largest_read = std::max(largest_read, into.size());
    data.read(offset, into);
  }
  Data data;
  mutable size_t largest_read = 0;
};

}  // namespace

TEST_CASE("min/max gives each channel of any axis its own scale, reading only pieces") {
  const Shape shape{37, 101, 43};
  const std::vector<float> values = random_values(37 * 101 * 43);
  const auto source = std::make_shared<WatchedSource>();
  source->data = Data::copy_of(bytes_of(values));
  const Weight weight{"weight", shape, Data(source)};
  const size_t strides[] = {101 * 43, 43, 1};
  for (const int axis : {0, 1, 2}) {
    const WeightFormat format{TensorType::Int8, axis == 1, Granularity::Channel, axis};
    const auto channel_of = [&](size_t i) { return i / strides[axis] % shape[axis]; };
    std::vector<Range> ranges(shape[axis]);
    for (size_t i = 0; i < values.size(); ++i)
      ranges[channel_of(i)].include({values[i], values[i]});

    const auto codes = encode_weight(weight, format, choose_weight({weight, format}));
    std::vector<int8_t> expected;
    const CodeLimits limits = code_limits(format.type, format.symmetric);
    for (size_t i = 0; i < values.size(); ++i) {
      const auto [scale, zero] = affine_parameters(ranges[channel_of(i)], format.type, axis == 1);
      expected.push_back(nearest_code(values[i], scale, zero, limits));
    }
    CHECK((codes.to_vector<int8_t>() == expected));
  }
  CHECK(source->largest_read < source->size());
}

TEST_CASE("any range of the encoded bytes equals that part of the whole") {
  const Weight weight = weight_of({3, 96}, random_values(288));
  for (const WeightFormat format :
       {kInt4Blocks, kInt8Rows, WeightFormat{TensorType::Int2}, WeightFormat{TensorType::Int16},
        WeightFormat{TensorType::Float16}}) {
    const Data encoded = encode_weight(weight, format, choose_weight({weight, format}));
    const auto whole = encoded.to_vector<uint8_t>();
    for (size_t start = 0; start + 19 <= whole.size(); start += 7) {
      REQUIRE(encoded.slice(start, 19).to_vector<uint8_t>() ==
              std::vector(whole.begin() + start, whole.begin() + start + 19));
    }
  }
}

TEST_CASE("block scales are normal float16 values for blocks of zeros, tiny or huge values") {
  std::vector<float> values(160);
  values[100] = -INFINITY;
  std::fill_n(&values[32], 32, 1e-9F);
  std::fill_n(&values[64], 32, 1e30F);
  for (const Algorithm algorithm : {Algorithm::MinMax, Algorithm::Octav, Algorithm::Mse}) {
    const auto choice = choose_weight({weight_of({1, 160}, values), kInt4Blocks, algorithm});
    REQUIRE(choice.block_scales.size() == 10);
    for (const uint16_t bits : choice.block_scales.to_vector<uint16_t>()) {
      CHECK(float16_to_float(bits) >= kSmallestNormalFloat16);
      CHECK(float16_to_float(bits) <= kLargestFloat16);
    }
  }
}

TEST_CASE("sentinels stay out of the range and take the lowest code; NaN is refused") {
  const WeightFormat format{.symmetric = false};
  const Weight weight = weight_of({3}, {-INFINITY, -3.4e38F, 2.55F});
  const WeightChoice choice = choose_weight({weight, format});
  CHECK(choice.scales == std::vector{2.55F / 255});
  CHECK(encode_weight(weight, format, choice).to_vector<int8_t>() ==
        std::vector<int8_t>{-128, -128, 127});
  for (const Algorithm algorithm : {Algorithm::MinMax, Algorithm::Octav}) {
    CHECK_THROWS_AS(choose_weight({weight_of({2}, {1, NAN}), {}, algorithm}), Error);
  }
}

TEST_CASE("a scale floor widens only its own channel") {
  const float floors[] = {1e-3F, 1e-3F};
  const auto choice = choose_weight(
      {.weight = weight_of({2, 1}, {1e-9F, 1.27F}), .format = kInt8Rows, .scale_floors = floors});
  CHECK(choice.scales == std::vector{1e-3F, 1.27F / 127});
}

TEST_CASE("the searches beat min/max at every width, on strided channels too") {
  const Weight weight = weight_of({150, 6}, random_values(900));
  for (const TensorType type : {TensorType::Int2, TensorType::Int4, TensorType::Int8}) {
    const WeightFormat format{type, true, Granularity::Channel, 1};
    for (const Algorithm algorithm : {Algorithm::Octav, Algorithm::Mse, Algorithm::Oscar}) {
      CHECK(noise_of({weight, format, algorithm}) < noise_of({weight, format}));
    }
  }
}

TEST_CASE("recovery finds a grid on which no two values are neighbours") {
  constexpr float kStep = 0.0137F;
  const Weight weight = weight_of({1, 4}, {0, 2 * kStep, -5 * kStep, -8 * kStep});
  const WeightFormat format{TensorType::Int4, true, Granularity::Channel};
  CHECK(choose_weight({weight, format, Algorithm::WeightRecovery}).scales == std::vector{kStep});

  WeightRequest never_quantized{weight_of({1, 64}, random_values(64)), format,
                                Algorithm::WeightRecovery};
  CHECK_THROWS_AS(choose_weight(never_quantized), Error);
  never_quantized.skip_checks = true;
  CHECK(noise_of(never_quantized) < noise_of({never_quantized.weight, format}));
}
