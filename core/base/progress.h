#pragma once

#include <functional>
#include <string_view>

namespace bitpress {

/// Told that `done` of `total` steps of a stage are finished. Always callable, from any thread.
using Progress = std::function<void(std::string_view stage, double done, double total)>;

inline void ignore_progress(std::string_view /*stage*/, double /*done*/, double /*total*/) {}

}  // namespace bitpress
