#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/base/range.h"
#include "core/format/model/model.h"

namespace bitpress {

/// A tensor while the model runs. Its bytes are aligned, with Memory::kSlackBytes after them.
struct Value {
  const Tensor* tensor = nullptr;  ///< Name and quantization.
  TensorType type = TensorType::Float32;
  Shape shape;
  size_t elements = 0;
  size_t size_bytes = 0;
  uint8_t* bytes = nullptr;
  bool is_constant = false;

  /// False until it has contents, and behind an op that was skipped.
  bool is_available = false;

  /// The extremes of a float32 output, where the kernel found them while writing it.
  std::optional<Range> range;

  int rank() const { return static_cast<int>(shape.size()); }
  const Quantization& quantization() const { return tensor->quantization; }
  ByteView view() const { return {bytes, size_bytes}; }

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes), size_bytes / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes), size_bytes / sizeof(T)};
  }
};

}  // namespace bitpress
