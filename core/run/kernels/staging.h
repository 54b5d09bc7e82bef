#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/run/kernels/codes.h"
#include "core/run/kernels/scratch.h"
#include "core/run/kernels/window.h"

namespace bitpress::kernels {

/// What a convolution reads: floats, or codes in this format.
using InputFormat = std::optional<CodeFormat>;

inline bool has_16_bits(const InputFormat& format) { return format && format->highest > UINT8_MAX; }

/// The positions along an axis that some tap reads, padding included.
struct Extent {
  int64_t first = 0;
  int64_t end = 0;
};

/// The input as the inner loops want it: floats, or int16 less the zero point, inside a border of
/// zeros. It is a copy only when the input is not like that already.
class StagedInput {
 public:
  /// Each channel is repeated `repeats` times.
  StagedInput(const Convolution& shape, const InputFormat& format, Extent y, Extent x,
              size_t repeats = 1);

  const uint8_t* stage(const void* input) const;

  size_t element_bytes() const { return format_ ? sizeof(int16_t) : sizeof(float); }
  size_t pixel_bytes() const { return channels_ * repeats_ * element_bytes(); }
  size_t line_bytes() const { return static_cast<size_t>(x_.end - x_.first) * pixel_bytes(); }
  size_t image_bytes() const { return static_cast<size_t>(y_.end - y_.first) * line_bytes(); }

  /// Of a position within the extents, in the first image.
  size_t offset_bytes(int64_t y, int64_t x) const {
    return static_cast<size_t>(y - y_.first) * line_bytes() +
           static_cast<size_t>(x - x_.first) * pixel_bytes();
  }

 private:
  void copy_elements(const uint8_t* from, size_t count, uint8_t* to) const;

  Window window_;
  size_t channels_;
  size_t repeats_;
  InputFormat format_;
  Extent y_;
  Extent x_;
  bool has_border_;
  std::optional<Scratch> copy_;
};

/// Codes less their zero point. Reads whole vectors, so up to 14 bytes past the codes.
void center_codes(const CodeFormat& format, const void* codes, size_t count, int16_t* centered);

}  // namespace bitpress::kernels
