#pragma once

#include <cstdint>

#include "core/format/model/model.h"

namespace bitpress {

/// The most that one flatbuffer can hold.
inline constexpr uint64_t kFlatbufferBytes = (uint64_t{1} << 31) - 1;

/// The model as a file, whose weights are read or computed only when that range of it is read. It
/// keeps no reference to `model`. Call `compact` first to leave out what is dead.
/// Large buffers move behind the flatbuffer only in a file of `inline_limit_bytes` or more.
Data serialize(const Model& model, uint64_t inline_limit_bytes = kFlatbufferBytes);

/// Reads no weights.
inline uint64_t written_size(const Model& model) { return serialize(model).size(); }

}  // namespace bitpress
