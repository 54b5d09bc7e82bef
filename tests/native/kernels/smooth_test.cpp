#include "core/run/kernels/smooth.h"

#include <vector>

#include "core/run/kernels/differences.h"
#include "tests/native/kernels/twins.h"

using namespace twins;

namespace {

std::vector<float> spread_floats(Random& random, size_t count, float reach) {
  std::vector<float> values(count);
  for (float& value : values) value = random.real(-reach, reach);
  return values;
}

bool is_near(double fast, double reference, double relative, double absolute) {
  return fast == reference ||
         std::abs(fast - reference) <= relative * std::abs(reference) + absolute;
}

}  // namespace

TEST_CASE("smooth functions agree with the C library") {
  using enum Smooth;
  for_seeds(200, [](Random& random) {
    const Smooth function = random.one_of({Exp, Logistic, Tanh, Gelu, ApproximateGelu});
    const auto from =
        spread_floats(random, random.between(1, 40), random.one_of({0.3F, 6.0F, 100.0F}));
    std::vector<float> fast = from;
    std::vector<float> reference(from.size());
    map_smooth(function, fast, fast.data());
    map_smooth_reference(function, from, reference.data());
    for (size_t i = 0; i < from.size(); ++i)
      REQUIRE(is_near(fast[i], reference[i], 1e-6, function == Exp ? 1e-37 : 1e-6));
  });
}

TEST_CASE("the exponentials of a softmax and their sum agree with the reference") {
  for_seeds(60, [](Random& random) {
    const float beta = random.one_of({1.0F, 30.0F, -0.5F});
    const auto from = spread_floats(random, random.between(1, 40), 8);
    const float largest = std::ranges::max(from);
    std::vector<float> fast(from.size());
    std::vector<float> reference(from.size());
    REQUIRE(is_near(sum_exponentials(from, largest, beta, fast.data()),
                    sum_exponentials_reference(from, largest, beta, reference.data()), 4e-6, 0));
    for (size_t i = 0; i < from.size(); ++i) REQUIRE(is_near(fast[i], reference[i], 1e-6, 1e-37));
  });
}

TEST_CASE("sums that compare two arrays agree with the reference") {
  for_seeds(100, [](Random& random) {
    const size_t count = random.between(1, 40);
    const float reach = random.one_of({1e-8F, 1.0F, 1e38F});
    const auto a = spread_floats(random, count, reach);
    const auto b = spread_floats(random, count, random.one_of({reach, 1.0F}));
    const SquareSums fast = sum_squares(a, b);
    const SquareSums reference = sum_squares_reference(a, b);
    REQUIRE(is_near(fast.a, reference.a, 1e-14, 0));
    REQUIRE(is_near(fast.b, reference.b, 1e-14, 0));
    REQUIRE(is_near(fast.difference, reference.difference, 1e-14, 0));
    // A logarithm is at most 88, and off by a few units of its last place.
    REQUIRE(is_near(sum_divergence(a, b), sum_divergence_reference(a, b), 0,
                    2e-5 * reach * static_cast<double>(count)));
    REQUIRE(sum_divergence(a, a) == 0);
  });
}
