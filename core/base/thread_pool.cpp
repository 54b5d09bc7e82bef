#include "core/base/thread_pool.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace bitpress {
namespace {

using PoolLock = std::unique_lock<std::mutex>;

thread_local bool is_pool_thread = false;

/// Runs `action` with the lock released, and gives what it threw.
template <class Action>
std::exception_ptr run_unlocked(PoolLock& lock, const Action& action) {
  std::exception_ptr error;
  lock.unlock();
  try {
    action();
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  return error;
}

/// The pool's mutex guards all of its fields.
struct OpenStep {
  const std::function<void(size_t)>& task;
  const std::function<void(size_t)>& merge;
  size_t end = 0;  ///< The count of tasks, or else the number of the first that failed.
  size_t started = 0;
  size_t merged = 0;
  size_t most_unmerged = 0;
  uint64_t thread_bytes = 0;
  std::vector<bool> is_done;
  size_t running = 0;
  /// The most tasks that have run at once. Their memory stays reserved until the step ends, since
  /// later tasks reuse it.
  size_t width = 1;
  std::exception_ptr error;

  bool can_merge() const { return merge && merged < end && is_done[merged]; }
  bool has_ended() const { return running == 0 && (merge ? merged : started) >= end; }

  void fail_at(size_t number, const std::exception_ptr& failure) {
    if (!failure || number >= end) return;
    end = number;
    error = failure;
  }
};

struct MainThreadRequest {
  const std::function<void()>& action;
  bool is_done = false;
  std::exception_ptr error;
};

class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  ~ThreadPool() {
    {
      const PoolLock lock(mutex_);
      is_closing_ = true;
    }
    work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void configure(const ThreadOptions& options) {
    const PoolLock lock(mutex_);
    limit_ = std::max<size_t>(options.count, 1);
    spreads_from_ = std::chrono::steady_clock::now() + options.delay;
    spare_bytes_ = budget_bytes_ = budget::thread_bytes(options.heap_bytes);
  }

  size_t limit() const { return limit_; }

  bool spreads() const {
    return limit_ > 1 && (is_pool_thread || std::chrono::steady_clock::now() >= spreads_from_);
  }

  size_t available() const { return spreads() ? limit_ - busy_ + (is_pool_thread ? 1 : 0) : 1; }

  /// The most tasks of such a step that the memory budget lets run at once.
  size_t width_for(const Sharing& sharing) const {
    if (sharing.is_sequential) return 1;
    const uint64_t each = sharing.thread_bytes + sharing.result_bytes + 1;
    return static_cast<size_t>(std::min<uint64_t>(limit_, 1 + budget_bytes_ / each));
  }

  void run(OpenStep& step) {
    PoolLock lock(mutex_);
    const bool takes_part = !steps_.empty();
    steps_.push_back(&step);
    work_.notify_all();
    if (threads_.size() < limit_) changed_.notify_all();
    const auto has_own_task = [&] { return takes_part && startable(step) > 0; };
    while (true) {
      wait(lock, [&] { return step.can_merge() || step.has_ended() || has_own_task(); });
      if (step.has_ended()) break;
      if (step.can_merge()) {
        merge_next(lock, step);
      } else {
        run_next(lock, step);
      }
    }
    std::erase(steps_, &step);
    spare_bytes_ += (step.width - 1) * step.thread_bytes;
    offer_work();
  }

  void ask_main_thread(MainThreadRequest& request) {
    PoolLock lock(mutex_);
    requests_.push_back(&request);
    changed_.notify_all();
    wait(lock, [&] { return request.is_done; });
  }

  void acquire(std::atomic<bool>& is_locked) {
    PoolLock lock(mutex_);
    ++blocked_;
    wait(lock, [&] { return !is_locked.exchange(true); });
    --blocked_;
  }

  void note_release() {
    if (blocked_ == 0) return;
    const PoolLock lock(mutex_);
    changed_.notify_all();
  }

 private:
  /// The main thread serves the others for as long as it waits.
  template <class Condition>
  void wait(PoolLock& lock, const Condition& holds) {
    while (true) {
      if (!is_pool_thread) serve(lock);
      if (holds()) return;
      changed_.wait(lock);
    }
  }

  void serve(PoolLock& lock) {
    while (!requests_.empty()) {
      MainThreadRequest& request = *requests_.front();
      requests_.erase(requests_.begin());
      request.error = run_unlocked(lock, request.action);
      request.is_done = true;
      changed_.notify_all();
    }
    if (threads_.size() >= limit_) return;
    size_t wanted = busy_;
    for (const OpenStep* step : steps_) wanted += startable(*step);
    try {
      while (threads_.size() < std::min(wanted, limit_)) threads_.emplace_back([this] { work(); });
    } catch (...) {
      // There is no room for another stack. The threads that exist can finish the work.
      if (threads_.empty()) steps_.front()->fail_at(steps_.front()->started, out_of_memory());
    }
  }

  static std::exception_ptr out_of_memory() { return std::make_exception_ptr(std::bad_alloc()); }

  /// How many more of the step's tasks could start now.
  size_t startable(const OpenStep& step) const {
    const size_t end = std::min(step.end, step.merged + step.most_unmerged);
    const uint64_t room = step.width - step.running + spare_bytes_ / (step.thread_bytes + 1);
    return static_cast<size_t>(std::min<uint64_t>(end - std::min(end, step.started), room));
  }

  /// The outermost comes first, since its tasks are the longest.
  OpenStep* step_with_work() const {
    if (busy_ >= limit_) return nullptr;
    const auto found =
        std::ranges::find_if(steps_, [&](const OpenStep* step) { return startable(*step) > 0; });
    return found == steps_.end() ? nullptr : *found;
  }

  void offer_work() {
    if (step_with_work() != nullptr) work_.notify_all();
  }

  void run_next(PoolLock& lock, OpenStep& step) {
    const size_t number = step.started++;
    if (++step.running > step.width) {
      ++step.width;
      spare_bytes_ -= step.thread_bytes;
    }
    step.fail_at(number, run_unlocked(lock, [&] { step.task(number); }));
    step.is_done[number] = true;
    --step.running;
    if ((number == step.merged && step.merge) || step.has_ended()) changed_.notify_all();
  }

  void merge_next(PoolLock& lock, OpenStep& step) {
    const size_t number = step.merged;
    step.fail_at(number, run_unlocked(lock, [&] { step.merge(number); }));
    ++step.merged;
    offer_work();
  }

  void work() {
    is_pool_thread = true;
    PoolLock lock(mutex_);
    while (!is_closing_) {
      if (OpenStep* step = step_with_work()) {
        ++busy_;
        run_next(lock, *step);
        --busy_;
      } else {
        work_.wait(lock);
      }
    }
  }

  // These three change only while no step is open.
  size_t limit_ = 1;
  uint64_t budget_bytes_ = 0;
  std::chrono::steady_clock::time_point spreads_from_;

  std::mutex mutex_;
  std::condition_variable work_;     ///< Idle threads wait on this.
  std::condition_variable changed_;  ///< All others wait on this.
  std::vector<std::thread> threads_;
  std::vector<OpenStep*> steps_;
  std::vector<MainThreadRequest*> requests_;
  uint64_t spare_bytes_ = 0;
  std::atomic<size_t> busy_ = 0;     ///< The pool's threads that are inside a task.
  std::atomic<size_t> blocked_ = 0;  ///< The threads that wait for a TaskMutex.
  bool is_closing_ = false;
};

ThreadPool& thread_pool() {
  static ThreadPool pool;
  return pool;
}

}  // namespace

void use_threads(const ThreadOptions& options) { thread_pool().configure(options); }

size_t thread_count() { return thread_pool().limit(); }

size_t available_threads() { return thread_pool().available(); }

void run_step(size_t count, const Sharing& sharing, const std::function<void(size_t)>& task,
              const std::function<void(size_t)>& merge) {
  ThreadPool& pool = thread_pool();
  const size_t width = pool.width_for(sharing);
  size_t first = 0;
  for (; first < count && (width == 1 || first + 1 == count || !pool.spreads()); ++first) {
    task(first);
    if (merge) merge(first);
  }
  if (first == count) return;
  const uint64_t waiting = budget::kWaitingResultBytes / (sharing.result_bytes + 1);
  OpenStep step{.task = task,
                .merge = merge,
                .end = count,
                .started = first,
                .merged = first,
                .most_unmerged = merge ? width + static_cast<size_t>(waiting) : count,
                .thread_bytes = sharing.thread_bytes + sharing.result_bytes,
                .is_done = std::vector<bool>(count)};
  pool.run(step);
  if (step.error) std::rethrow_exception(step.error);
}

void on_main_thread(const std::function<void()>& action) {
  if (!is_pool_thread) return action();
  MainThreadRequest request{action};
  thread_pool().ask_main_thread(request);
  if (request.error) std::rethrow_exception(request.error);
}

void TaskMutex::lock() {
  if (is_locked_.exchange(true)) thread_pool().acquire(is_locked_);
}

void TaskMutex::unlock() {
  is_locked_ = false;
  thread_pool().note_release();
}

}  // namespace bitpress
