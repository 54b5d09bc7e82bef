#include "core/run/kernels/panels.h"

#include "core/run/kernels/lanes.h"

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

/// gather_word for four adjacent channels.
template <class Element>
I32x4 load_word(const Element* weights, const int32_t* order) {
  if constexpr (sizeof(Element) == 4) return simd::load<I32x4>(weights + order[0]);
  const I16x8 second = order[1] == kNoWeight ? I16x8{} : simd::load<I16x8>(weights + order[1]);
  return simd::bits_as<I32x4>(__builtin_shufflevector(simd::load<I16x8>(weights + order[0]), second,
                                                      0, 8, 1, 9, 2, 10, 3, 11));
}

/// Four calls of gather_word for adjacent weights, as a transposition.
template <class Element>
void transpose_words(const Element* weights, const Channels& starts, size_t step, uint8_t* to) {
  std::array<I32x4, 4> rows;
  BITPRESS_UNROLL for (size_t i = 0; i < 4; ++i) rows[i] = simd::load<I32x4>(weights + starts[i]);
  BITPRESS_UNROLL for (int pass = 0; pass < 2; ++pass) {
    rows = {__builtin_shufflevector(rows[0], rows[2], 0, 4, 1, 5),
            __builtin_shufflevector(rows[0], rows[2], 2, 6, 3, 7),
            __builtin_shufflevector(rows[1], rows[3], 0, 4, 1, 5),
            __builtin_shufflevector(rows[1], rows[3], 2, 6, 3, 7)};
  }
  BITPRESS_UNROLL for (size_t i = 0; i < 4; ++i) simd::store(to + i * step, rows[i]);
}

/// How many of the first weights lie one after another.
size_t adjacent_weights(std::span<const int32_t> order) {
  size_t count = 0;
  while (count < order.size() && order[count] == order[0] + static_cast<int32_t>(count)) ++count;
  return count;
}

template <class Element>
[[gnu::noinline]] void pack_lanes(const PanelSource& source, const Channels& channels,
                                  size_t adjacent, size_t step, uint8_t* to) {
  constexpr size_t kPerWord = 4 / sizeof(Element);
  F32x4 bias{};
  Channels starts{};
  for (int lane = 0; lane < 4; ++lane) {
    if (source.bias != nullptr) bias[lane] = source.bias[channels[lane]];
    starts[lane] = channels[lane] * source.channel_stride;
  }
  simd::store(to, bias);
  const auto* weights = static_cast<const Element*>(source.weights);
  const std::span<const int32_t> order = source.order;
  size_t i = 0;
  for (to += step; i + 4 * kPerWord <= adjacent; i += 4 * kPerWord, to += 4 * step)
    transpose_words(weights + order[0] + i, starts, step, to);
  if (source.channel_stride == 1 && channels[3] == channels[0] + 3) {
    for (; i < order.size(); i += kPerWord, to += step)
      simd::store(to, load_word(weights + starts[0], &order[i]));
  }
  for (; i < order.size(); i += kPerWord, to += step)
    simd::store(to, gather_word(weights, starts, &order[i]));
}

}  // namespace

void pack_panels(const PanelSource& source, size_t first, size_t end, size_t width, uint8_t* to) {
  const auto pack = source.element_bytes == 4 ? pack_lanes<float> : pack_lanes<uint16_t>;
  const size_t adjacent = adjacent_weights(source.order);
  for (; first < end; first += width, to += panel_bytes(width, source.words())) {
    for (size_t lane = 0; lane < width; lane += 4) {
      Channels channels{};
      for (size_t i = 0; i < 4; ++i) channels[i] = std::min(first + lane + i, end - 1);
      pack(source, channels, adjacent, 4 * width, to + 4 * lane);
    }
  }
}

}  // namespace bitpress::kernels
