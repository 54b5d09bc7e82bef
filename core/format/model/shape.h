#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bitpress {

using Shape = std::vector<int32_t>;

/// Refuses a negative extent, and a rank or count past the limits.
int64_t element_count(const Shape& shape);

/// "[1, 32, 32, 3]"
std::string shape_text(const Shape& shape);

}  // namespace bitpress
