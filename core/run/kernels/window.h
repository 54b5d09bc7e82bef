#pragma once

// The geometry of convolutions and pools, on tensors laid out as [batch, y, x, channel].

#include <cstddef>
#include <cstdint>

namespace bitpress::kernels {

/// Tap t of output o reads input o * stride + t * dilation - padding.
struct Axis {
  int32_t input = 1;
  int32_t output = 1;
  int32_t taps = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t padding = 0;

  /// May lie outside the input.
  int64_t position(int32_t output_index, int32_t tap) const {
    return int64_t{output_index} * stride + int64_t{tap} * dilation - padding;
  }
  bool operator==(const Axis&) const = default;
};

struct Window {
  size_t batches = 1;
  Axis y;
  Axis x;

  size_t input_pixels() const { return static_cast<size_t>(y.input) * x.input; }
  size_t output_pixels() const { return static_cast<size_t>(y.output) * x.output; }
  size_t taps() const { return static_cast<size_t>(y.taps) * x.taps; }
  bool operator==(const Window&) const = default;
};

/// Where a weight is, in elements. Taps count row by row, and depth within one group.
struct WeightStrides {
  size_t channel = 0;
  size_t tap = 0;
  size_t depth = 0;
  bool operator==(const WeightStrides&) const = default;
};

/// Any sum of inputs times weights. A depthwise convolution has a group for each input channel,
/// and a matrix product a batch of one pixel for each row. No extent is zero.
struct Convolution : Window {
  size_t input_channels = 1;
  size_t output_channels = 1;
  size_t groups = 1;
  WeightStrides weights;

  /// Tap t of input i adds to output i * stride + t - padding. Dilation is then 1.
  bool transposed = false;

  size_t group_depth() const { return input_channels / groups; }
  size_t group_channels() const { return output_channels / groups; }
  size_t terms() const { return taps() * group_depth(); }
  size_t weight_count() const { return terms() * output_channels; }
  bool operator==(const Convolution&) const = default;
};

}  // namespace bitpress::kernels
