#include "core/base/half.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

using namespace bitpress;

TEST_CASE("every float16 survives a round trip through float32") {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const float value = float16_to_float(static_cast<uint16_t>(bits));
    if (!std::isnan(value) && float_to_float16(value) != bits) FAIL("bits " << bits);
  }
  CHECK(float16_to_float(0x3C00) == 1.0F);
  CHECK(float16_to_float(0x0001) == 0x1p-24F);
}

TEST_CASE("narrowing rounds ties to even and overflows to infinity") {
  CHECK(float_to_float16(1.0F + 0x1p-11F) == 0x3C00);
  CHECK(float_to_float16(1.0F + 0x3p-11F) == 0x3C02);
  CHECK(float_to_float16(65519.0F) == 0x7BFF);
  CHECK(float_to_float16(65520.0F) == 0x7C00);
  CHECK(float_to_bfloat16(1.0F + 0x1p-8F) == 0x3F80);
  CHECK(float_to_bfloat16(1.0F + 0x3p-8F) == 0x3F82);
}
