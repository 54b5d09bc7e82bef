#pragma once

// Weights in the order that a kernel reads them.
//
// A panel serves `width` output channels. It holds their float biases, then for each word of
// input that goes into a sum, one word of weights for each channel.

#include <cstddef>
#include <cstdint>
#include <span>

namespace bitpress::kernels {

/// In a list of sources: a weight of zero, which fills up a pair.
inline constexpr int32_t kNoWeight = -1;

constexpr size_t panel_bytes(size_t width, size_t words) { return 4 * width * (words + 1); }

struct PanelSource {
  const void* weights = nullptr;
  const float* bias = nullptr;  ///< Null for none.
  size_t element_bytes = 4;     ///< 4 for float, 2 for int16.
  size_t channel_stride = 0;

  /// The index of each of channel 0's weights, in the order of use.
  std::span<const int32_t> order;

  size_t words() const { return order.size() * element_bytes / 4; }
};

/// Writes the panels of channels `first` to `end`, 4 or 8 wide. The last channel is repeated to
/// fill its panel, so spare lanes cannot widen a range.
void pack_panels(const PanelSource& source, size_t first, size_t end, size_t width, uint8_t* to);

}  // namespace bitpress::kernels
