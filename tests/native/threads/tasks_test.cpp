#include "core/base/tasks.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <latch>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "core/base/cached.h"
#include "core/base/error.h"
#include "core/run/kernels/gemm.h"
#include "tests/native/threads/scoped_threads.h"

namespace bitpress {
namespace {

std::vector<size_t> numbers_below(size_t count) {
  std::vector<size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

TEST_CASE("as many tasks run at once as there are threads") {
  constexpr size_t kThreads = 12;
  const ScopedThreads threads({kThreads});
  std::latch all_have_started(kThreads);
  std::set<std::thread::id> seen;
  run_tasks(
      kThreads,
      [&](size_t) {
        all_have_started.arrive_and_wait();
        return std::this_thread::get_id();
      },
      [&](size_t, std::thread::id id) { seen.insert(id); });
  CHECK(seen.size() == kThreads);
}

TEST_CASE("results are merged in order, in steps within tasks and within merges too") {
  const ScopedThreads threads({GENERATE(size_t{1}, size_t{2}, size_t{5})});
  const auto collect = [](size_t count) {
    std::vector<size_t> found;
    run_tasks(
        count, [](size_t number) { return number; },
        [&](size_t, size_t number) { found.push_back(number); });
    return found;
  };
  size_t merged = 0;
  run_tasks(40, collect, [&](size_t number, const std::vector<size_t>& found) {
    CHECK(number == merged++);
    CHECK(found == numbers_below(number));
    CHECK(collect(number) == found);
  });
  CHECK(merged == 40);
}

TEST_CASE("the failure with the lowest number is thrown, though a later one came first") {
  const ScopedThreads threads({4});
  std::latch later_one_fails(1);
  std::vector<size_t> merged;
  const auto task = [&](size_t number) {
    if (number == 2) later_one_fails.wait();
    if (number == 3) later_one_fails.count_down();
    if (number == 2 || number == 3) fail(ErrorKind::BadData, "task ", number);
    return number;
  };
  CHECK_THROWS_WITH(run_tasks(100, task, [&](size_t number, size_t) { merged.push_back(number); }),
                    "task 2");
  CHECK(merged == numbers_below(2));
  CHECK_THROWS_AS(for_each_task(9, [](size_t) { throw std::bad_alloc(); }), std::bad_alloc);
  CHECK_THROWS_WITH(run_tasks(
                        9, [](size_t number) { return number; },
                        [](size_t number, size_t) { fail(ErrorKind::BadData, "merge ", number); }),
                    "merge 0");
}

TEST_CASE("the memory budget decides how many tasks run at once, and is given back") {
  constexpr size_t kFitting = 3;
  const ScopedThreads threads({8});
  const Sharing sharing{.thread_bytes = budget::thread_bytes(budget::kHeapBytes) * 2 / 5};
  for (int round = 0; round < 3; ++round) {
    Spares<int> spares([] { return std::make_unique<int>(); });
    std::latch first_have_started(kFitting);
    const auto task = [&](size_t number) {
      const auto spare = spares.borrow();
      if (number < kFitting) first_have_started.arrive_and_wait();
      ++*spare;
    };
    for_each_task(200, task, sharing);
    CHECK(spares.all().size() == kFitting);
  }
}

TEST_CASE("the main thread serves a task that holds the value for which it waits") {
  const ScopedThreads threads({2});
  const std::thread::id main_thread = std::this_thread::get_id();
  Cached<std::thread::id> cached;
  std::latch is_making(1);
  std::latch is_merging(1);
  const auto make = [&] {
    is_making.count_down();
    is_merging.wait();
    const auto server = std::make_shared<std::thread::id>();
    on_main_thread([&] { *server = std::this_thread::get_id(); });
    return server;
  };
  const auto task = [&](size_t number) {
    if (number == 0) is_making.wait();
    return number == 0 ? nullptr : cached.hold(make);
  };
  run_tasks(2, task, [&](size_t number, const std::shared_ptr<std::thread::id>&) {
    if (number == 0) is_merging.count_down();
    CHECK(*cached.get(make) == main_thread);
  });
}

TEST_CASE("a product and a Gram matrix have the same bits on any number of threads") {
  using kernels::Matrix;
  constexpr size_t kLong = 403;
  constexpr size_t kShort = 101;
  std::mt19937 random(1);
  std::vector<float> values(kLong * kLong);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  const auto compute = [&](size_t count) {
    const ScopedThreads threads({count});
    const Matrix tall = Matrix::row_major(values.data(), kLong, kShort);
    const Matrix square = Matrix::row_major(values.data(), kLong, kLong);
    std::vector<std::vector<float>> results(3, values);
    gemm(square, tall, results[0].data(), kShort);
    gemm(tall.transposed(), square, results[1].data(), kLong, kernels::Update::Subtract);
    add_gram(tall.transposed(), results[2].data());
    return results;
  };
  const bool are_equal = compute(5) == compute(1);
  CHECK(are_equal);
}

}  // namespace bitpress
