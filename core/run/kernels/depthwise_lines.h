#pragma once

// The innermost loops of depthwise convolution: adjacent pixels of four channels, summed in
// registers, so that each input vector is loaded once for all the taps of a line.

#include <cstddef>
#include <cstdint>

#include "core/run/kernels/window.h"

namespace bitpress::kernels {

class FloatFinish;

/// One line of output. Panels are four channels wide; the last one ends at the last channel.
struct DepthwiseLine {
  const uint8_t* input = nullptr;  ///< Pixel 0 of the first line read.
  size_t line_step_bytes = 0;      ///< From one line of taps to the next.
  size_t lines = 0;
  size_t pixel_bytes = 0;
  size_t channels = 0;  ///< At least 4.

  /// Padding only for floats, and only where `slides`.
  Axis x;

  const uint8_t* panels = nullptr;
  size_t panel_bytes = 0;
  size_t first_weight_bytes = 0;  ///< Within a panel.

  void* output = nullptr;         ///< Floats, or int32 sums.
  FloatFinish* finish = nullptr;  ///< For floats.
};

/// Whether there is a kernel for just these taps and this stride.
bool slides(const Axis& x);

using DepthwiseKernel = void (*)(const DepthwiseLine&);

/// The integer kernels take a word from two lines at once, and an odd last line twice.
DepthwiseKernel depthwise_kernel(const Axis& x, bool is_integer);

}  // namespace bitpress::kernels
