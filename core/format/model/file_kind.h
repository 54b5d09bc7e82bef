#pragma once

#include <string>

#include "core/base/data.h"

namespace bitpress {

/// The only value of `Model.version` in use.
inline constexpr int kFormatVersion = 3;

/// Refuses a file past the size limit, and says what it is when it is not a .tflite.
void require_tflite(const Data& file);

/// The first bytes, or all of a shorter file.
std::string head_of(const Data& file, size_t size_bytes);

void check_file_size(const Data& file);

}  // namespace bitpress
