#pragma once

// The values that share a scale, and reading a weight piece by piece.

#include <cstdint>
#include <functional>
#include <span>

#include "core/quantize/weights/weights.h"

namespace bitpress {

/// Half a mebibyte of floats: few reads, yet a piece stays in the second cache level.
inline constexpr size_t kPieceElements = size_t{1} << 17;

/// Element i belongs to group (i / run) % groups.
struct GroupLayout {
  /// Refuses a format that does not fit the weight.
  GroupLayout(const Weight& weight, const WeightFormat& format);

  /// Whether each group is one run.
  bool is_contiguous() const { return groups * run == elements; }

  int64_t elements = 0;
  int64_t groups = 1;
  int64_t run = 1;
};

/// Consecutive values in runs of `run`, whose groups count up from `first_group`.
struct Stretch {
  size_t offset = 0;  ///< Within the piece.
  std::span<const float> values;
  size_t run = 0;
  size_t first_group = 0;
};

/// Splits `piece`, which starts at element `first`, into as few stretches as it can.
void for_each_stretch(const GroupLayout& layout, int64_t first, std::span<const float> piece,
                      const std::function<void(const Stretch&)>& visit);

/// Reads float32 `values` in pieces that each hold a whole number of `unit` elements.
void for_each_piece(const Data& values, int64_t unit,
                    const std::function<void(int64_t first, std::span<float> piece)>& visit);

/// Visits each group's values, side by side. Only strided groups need the weight loaded whole.
void for_each_group(const Weight& weight, const GroupLayout& layout,
                    const std::function<void(size_t group, std::span<float> values)>& visit);

/// `size` bytes that are computed when read, `unit_bytes` at a time: `compute` gets an offset that
/// is a multiple of it and an aligned view, which holds whole units unless it ends the data.
Data computed_data(uint64_t size, size_t unit_bytes, size_t piece_bytes,
                   std::function<void(uint64_t offset, MutableByteView into)> compute);

inline MutableByteView writable_bytes(std::span<float> values) {
  return {reinterpret_cast<uint8_t*>(values.data()), values.size_bytes()};
}

inline std::span<float> as_floats(MutableByteView bytes) {
  return {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)};
}

}  // namespace bitpress
