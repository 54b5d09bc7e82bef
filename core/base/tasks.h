#pragma once

// One job on several workers that share no memory. Each runs the whole job, and all take the same
// steps. A step names independent tasks: a worker does its share, and sends the results to the
// others. All merge them in the order of the tasks, so their state stays equal, and does not depend
// on how many they are.

#include <functional>
#include <utility>

#include "core/base/packing.h"

namespace bitpress {

/// The workers of a job, as one of them sees them.
class Peers {
 public:
  virtual ~Peers() = default;
  virtual size_t count() const = 0;
  virtual size_t rank() const = 0;

  /// Whether this worker is to do the task: true for exactly one. All ask about the same tasks in
  /// the same order. Where they can tell, the first to ask gets it.
  virtual bool claim(size_t number) = 0;

  /// To all the others, without waiting.
  virtual void send(ByteView message) = 0;

  /// Waits for that worker's next message, which is empty if it has left the job.
  virtual Memory receive(size_t rank) = 0;
};

/// Shares the steps taken while it lives. With null, each worker takes them alone.
class PeerScope {
 public:
  explicit PeerScope(Peers* peers);
  PeerScope(const PeerScope&) = delete;
  PeerScope& operator=(const PeerScope&) = delete;
  ~PeerScope();

 private:
  Peers* outer_;
};

/// 1 inside a task, whose own steps stay with its worker.
size_t worker_count();

/// Unless a step is balanced, a task's number alone decides its worker, so state for it can be kept
/// from step to step.
bool is_own_task(size_t number);

/// A step that settles what workers may see differently, such as the time.
bool on_any_worker(bool holds);

struct Sharing {
  /// Each worker does this many tasks before they all merge. More even out uneven tasks, and hold
  /// more results in memory.
  size_t tasks_a_round = 4;
  /// The tasks depend on each other, so every worker does them all.
  bool is_sequential = false;
  /// Any worker can do any task, so a free one takes the next. Cores and tasks differ in speed.
  bool is_balanced = false;
};

/// `run_tasks` on packed results.
void share_tasks(size_t count, Sharing sharing, const std::function<void(size_t, Packer&)>& task,
                 const std::function<void(size_t, Unpacker&)>& merge);

/// One step: calls `merge(number, task(number))` for each number in order. A task must change
/// nothing that later steps depend on. The first task that fails makes every worker fail alike.
template <class Task, class Merge>
void run_tasks(size_t count, const Task& task, const Merge& merge, Sharing sharing = {}) {
  if (worker_count() == 1 || sharing.is_sequential) {
    const PeerScope alone(nullptr);
    for (size_t number = 0; number < count; ++number) merge(number, task(number));
    return;
  }
  share_tasks(
      count, sharing,
      [&](size_t number, Packer& packer) {
        auto result = task(number);
        transfer(packer, result);
      },
      [&](size_t number, Unpacker& unpacker) {
        decltype(task(number)) result{};
        transfer(unpacker, result);
        merge(number, std::move(result));
      });
}

}  // namespace bitpress
