#include "core/run/kernels/depthwise_lines.h"

#include <type_traits>

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

/// Keeps the compiler from putting work off until after a branch, and spilling its operands.
template <class Vector>
[[gnu::always_inline]] inline void compute_now([[maybe_unused]] Vector vector) {
#ifdef __wasm_simd128__
  asm volatile("" : : "r"(vector));
#endif
}

template <class Words>
constexpr bool kIsFloat = std::is_same_v<Words, FloatWords>;

template <class Words>
[[gnu::always_inline]] inline F32x4 load_words(const uint8_t* from, size_t second_line_bytes) {
  if constexpr (kIsFloat<Words>) {
    return simd::load(from);
  } else {
    const auto first = simd::bits_as<I16x8>(simd::I64x2{simd::load<int64_t>(from), 0});
    const auto second =
        simd::bits_as<I16x8>(simd::I64x2{simd::load<int64_t>(from + second_line_bytes), 0});
    return simd::bits_as<F32x4>(__builtin_shufflevector(first, second, 0, 8, 1, 9, 2, 10, 3, 11));
  }
}

/// Where a tile reads one line of taps. Only columns from `first` to `end` are inside the input.
struct TapLine {
  const uint8_t* column;  ///< Column `first`.
  size_t second_line_bytes;
  size_t pixel_bytes;
  int first;
  int end;
};

template <class Words, int kTaps, int kStride, size_t kPixels>
[[gnu::always_inline]] inline void slide(std::array<typename Words::Sum, kPixels>& tile,
                                         TapLine line, const uint8_t* panel) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  std::array<F32x4, kTaps> weights;
  BITPRESS_UNROLL for (int tap = 0; tap < kTaps; ++tap) weights[tap] =
      simd::load(panel + tap * kVectorBytes);
  constexpr int kEdge = kIsFloat<Words> ? kTaps / 2 : 0;
  BITPRESS_UNROLL for (int column = 0; column < kColumns; ++column) {
    if (column < kEdge && column < line.first) continue;
    if (column >= kColumns - kEdge) {
      BITPRESS_UNROLL for (auto& sum : tile) compute_now(sum);
      if (column >= line.end) return;
    }
    const F32x4 words = load_words<Words>(line.column, line.second_line_bytes);
    line.column += line.pixel_bytes;
    BITPRESS_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
      const int start = column - tap;
      if (start < 0 || start % kStride != 0 || start / kStride >= kPixels) continue;
      tile[start / kStride] = Words::add_product(tile[start / kStride], words, weights[tap]);
    }
  }
}

/// For any taps, stride and dilation.
template <class Words, size_t kPixels>
[[gnu::always_inline]] inline void step(std::array<typename Words::Sum, kPixels>& tile,
                                        TapLine line, const uint8_t* panel, const Axis& x) {
  for (int32_t tap = 0; tap < x.taps; ++tap) {
    const F32x4 weights = simd::load(panel + tap * kVectorBytes);
    const uint8_t* first = line.column + line.pixel_bytes * tap * x.dilation;
    BITPRESS_UNROLL for (size_t pixel = 0; pixel < kPixels; ++pixel) {
      const F32x4 words =
          load_words<Words>(first + line.pixel_bytes * pixel * x.stride, line.second_line_bytes);
      tile[pixel] = Words::add_product(tile[pixel], words, weights);
    }
  }
}

/// kTaps is 0 for any. The last tile overlaps the one before, so none is partial.
template <class Words, int kTaps, int kStride, size_t kPixels>
[[gnu::noinline]] void convolve_line(const DepthwiseLine& shared_task) {
  // A copy, which no store can be taken to change.
  const DepthwiseLine task = shared_task;
  constexpr size_t kElementBytes = kIsFloat<Words> ? 4 : 2;
  constexpr size_t kLinesAtOnce = 4 / kElementBytes;
  const size_t channels = task.channels;
  for (size_t next = 0; next < task.x.output; next += kPixels) {
    const size_t pixel = std::min(next, task.x.output - kPixels);
    const int start = static_cast<int>(pixel) * task.x.stride - task.x.padding;
    const uint8_t* input = task.input + std::max(start, 0) * task.pixel_bytes;
    const uint8_t* panel = task.panels;
    for (size_t group = 0; group < channels; group += 4, panel += task.panel_bytes) {
      const size_t channel = std::min(group, channels - 4);
      std::array<typename Words::Sum, kPixels> tile;
      BITPRESS_UNROLL for (auto& sum : tile) sum = Words::start(panel);

      const uint8_t* weights = panel + task.first_weight_bytes;
      BITPRESS_PLAIN_LOOP for (size_t y = 0; y < task.lines; y += kLinesAtOnce) {
        const TapLine line{input + y * task.line_step_bytes + channel * kElementBytes,
                           y + 1 < task.lines ? task.line_step_bytes : 0, task.pixel_bytes, -start,
                           task.x.input - start};
        if constexpr (kTaps == 0) {
          step<Words>(tile, line, weights, task.x);
        } else {
          slide<Words, kTaps, kStride>(tile, line, weights);
        }
        weights += (kTaps == 0 ? task.x.taps : kTaps) * kVectorBytes;
      }

      if constexpr (kIsFloat<Words>) task.finish->apply(tile);
      auto* to = static_cast<float*>(task.output) + pixel * channels + channel;
      BITPRESS_UNROLL for (size_t i = 0; i < kPixels; ++i) simd::store(to + i * channels, tile[i]);
    }
  }
}

/// The width that computes the line soonest, counting the overlap and the loads at a tile's edge.
template <class Words, int kTaps, int kStride, size_t... kWidths>
DepthwiseKernel best_width(size_t pixels) {
  DepthwiseKernel best = nullptr;
  uint64_t lowest_cost = UINT64_MAX;
  const auto consider = [&](size_t width, DepthwiseKernel kernel) {
    const uint64_t cost = uint64_t{(pixels + width - 1) / width} * (width + 2);
    if (width > pixels || cost >= lowest_cost) return;
    best = kernel;
    lowest_cost = cost;
  };
  (consider(kWidths, convolve_line<Words, kTaps, kStride, kWidths>), ...);
  return best;
}

template <class Words>
DepthwiseKernel kernel_for(const Axis& x) {
  if (!slides(x)) return best_width<Words, 0, 0, 8, 4, 1>(x.output);
  if (x.taps == 3) {
    return x.stride == 1 ? best_width<Words, 3, 1, 8, 7, 6, 3, 1>(x.output)
                         : best_width<Words, 3, 2, 8, 6, 3, 1>(x.output);
  }
  return x.stride == 1 ? best_width<Words, 5, 1, 7, 6, 4, 1>(x.output)
                       : best_width<Words, 5, 2, 7, 4, 1>(x.output);
}

}  // namespace

bool slides(const Axis& x) {
  return (x.taps == 3 || x.taps == 5) && x.stride <= 2 && x.dilation == 1;
}

DepthwiseKernel depthwise_kernel(const Axis& x, bool is_integer) {
  return is_integer ? kernel_for<PairWords>(x) : kernel_for<FloatWords>(x);
}

}  // namespace bitpress::kernels
