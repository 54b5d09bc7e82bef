#pragma once

#include "core/base/thread_pool.h"

namespace bitpress {

/// Steps use these threads for as long as it lives.
class ScopedThreads {
 public:
  explicit ScopedThreads(const ThreadOptions& options) { use_threads(options); }
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads() { use_threads({}); }
};

}  // namespace bitpress
