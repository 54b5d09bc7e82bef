// Convolution as a matrix product whose rows are read in place, as runs of the staged input.

#include <vector>

#include "core/run/kernels/convolvers.h"
#include "core/run/kernels/lanes.h"
#include "core/run/kernels/panels.h"
#include "core/run/kernels/tiles.h"

namespace bitpress::kernels {
namespace {

/// Panels of about this size stay in the second-level cache while every row passes by.
constexpr size_t kBlockBytes = 256 * 1024;

/// The integer sums of a strip stay in the first-level cache.
constexpr size_t kSumColumns = 64;

/// Outputs along one axis that use the same taps. A transposed convolution has one for each step
/// of its stride, which spares it every product with a zero.
struct Phase {
  int32_t first_output = 0;
  int32_t outputs = 0;
  int32_t output_step = 1;
  int64_t first_input = 0;
  int32_t input_step = 1;
  int32_t taps = 0;
  int32_t dilation = 1;
  int32_t first_tap = 0;
  int32_t tap_step = 1;
};

std::vector<Phase> phases_of(const Axis& axis, bool transposed) {
  if (!transposed)
    return {{0, axis.output, 1, -axis.padding, axis.stride, axis.taps, axis.dilation, 0, 1}};
  std::vector<Phase> phases;
  for (int32_t output = 0; output < std::min(axis.stride, axis.output); ++output) {
    const int64_t spread = int64_t{output} + axis.padding;
    const auto lowest_tap = static_cast<int32_t>(spread % axis.stride);
    const int32_t taps =
        lowest_tap < axis.taps ? (axis.taps - lowest_tap - 1) / axis.stride + 1 : 0;
    // The highest tap reads the lowest input.
    phases.push_back({output, (axis.output - output - 1) / axis.stride + 1, axis.stride,
                      spread / axis.stride - std::max(taps - 1, 0), 1, taps, 1,
                      lowest_tap + (taps - 1) * axis.stride, -axis.stride});
  }
  return phases;
}

Extent extent_of(const Axis& axis, bool transposed) {
  Extent extent;
  for (const Phase& phase : phases_of(axis, transposed)) {
    const int64_t reach =
        int64_t{phase.outputs - 1} * phase.input_step + int64_t{phase.taps - 1} * phase.dilation;
    extent.first = std::min(extent.first, phase.first_input);
    extent.end = std::max(extent.end, phase.first_input + reach + 1);
  }
  return extent;
}

/// Of the channels of one panel of int16 pairs.
uint32_t largest_magnitude_sum(const uint8_t* panel, size_t words) {
  std::array<I32x4, kPanelWidth / 4> sums{};
  for (size_t word = 1; word <= words; ++word) {
    BITPRESS_UNROLL for (size_t i = 0; i < sums.size(); ++i) {
      const auto pairs = simd::load<I16x8>(panel + (word * sums.size() + i) * kVectorBytes);
      sums[i] += simd::dot_pairs(pairs, (pairs >> 15) | 1);
    }
  }
  return std::ranges::max(simd::bits_as<std::array<uint32_t, kPanelWidth>>(sums));
}

/// One product for each group.
struct Pass {
  Phase y;
  Phase x;
  std::vector<uint32_t> run_offset_bytes;
  size_t run_words = 0;
  std::vector<int32_t> weight_order;
  size_t panels_offset_bytes = 0;

  size_t words() const { return run_offset_bytes.size() * run_words; }
  size_t bytes_per_panel() const { return panel_bytes(kPanelWidth, words()); }
};

/// Hands out the output pixels of a pass, a strip at a time.
class StripCursor {
 public:
  StripCursor(const Convolution& shape, const StagedInput& input, const Pass& pass)
      : shape_(shape), input_(input), y_(pass.y), x_(pass.x) {}

