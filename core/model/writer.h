#pragma once

#include <cstdint>

#include "core/base/progress.h"
#include "core/model/model.h"

namespace bitpress {

/// The most that one flatbuffer can hold.
inline constexpr uint64_t kFlatbufferBytes = (uint64_t{1} << 31) - 1;

struct WriteOptions {
  /// Large buffers move behind the flatbuffer only when it would be larger than this.
  uint64_t inline_limit_bytes = kFlatbufferBytes;

  /// Told the stage "write", in bytes.
  Progress progress = ignore_progress;
};

/// Streams the model as it is, reading each buffer once, in order and in pieces. Call `compact`
/// first to leave out what is dead.
void write_model(const Model& model, ByteSink& sink, const WriteOptions& options = {});

/// The size of what `write_model` writes, found without reading any weights.
uint64_t written_size(const Model& model, const WriteOptions& options = {});

}  // namespace bitpress
