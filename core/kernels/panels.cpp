#include "core/kernels/panels.h"

#include "core/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

using Channels = std::array<size_t, 4>;

template <class Element>
I32x4 gather_word(const Element* weights, const Channels& starts, const int32_t* order) {
  I32x4 word;
  BITPRESS_UNROLL for (int lane = 0; lane < 4; ++lane) {
    const Element* channel = weights + starts[lane];
    if constexpr (sizeof(Element) == 4) {
      word[lane] = simd::load<int32_t>(channel + order[0]);
    } else {
      const uint32_t second = order[1] == kNoWeight ? 0 : channel[order[1]];
      word[lane] = static_cast<int32_t>(channel[order[0]] | (second << 16));
    }
  }
  return word;
}

template <class Element>
[[gnu::noinline]] void pack_lanes(const PanelSource& source, const Channels& channels, size_t step,
                                  uint8_t* to) {
  F32x4 bias{};
  Channels starts{};
  for (int lane = 0; lane < 4; ++lane) {
    if (source.bias != nullptr) bias[lane] = source.bias[channels[lane]];
    starts[lane] = channels[lane] * source.channel_stride;
  }
  simd::store(to, bias);
  const auto* weights = static_cast<const Element*>(source.weights);
  const std::span<const int32_t> order = source.order;
  for (size_t i = 0; i < order.size(); i += 4 / sizeof(Element)) {
    to += step;
    simd::store(to, gather_word(weights, starts, &order[i]));
  }
}

}  // namespace

void pack_panels(const PanelSource& source, size_t first, size_t end, size_t width, uint8_t* to) {
  const auto pack = source.element_bytes == 4 ? pack_lanes<float> : pack_lanes<uint16_t>;
  for (; first < end; first += width, to += panel_bytes(width, source.words())) {
    for (size_t lane = 0; lane < width; lane += 4) {
      Channels channels{};
      for (size_t i = 0; i < 4; ++i) channels[i] = std::min(first + lane + i, end - 1);
      pack(source, channels, 4 * width, to + 4 * lane);
    }
  }
}

}  // namespace bitpress::kernels