  bool next(Strip& strip) {
    // The rows of a matrix are batches, and make one long line.
    const bool is_matrix = shape_.output_pixels() == 1;
    const size_t pixels = is_matrix ? shape_.batches : x_.outputs;
    const size_t lines = is_matrix ? 1 : shape_.batches * y_.outputs;
    const uint32_t input_step =
        is_matrix ? input_.image_bytes() : x_.input_step * input_.pixel_bytes();
    const uint32_t output_step = (is_matrix ? 1 : x_.output_step) * shape_.output_channels;
    size_t rows = 0;
    while (rows < kStripRows && line_ < lines) {
      if (pixel_ == 0) start_line();
      const size_t count = std::min(kStripRows - rows, pixels - pixel_);
      const uint32_t input = input_start_ + pixel_ * input_step;
      const uint32_t output = output_start_ + pixel_ * output_step;
      for (size_t i = 0; i < count; ++i) {
        strip.input_bytes[rows + i] = input + i * input_step;
        strip.output_elements[rows + i] = output + i * output_step;
      }
      rows += count;
      pixel_ += count;
      if (pixel_ == pixels) {
        pixel_ = 0;
        ++line_;
      }
    }
    strip.rows = rows;
    if (rows > 0) strip.fill_up();
    return rows > 0;
  }

 private:
  void start_line() {
    const size_t batch = line_ / y_.outputs;
    const auto y = static_cast<int64_t>(line_ % y_.outputs);
    const size_t output_line = batch * shape_.y.output + y_.first_output + y * y_.output_step;
    input_start_ = batch * input_.image_bytes() +
                   input_.offset_bytes(y_.first_input + y * y_.input_step, x_.first_input);
    output_start_ = (output_line * shape_.x.output + x_.first_output) * shape_.output_channels;
  }

  const Convolution& shape_;
  const StagedInput& input_;
  Phase y_;
  Phase x_;
  size_t line_ = 0;
  size_t pixel_ = 0;
  uint32_t input_start_ = 0;
  uint32_t output_start_ = 0;
};

class DenseConvolver final : public Convolver {
 public:
  DenseConvolver(const Convolution& shape, const InputFormat& format)
      : shape_(shape),
        format_(format),
        input_(shape, format, extent_of(shape.y, shape.transposed),
               extent_of(shape.x, shape.transposed)) {
    uint64_t size_bytes = 0;
    const auto x_phases = phases_of(shape.x, shape.transposed);
    for (const Phase& y : phases_of(shape.y, shape.transposed)) {
      for (const Phase& x : x_phases) {
        Pass& pass = passes_.emplace_back(plan_pass(y, x));
        pass.panels_offset_bytes = static_cast<size_t>(size_bytes);
        size_bytes +=
            uint64_t{shape.groups} * panels_per_group() * 4 * kPanelWidth * (pass.words() + 1);
      }
    }
    panels_ = Memory(size_bytes);
  }

  void set_weights(const void* weights, const float* bias) override {
    const size_t channels = shape_.group_channels();
    for (const Pass& pass : passes_) {
      const PanelSource source{weights, bias, input_.element_bytes(), shape_.weights.channel,
                               pass.weight_order};
      for (size_t group = 0; group < shape_.groups; ++group) {
        pack_panels(source, group * channels, (group + 1) * channels, kPanelWidth,
                    panels_.data() + offset_of(pass, group, 0));
      }
    }
    may_pass_32_bits_ = has_16_bits(format_) && may_pass_32_bits();
  }

  bool borrows_weights() const override { return false; }

  Range run(const float* input, Range limits, bool finds_range, float* output) const override {
    FloatFinish finish(limits, finds_range);
    for_each_strip(input, SIZE_MAX,
                   [&](const Strip& strip, const Product& product, size_t channel) {
                     multiply_floats(strip, product, finish, output + channel);
                   });
    return finish.range();
  }

  void run(const void* input, const OutputStage& stage, void* output) const override {
    const bool is_wide = stage.has_wide_sums() && may_pass_32_bits_;
    for_each_strip(
        input, kSumColumns, [&](const Strip& strip, const Product& product, size_t channel) {
          (is_wide ? finish_wide : finish_narrow)(strip, product, channel, stage, output);
        });
  }

 private:
  size_t panels_per_group() const {
    return (shape_.group_channels() + kPanelWidth - 1) / kPanelWidth;
  }

  size_t offset_of(const Pass& pass, size_t group, size_t column) const {
    return pass.panels_offset_bytes +
           (group * panels_per_group() + column / kPanelWidth) * pass.bytes_per_panel();
  }

