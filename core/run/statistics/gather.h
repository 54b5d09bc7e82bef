#pragma once

#include <functional>

#include "core/run/statistics/statistics.h"

namespace bitpress {

/// A step of a shared job (core/base/tasks.h): merges what `find` gives for each task.
Statistics gather_statistics(size_t tasks, const std::function<Statistics(size_t task)>& find);

}  // namespace bitpress
