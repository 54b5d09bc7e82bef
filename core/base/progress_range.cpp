#include "core/base/progress_range.h"

#include "core/base/thread_pool.h"

namespace bitpress {

ProgressRange ProgressRange::part(double from, double to) const {
  ProgressRange part = *this;
  part.from_ = from_ + (to_ - from_) * from;
  part.to_ = from_ + (to_ - from_) * to;
  return part;
}

ProgressRange ProgressRange::step(size_t number, size_t count) const {
  const auto steps = static_cast<double>(count);
  return part(static_cast<double>(number) / steps, static_cast<double>(number + 1) / steps);
}

void ProgressRange::tell(double share) const {
  constexpr int kSteps = 1000;
  const auto done = static_cast<int>((from_ + (to_ - from_) * share) * kSteps);
  if (done <= clock_->told_) return;
  on_main_thread([&] {
    // Another thread may have told more while this one waited.
    if (done <= clock_->told_) return;
    clock_->told_ = done;
    clock_->progress_("search", done, kSteps);
  });
}

bool ProgressRange::is_out_of_time() const {
  if (!clock_->budget_seconds_) return false;
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - clock_->start_;
  if (spent.count() >= *clock_->budget_seconds_) clock_->expired_ = true;
  return clock_->expired_;
}

}  // namespace bitpress