  Pass plan_pass(const Phase& y, const Phase& x) const {
    Pass pass{y, x};
    const size_t depth = shape_.group_depth();
    const int32_t taps_per_run = shape_.groups == 1 && x.dilation == 1 ? x.taps : 1;
    const size_t run_bytes = taps_per_run * depth * input_.element_bytes();
    pass.run_words = (run_bytes + 3) / 4;
    for (int32_t tap_y = 0; tap_y < y.taps; ++tap_y) {
      for (int32_t tap_x = 0; tap_x < x.taps; ++tap_x) {
        if (tap_x % taps_per_run == 0) {
          pass.run_offset_bytes.push_back(input_.line_bytes() * tap_y * y.dilation +
                                          input_.pixel_bytes() * tap_x * x.dilation);
        }
        const size_t tap =
            (y.first_tap + tap_y * y.tap_step) * shape_.x.taps + x.first_tap + tap_x * x.tap_step;
        for (size_t i = 0; i < depth; ++i) {
          pass.weight_order.push_back(
              static_cast<int32_t>(tap * shape_.weights.tap + i * shape_.weights.depth));
        }
        if ((tap_x + 1) % taps_per_run == 0 && run_bytes % 4 != 0)
          pass.weight_order.push_back(kNoWeight);
      }
    }
    return pass;
  }

  bool may_pass_32_bits() const {
    for (const Pass& pass : passes_) {
      for (size_t panel = 0; panel < shape_.groups * panels_per_group(); ++panel) {
        const uint8_t* weights =
            panels_.data() + pass.panels_offset_bytes + panel * pass.bytes_per_panel();
        if (largest_magnitude_sum(weights, pass.words()) > kLargestUnwrappedSum / 32768)
          return true;
      }
    }
    return false;
  }

  /// Calls `multiply(strip, product, first output channel)`.
  template <class Multiply>
  void for_each_strip(const void* input, size_t most_columns, Multiply multiply) const {
    const uint8_t* staged = input_.stage(input);
    const size_t channels = shape_.group_channels();
    for (const Pass& pass : passes_) {
      const size_t block = std::max<size_t>(kBlockBytes / pass.bytes_per_panel(), 1) * kPanelWidth;
      for (size_t group = 0; group < shape_.groups; ++group) {
        const uint8_t* rows = staged + group * shape_.group_depth() * input_.element_bytes();
        for (size_t first = 0; first < channels; first += block) {
          const size_t end = std::min(first + block, channels);
          Strip strip;
          for (StripCursor cursor(shape_, input_, pass); cursor.next(strip);) {
            for (size_t column = first, count = 0; column < end; column += count) {
              count = std::min(most_columns, end - column);
              multiply(strip,
                       Product{rows, pass.run_offset_bytes, pass.run_words,
                               panels_.data() + offset_of(pass, group, column), count},
                       group * channels + column);
            }
          }
        }
      }
    }
  }

  static void finish_narrow(const Strip& strip, const Product& product, size_t channel,
                            const OutputStage& stage, void* output) {
    alignas(64) std::array<int32_t, kStripRows * kSumColumns> sums;
    multiply_pairs(strip, product, sums.data(), kSumColumns);
    stage.finish_block({sums.data(),
                        kSumColumns,
                        channel,
                        product.columns,
                        {strip.output_elements.data(), strip.rows}},
                       output);
  }

  /// Sums this long take far longer to make than to finish one by one.
  static void finish_wide(const Strip& strip, const Product& product, size_t channel,
                          const OutputStage& stage, void* output) {
    std::array<int64_t, kStripRows * kSumColumns> sums;
    multiply_pairs(strip, product, sums.data(), kSumColumns);
    for (size_t row = 0; row < strip.rows; ++row) {
      for (size_t i = 0; i < product.columns; ++i) {
        stage.finish_one(sums[row * kSumColumns + i], channel + i, output,
                         strip.output_elements[row] + channel + i);
      }
    }
  }

  Convolution shape_;
  InputFormat format_;
  StagedInput input_;
  std::vector<Pass> passes_;
  Memory panels_;
  bool may_pass_32_bits_ = false;
};

}  // namespace

std::unique_ptr<Convolver> make_dense_convolver(const Convolution& shape,
                                                const InputFormat& format) {
  if (has_16_bits(format) && shape.taps() * ((shape.group_depth() + 1) / 2) > kMostWideWords)
    return nullptr;
  return std::make_unique<DenseConvolver>(shape, format);
}

}  // namespace bitpress::kernels
