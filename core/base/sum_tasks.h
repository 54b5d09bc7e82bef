#pragma once

// A step whose results are summed, with fewer messages than `run_tasks` would send.

#include <utility>
#include <vector>

#include "core/base/tasks.h"

namespace bitpress {

/// The sum of `task(number)` for all numbers under `count`, a power of two. `add(sum, more)` always
/// pairs the same tasks, however many workers there are, and a worker sums its own before it sends
/// them. Tasks go by `is_own_task`. As many as `count` results may be held at once.
template <class Task, class Add>
auto sum_tasks(size_t count, const Task& task, const Add& add) {
  using Sum = decltype(task(count));
  // Of the tasks from `first` on, `stride` apart.
  const auto sum_of = [&](const auto& self, size_t first, size_t stride) -> Sum {
    if (stride == count) return task(first);
    Sum sum = self(self, first, 2 * stride);
    add(sum, self(self, first + stride, 2 * stride));
    return sum;
  };
  std::vector<Sum> parts(count % worker_count() == 0 ? worker_count() : count);
  run_tasks(
      parts.size(), [&](size_t part) { return sum_of(sum_of, part, parts.size()); },
      [&](size_t part, Sum sum) { parts[part] = std::move(sum); });
  for (size_t half = parts.size() / 2; half > 0; half /= 2) {
    for (size_t part = 0; part < half; ++part) add(parts[part], std::move(parts[part + half]));
  }
  return std::move(parts.front());
}

}  // namespace bitpress
