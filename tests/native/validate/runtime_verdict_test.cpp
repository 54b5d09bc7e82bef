#include "core/validate/runtime_verdict.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>

#include "tests/native/runtime/chain.h"

namespace bitpress {
namespace {

constexpr int32_t kWidth = 4;

/// The original negates its input. On the runtime, the result does so with noise of this SNR.
bool is_fault_at(double runtime_db, OpCode in_interpreter) {
  const Model original = chain({OpCode::Neg}, kWidth);
  const Model result = chain({in_interpreter}, kWidth);
  const TensorIndex output{1};
  const auto noise = static_cast<float>(std::pow(10, -runtime_db / 20));
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<Sample> samples(32);
  std::vector<PortValues> expected(samples.size());
  std::vector<PortValues> found(samples.size());
  for (size_t number = 0; number < samples.size(); ++number) {
    std::vector<float> input(kWidth);
    for (float& value : input) {
      value = normal(random);
      expected[number][output].push_back(-value);
      found[number][output].push_back(noise * normal(random) - value);
    }
    samples[number].inputs = {{TensorType::Float32, {kWidth}, Data::copy_of(bytes_of(input))}};
  }
  return judge_runtime({.original = original,
                        .result = result,
                        .samples = samples,
                        .basis = Basis::HeldOut,
                        .thresholds = {},
                        .expected = expected,
                        .found = found})
      .is_fault;
}

TEST_CASE("a runtime is at fault only where it is poor, and worse than our interpreter") {
  CHECK_FALSE(is_fault_at(70, OpCode::Neg));
  CHECK_FALSE(is_fault_at(32, OpCode::Neg));
  CHECK(is_fault_at(22, OpCode::Neg));
  CHECK(is_fault_at(0, OpCode::Neg));
  CHECK(is_fault_at(NAN, OpCode::Neg));
  CHECK_FALSE(is_fault_at(0, OpCode::Abs));
}

}  // namespace
}  // namespace bitpress
