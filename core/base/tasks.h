#pragma once

// Spreads work over the threads of core/base/thread_pool.h. A step names independent tasks, and
// their results are merged in task order, so nothing depends on how many threads there are.

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/thread_pool.h"

namespace bitpress {

/// Calls `merge(number, task(number))` for each number in order, with `merge` on the calling
/// thread. Tasks run beside each other and beside earlier merges, so none may change what another
/// uses. The failure with the lowest number is thrown, after the tasks before it have been merged.
template <class Task, class Merge>
void run_tasks(size_t count, const Task& task, const Merge& merge, const Sharing& sharing = {}) {
  using Result = decltype(task(count));
  std::vector<std::optional<Result>> results(count);
  run_step(
      count, sharing, [&](size_t number) { results[number].emplace(task(number)); },
      [&](size_t number) {
        Result result = std::move(*results[number]);
        results[number].reset();
        merge(number, std::move(result));
      });
}

/// The same for tasks that each write their own part of the result.
inline void for_each_task(size_t count, const std::function<void(size_t)>& task,
                          const Sharing& sharing = {}) {
  run_step(count, sharing, task, nullptr);
}

/// Calls `task(first, end)` on ranges that cover `count` items and start at multiples of `unit`.
/// How the items are divided depends on the threads that are free, so no result may depend on it.
inline void for_each_range(size_t count, size_t unit,
                           const std::function<void(size_t first, size_t end)>& task,
                           const Sharing& sharing = {}) {
  constexpr size_t kRangesAThread = 2;
  const size_t units = (count + unit - 1) / unit;
  const size_t threads = units > 1 && !sharing.is_sequential ? available_threads() : 1;
  if (threads <= 1) return task(0, count);
  const size_t ranges = std::min(units, kRangesAThread * threads);
  const auto start_of = [&](size_t range) {
    return std::min(static_cast<size_t>(uint64_t{units} * range / ranges) * unit, count);
  };
  for_each_task(ranges, [&](size_t range) { task(start_of(range), start_of(range + 1)); }, sharing);
}

/// Lends each task an object that only one thread can use at a time, such as an Interpreter. It
/// makes as many as are in use at once, so sequential tasks all get the same one.
template <class T>
class Spares {
 public:
  explicit Spares(std::function<std::unique_ptr<T>()> make) : make_(std::move(make)) {}

  /// The object goes back when the pointer is destroyed.
  auto borrow() {
    const auto give_back = [this](T* object) {
      const std::scoped_lock lock(mutex_);
      free_.push_back(object);
    };
    return std::unique_ptr<T, decltype(give_back)>(take(), give_back);
  }

  /// All that were made. Precondition: none is borrowed.
  const std::vector<std::unique_ptr<T>>& all() const { return all_; }

 private:
  T* take() {
    std::unique_lock lock(mutex_);
    if (!free_.empty()) {
      T* const object = free_.back();
      free_.pop_back();
      return object;
    }
    lock.unlock();
    std::unique_ptr<T> made = make_();
    lock.lock();
    // Giving it back must not allocate.
    free_.reserve(all_.size() + 1);
    return all_.emplace_back(std::move(made)).get();
  }

  std::function<std::unique_ptr<T>()> make_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> free_;
};

}  // namespace bitpress
