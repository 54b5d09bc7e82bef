#include "core/run/kernels/elementwise.h"

#include <numeric>

#include "core/run/kernels/convert.h"
#include "tests/native/kernels/twins.h"

using namespace twins;

namespace {

struct Operands {
  Broadcast layout;
  size_t a_count = 1;
  size_t b_count = 1;
  size_t count = 1;
};

Operands broadcast_operands(Random& random) {
  std::vector<int32_t> a;
  std::vector<int32_t> b;
  Operands operands;
  for (int axes_left = random.between(0, 4); axes_left > 0; --axes_left) {
    const int32_t extent = random.between(1, axes_left == 1 ? 45 : 4);
    const int repeated = random.between(0, 4);
    a.push_back(repeated == 0 ? 1 : extent);
    b.push_back(repeated == 1 ? 1 : extent);
    operands.a_count *= a.back();
    operands.b_count *= b.back();
    operands.count *= extent;
  }
  operands.layout = Broadcast(a, b);
  return operands;
}

}  // namespace

TEST_CASE("a broadcast pairs each output with the right operands") {
  std::vector<std::array<size_t, 3>> visits;
  Broadcast({2, 1, 2}, {2, 1}).for_each([&](size_t a, size_t b, size_t output) {
    visits.push_back({a, b, output});
  });
  CHECK(
      visits ==
      std::vector<std::array<size_t, 3>>{
          {0, 0, 0}, {1, 0, 1}, {0, 1, 2}, {1, 1, 3}, {2, 0, 4}, {3, 0, 5}, {2, 1, 6}, {3, 1, 7}});
  CHECK(Broadcast({3, 0}, {3, 1}).planes() == 0);
}

TEST_CASE("float elementwise ops equal the reference") {
  for_seeds(200, [](Random& random) {
    const auto op =
        static_cast<Elementwise>(random.between(0, static_cast<int>(Elementwise::Copy)));
    const Operands operands = broadcast_operands(random);
    const Memory a = random.floats(operands.a_count);
    const Memory b = random.floats(operands.b_count);
    const Range limits = random.limits();
    compare<float>(operands.count, 0, [&](bool is_fast, float* output) {
      return (is_fast ? map_floats : map_floats_reference)(op, operands.layout, floats(a),
                                                           floats(b), limits, true, output);
    });
  });
}

TEST_CASE("arithmetic on codes equals the reference") {
  for_seeds(900, [](Random& random) {
    using enum Elementwise;
    const Elementwise op = random.one_of({Add, Subtract, Multiply, Prelu, Copy});
    const CodeType type = kCodeTypes[random.between(0, 2)];
    const auto scale = [&] {
      return std::ldexp(random.one_of({1.0F, random.real(1, 2)}), random.between(-3, 3));
    };
    const bool is_product = op == Elementwise::Multiply || op == Elementwise::Prelu;
    const float b_unit =
        is_product ? (type == CodeType::Int16 ? 0x1p-15F : 0x1p-7F) * random.one_of({1.0F, -1.0F})
                   : 1;
    const CodeArithmetic arithmetic(op, random.format(type, scale()),
                                    random.format(type, scale() * b_unit),
                                    random.format(type, scale()));
    const Operands operands = broadcast_operands(random);
    const Memory a = random.codes(arithmetic.a, operands.a_count);
    const Memory b = random.codes(arithmetic.b, operands.b_count);
    compare_codes(type, operands.count, [&](bool is_fast, void* output) {
      (is_fast ? map_codes : map_codes_reference)(arithmetic, operands.layout, a.data(), b.data(),
                                                  output);
    });
  });
}

