#include "core/fit/patches.h"

#include <algorithm>
#include <cmath>

#include "core/run/statistics/moments.h"

namespace bitpress {

Patches::Patches(const Model& model, const Layer& layer, const Shape& input)
    : layer_(layer),
      is_transposed_(model[layer.op].code == OpCode::TransposeConv),
      count_(element_count(input) / layer.input_channels()),
      zeros_(layer.input_channels()),
      pixels_(layer.taps) {
  const Operator& op = model[layer.op];
  if (op.code == OpCode::FullyConnected) return;
  count_ = 0;
  const Shape& declared = model[layer.output].shape;
  if (input.size() != 4 || input[3] != layer.input_channels() || declared.size() != 4) return;
  const auto axis_at = [&](size_t dimension, const char* stride, const char* dilation) {
    Axis axis{.input = input[dimension],
              .taps = model[layer.weights].shape[dimension],
              .stride = std::max<int64_t>(op.options.integer(stride), 1),
              .dilation = std::max<int64_t>(op.options.integer(dilation), 1)};
    // A transposed convolution is laid out like the convolution that would undo its shape.
    const int64_t wide = is_transposed_ ? declared[dimension] : axis.input;
    const int64_t window = (axis.taps - 1) * axis.dilation + 1;
    const int64_t starts = op.options.padding() == Padding::Same ? wide : wide - window + 1;
    const int64_t narrow = std::max<int64_t>((starts + axis.stride - 1) / axis.stride, 0);
    axis.output = is_transposed_ ? wide : narrow;
    axis.padding = std::max<int64_t>((narrow - 1) * axis.stride + window - wide, 0) / 2;
    return axis;
  };
  height_ = axis_at(1, "stride_h", "dilation_h_factor");
  width_ = axis_at(2, "stride_w", "dilation_w_factor");
  count_ = input[0] * height_.output * width_.output;
}

int64_t Patches::source(const Axis& axis, int64_t position, int64_t tap) const {
  int64_t place = position * axis.stride + tap * axis.dilation - axis.padding;
  if (is_transposed_) {
    const int64_t spread = position + axis.padding - tap;
    place = spread >= 0 && spread % axis.stride == 0 ? spread / axis.stride : -1;
  }
  return place < axis.input ? place : -1;
}

void Patches::gather(std::span<const float> input, size_t position, float* into,
                     size_t group_stride) {
  const int64_t x = position % width_.output;
  const int64_t y = position / width_.output % height_.output;
  const int64_t batch = position / width_.output / height_.output;
  const float** pixel = pixels_.data();
  for (int64_t tap_y = 0; tap_y < height_.taps; ++tap_y) {
    const int64_t row = source(height_, y, tap_y);
    for (int64_t tap_x = 0; tap_x < width_.taps; ++tap_x) {
      const int64_t column = source(width_, x, tap_x);
      const int64_t index = (batch * height_.input + row) * width_.input + column;
      *pixel++ = row < 0 || column < 0 ? zeros_.data() : input.data() + index * zeros_.size();
    }
  }
  const size_t depth = layer_.depth;
  for (size_t group = 0; group < layer_.groups; ++group) {
    float* patch = into + group * group_stride;
    if (depth == 1) {
      for (const float* values : pixels_) *patch++ = values[group];
    } else {
      for (const float* values : pixels_) patch = std::copy_n(values + group * depth, depth, patch);
    }
  }
}

void Patches::pick(std::span<const float> input, size_t sample, size_t picks, float* into,
                   size_t group_stride) {
  const double stride = static_cast<double>(count_) / static_cast<double>(picks);
  for (size_t row = 0; row < picks; ++row) {
    // The golden ratio keeps them from lining up with the image's columns.
    const double turns = static_cast<double>(sample * picks + row + 1) * 0.6180339887;
    const auto position =
        static_cast<size_t>((static_cast<double>(row) + turns - std::floor(turns)) * stride);
    gather(input, std::min(position, count_ - 1), into + row * layer_.columns(), group_stride);
  }
}

size_t wanted_patches(const Layer& layer) {
  constexpr size_t kUsualElements = size_t{8} << 20;
  const size_t columns = layer.columns();
  const size_t enough = layer.is_depthwise ? 2048 : std::max<size_t>(8192, 24 * columns);
  // A Gram matrix needs a few times as many rows as it has columns, whatever that costs.
  const size_t fewest = layer.groups == 1 && columns <= kMostGramColumns
                            ? std::min<size_t>(4 * columns, kMostGramColumns)
                            : 1;
  return std::min(std::max(kUsualElements / layer.groups / columns, fewest), enough);
}

}  // namespace bitpress
