#include "core/propose/search/allocate.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "core/propose/search/prices.h"

namespace bitpress {
namespace {

using Picks = std::vector<size_t>;

TEST_CASE("each byte goes where it removes the most error") {
  // A large layer that bears int4 well, and a small one that does not.
  const Allocator allocator({{{{0, 4}, {1000, 1}, {7000, 0}}}, {{{0, 90}, {100, 9}, {700, 0}}}});
  const auto [budget, picks, error] = GENERATE(table<double, Picks, double>({
      {0, {0, 0}, 94},
      {100, {0, 1}, 13},
      {1100, {0, 2}, 4},
      {1700, {1, 2}, 1},
      {1e9, {2, 2}, 0},
  }));
  const Allocation allocation = allocator.within(budget);
  CHECK(allocation.picks == picks);
  CHECK(allocation.error == error);
}

TEST_CASE("an allocation keeps its budget, and the budget for an error reaches it") {
  std::mt19937 random(GENERATE(1, 2, 3, 4, 5));
  std::uniform_real_distribution<double> unit(0.1, 1);
  std::vector<Part> parts(12);
  for (Part& part : parts) {
    const double size = 1000 * unit(random);
    const double error = unit(random);
    part = {{{size, 300 * error, 8}, {2 * size, error, 8}, {8 * size, 0}}, 500 * unit(random)};
  }
  const Allocator allocator(parts);
  for (const double error : {500.0, 20.0, 2.0, 0.0}) {
    const double budget = allocator.budget_for(error);
    const Allocation allocation = allocator.within(budget);
    CHECK(allocation.expense <= budget);
    CHECK(allocation.error <= error);
  }
}

TEST_CASE("a harmless layer between two harmful ones is widened too where converting costs more") {
  const auto [conversion, picks] =
      GENERATE(table<double, Picks>({{1, {1, 0, 1, 0}}, {8, {1, 1, 1, 0}}}));
  std::vector<Part> parts;
  for (const double error : {100.0, 0.1, 100.0, 0.1})
    parts.push_back({{{0, error, 8}, {10, 0, 0}}, conversion});
  const Allocator allocator(parts);
  CHECK(allocator.within(allocator.budget_for(1)).picks == picks);
}

TEST_CASE("a form off the fast path is left out, unless the unit has no other") {
  const FormPrice slow{.form = {Storage::Int4}, .is_slow = true};
  Prices prices{{{slow, FormPrice()}}, {{slow}}};
  keep_fast_forms(prices);
  REQUIRE(prices[0].forms.size() == 1);
  CHECK(prices[0].forms[0].form.storage == Storage::Int8);
  CHECK(prices[1].forms.size() == 1);
}

}  // namespace
}  // namespace bitpress