TEST_CASE("rectifying equals the reference for every int16 code, at every shift that it takes") {
  Memory codes(sizeof(int16_t) << 16);
  std::iota(codes.as<uint16_t>().begin(), codes.as<uint16_t>().end(), 0);
  int shift = -16;
  for_seeds(33, [&](Random& random) {
    const int32_t lowest = random.one_of({0, 0, 5});
    const CodeFormat input{CodeType::Int16, 1, 0, -32768, 32767};
    CodeArithmetic arithmetic(Elementwise::Copy, input, input,
                              {CodeType::Int16, 1, 0, lowest, random.one_of({32767, 6000})});
    const int32_t any_mantissa = random.between(1 << 30, INT32_MAX);
    for (const int32_t mantissa : {1 << 30, INT32_MAX, any_mantissa}) {
      arithmetic.output_multiplier = {mantissa, shift};
      REQUIRE(can_rectify(arithmetic) == (std::abs(shift) < 16));
      if (!can_rectify(arithmetic)) continue;
      const auto part = codes.as<int16_t>().first((1 << 16) - random.between(0, 7));
      std::vector<int16_t> expected(part.size());
      std::ranges::transform(part, expected.begin(),
                             [&](int16_t code) { return arithmetic.exact(code, 1); });
      std::vector<int16_t> actual(part.size());
      rectify(arithmetic, part, actual.data());
      CHECK(std::ranges::equal(actual, expected));
    }
    ++shift;
  });
}

TEST_CASE("conversions equal the reference, on ties and non-finite values too") {
  for_seeds(90, [](Random& random) {
    const size_t count = random.between(1, 70);
    const CodeFormat format = random.format(kCodeTypes[random.between(0, 2)], 0x1p-7F);
    Memory memory = random.floats(count);
    const std::span<float> values = memory.as<float>();
    const bool is_symmetric = random.between(0, 1) == 0;
    CHECK(extremes(values) == extremes_reference(values));
    compare<int16_t>(count, 0, [&](bool is_fast, int16_t* output) {
      CHECK((is_fast ? quantize_dynamically : quantize_dynamically_reference)(values, is_symmetric,
                                                                              output) > 0);
    });

    for (size_t i = 0; i < count; i += 2) {
      const float tie = (static_cast<float>(random.between(-99, 99)) + 0.5F) * format.scale;
      values[i] =
          random.one_of({tie, std::nextafter(tie, 0.0F), 0x1.fffffep-9F, NAN, INFINITY, -3e38F});
    }
    CHECK(extremes(values) == extremes_reference(values));
    compare_codes(format.type, count, [&](bool is_fast, void* output) {
      (is_fast ? quantize : quantize_reference)(values, format, output);
    });
    const Memory codes = random.codes(format, count);
    compare<float>(count, 0, [&](bool is_fast, float* output) {
      (is_fast ? dequantize : dequantize_reference)(codes.data(), format, {output, count});
    });
  });
}

TEST_CASE("every float16 widens to the same bits as in the reference") {
  Memory halves(sizeof(uint16_t) << 16);
  std::iota(halves.as<uint16_t>().begin(), halves.as<uint16_t>().end(), 0);
  compare<int32_t>(1 << 16, 0, [&](bool is_fast, int32_t* bits) {
    (is_fast ? widen_float16 : widen_float16_reference)(halves.as<uint16_t>().data(),
                                                        {reinterpret_cast<float*>(bits), 1 << 16});
  });
}

TEST_CASE("requantization rounds twice, as LiteRT's reference kernels do") {
  const Multiplier quarter = quantize_multiplier(0.25);
  CHECK((quarter.mantissa == 1 << 30 && quarter.shift == -1));
  // 1.25 is first rounded up to 1.5.
  CHECK(requantize(5, quarter) == 2);
  CHECK(requantize(-5, quarter) == -1);
  CHECK(requantize(-6, quarter) == -2);
  CHECK(requantize_wide(5, quarter) == 1);
  CHECK(requantize_wide(-6, quarter) == -1);
  CHECK(quantize_multiplier(1e-11).mantissa == 0);
  CHECK(quantize_multiplier(INFINITY).shift == 30);
}
