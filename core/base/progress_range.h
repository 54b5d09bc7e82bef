#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "core/base/progress.h"

namespace bitpress {

/// The search's progress and its time budget. Each step is handed the part of the whole that is
/// its own. Any thread may use it.
class ProgressRange {
 public:
  class Clock {
   public:
    Clock(Progress progress, std::optional<double> budget_seconds)
        : progress_(std::move(progress)), budget_seconds_(budget_seconds) {}
    bool cut_something_short() const { return expired_; }

   private:
    friend class ProgressRange;
    Progress progress_;
    std::optional<double> budget_seconds_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::atomic<int> told_ = -1;
    std::atomic<bool> expired_ = false;
  };

  explicit ProgressRange(Clock& clock) : clock_(&clock) {}

  ProgressRange part(double from, double to) const;
  ProgressRange step(size_t number, size_t count) const;

  /// Progress never goes back, and is told a thousand times at most.
  void tell(double share) const;

  /// Ask only before work that is then left out.
  bool is_out_of_time() const;

  /// Tells the share that is done. False when time is out.
  bool proceed(double share) const {
    tell(share);
    return !is_out_of_time();
  }

 private:
  Clock* clock_;
  double from_ = 0;
  double to_ = 1;
};

}  // namespace bitpress
