#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "core/propose/search/sensitivity.h"

namespace bitpress {
namespace {

using enum Level;

/// A large layer that bears int4 well, and a small one that does not.
LevelOptions two_units() {
  return {{{Int4, 0, 4}, {Int8, 1000, 1}, {Float32, 7000, 0}},
          {{Int4, 0, 90}, {Int8, 100, 9}, {Float32, 700, 0}}};
}

TEST_CASE("each byte goes where it removes the most noise") {
  const auto [budget, assignment, noise] = GENERATE(table<double, Assignment, double>({
      {0, {Int4, Int4}, 94},
      {100, {Int4, Int8}, 13},
      {1100, {Int4, Float32}, 4},
      {1700, {Int8, Float32}, 1},
      {1e9, {Float32, Float32}, 0},
  }));
  const Allocation allocation = allocate(two_units(), budget);
  CHECK(allocation.assignment == assignment);
  CHECK(allocation.noise == noise);
}

TEST_CASE("an allocation keeps its budget, and the budget for a noise reaches it") {
  std::mt19937 random(GENERATE(1, 2, 3, 4, 5));
  std::uniform_real_distribution<double> unit(0.1, 1);
  LevelOptions levels(12);
  for (std::vector<LevelOption>& options : levels) {
    const double size = 1000 * unit(random);
    const double noise = unit(random);
    options = {{Int4, 0, 300 * noise}, {Int8, size, noise}, {Float32, 7 * size, 0}};
  }
  for (const double noise : {500.0, 20.0, 2.0, 0.0}) {
    const double budget = budget_for(levels, noise);
    const Allocation allocation = allocate(levels, budget);
    CHECK(allocation.cost <= budget);
    CHECK(allocation.noise <= noise);
  }
}

TEST_CASE("a level off the fast path is left out, unless the unit has no other") {
  LevelOptions levels = two_units();
  levels[0][0].is_slow = true;
  for (LevelOption& option : levels[1]) option.is_slow = true;
  const LevelOptions fast = fast_levels(levels);
  CHECK(allocate(fast, 0).assignment == Assignment{Int8, Int4});
  CHECK(fast[0].back().cost == 6000);
}

}  // namespace
}  // namespace bitpress
