#pragma once

// The one pool of threads, on which core/base/tasks.h runs its steps.
//
// The main thread is the one that opens the outermost step. Only it can reach the host, so it runs
// none of that step's tasks: it merges their results and serves `on_main_thread`. A task may open a
// step of its own. Its thread then works on that step, and idle threads join in.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "core/base/budget.h"

namespace bitpress {

struct ThreadOptions {
  size_t count = 1;
  /// Steps stay on the main thread for this long, so that a short job starts no threads.
  std::chrono::milliseconds delay{0};
  uint64_t heap_bytes = budget::kHeapBytes;
};

/// Applies to the steps that follow. Precondition: no step is open.
void use_threads(const ThreadOptions& options);

/// The most tasks that run at once. No result may depend on this or on the next.
size_t thread_count();

/// How many threads would work on a step that was opened now.
size_t available_threads();

/// What the pool must know to decide how many of a step's tasks run at once.
struct Sharing {
  /// The memory that a thread holds while it works on the step, besides its result.
  uint64_t thread_bytes = 0;
  uint64_t result_bytes = 0;
  /// The tasks run in order on the calling thread, as when each depends on the last.
  bool is_sequential = false;
};

/// The untyped form of `run_tasks`. `merge` may be empty.
void run_step(size_t count, const Sharing& sharing, const std::function<void(size_t)>& task,
              const std::function<void(size_t)>& merge);

/// Returns, or throws, once `action` has run on the main thread.
void on_main_thread(const std::function<void()>& action);

/// A mutex that may be held while a Data is read. With std::mutex the main thread could wait for a
/// holder that is waiting for it in `on_main_thread`.
class TaskMutex {
 public:
  void lock();
  void unlock();

 private:
  std::atomic<bool> is_locked_ = false;
};

}  // namespace bitpress
