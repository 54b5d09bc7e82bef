#pragma once

#include <functional>
#include <string_view>

namespace bitpress {

/// Told that `done` of `total` steps of a stage are finished. Always callable.
using Progress = std::function<void(std::string_view stage, double done, double total)>;

inline void ignore_progress(std::string_view /*stage*/, double /*done*/, double /*total*/) {}

}  // namespace bitpress
