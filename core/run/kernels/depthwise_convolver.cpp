#include <vector>

#include "core/run/kernels/convolvers.h"
#include "core/run/kernels/depthwise_lines.h"
#include "core/run/kernels/lanes.h"
#include "core/run/kernels/panels.h"

namespace bitpress::kernels {
namespace {

/// So many products of an int16 input and an int8 weight stay under kLargestUnwrappedSum.
constexpr size_t kMostIntegerTaps = 256;

Extent padded_extent(const Axis& axis) {
  return {axis.position(0, 0), axis.position(axis.output - 1, axis.taps - 1) + 1};
}

/// A float kernel passes over lines outside the input, and a sliding one over columns too.
StagedInput stage_for(const Convolution& shape, const InputFormat& format) {
  return {shape, format, format ? padded_extent(shape.y) : Extent{},
          format || !slides(shape.x) ? padded_extent(shape.x) : Extent{}, shape.group_channels()};
}

class DepthwiseConvolver final : public Convolver {
 public:
  DepthwiseConvolver(const Convolution& shape, const InputFormat& format)
      : shape_(shape),
        input_(stage_for(shape, format)),
        kernel_(depthwise_kernel(shape.x, format.has_value())) {
    const int32_t lines_at_once = format ? 2 : 1;
    for (int32_t first = 0; first < shape.y.taps; first += lines_at_once) {
      for (int32_t x = 0; x < shape.x.taps; ++x) {
        for (int32_t y = first; y < first + lines_at_once; ++y) {
          weight_order_.push_back(
              y < shape.y.taps ? static_cast<int32_t>((y * shape.x.taps + x) * shape.weights.tap)
                               : kNoWeight);
        }
      }
    }
    line_ = {.line_step_bytes = input_.line_bytes() * shape.y.dilation,
             .lines = static_cast<size_t>(shape.y.taps),
             .pixel_bytes = input_.pixel_bytes(),
             .channels = shape.output_channels,
             .x = shape.x,
             .panel_bytes = panel_bytes(4, weight_order_.size() / lines_at_once),
             .first_weight_bytes = kVectorBytes};
    if (format || !slides(shape.x)) {
      line_.x.input = INT32_MAX;
      line_.x.padding = 0;
    }
    panels_ = Memory(uint64_t{(shape.output_channels + 3) / 4} * line_.panel_bytes);
    line_.panels = panels_.data();
    if (format) {
      sums_ = Scratch(Scratch::Use::Sums, (uint64_t{line_elements()} + 8) * sizeof(int32_t));
      pixels_ = Scratch(Scratch::Use::Offsets, uint64_t{sizeof(uint32_t)} * shape.x.output);
    }
  }

  void set_weights(const void* weights, const float* bias) override {
    const PanelSource source{weights, bias, input_.element_bytes(), shape_.weights.channel,
                             weight_order_};
    const size_t channels = shape_.output_channels;
    pack_panels(source, 0, channels - channels % 4, 4, panels_.data());
    pack_panels(source, channels - 4, channels, 4,
                panels_.data() + panels_.size() - line_.panel_bytes);
  }

  bool borrows_weights() const override { return false; }

  Range run(const float* input, Range limits, bool finds_range, float* output) const override {
    FloatFinish finish(limits, finds_range);
    DepthwiseLine line = line_;
    line.finish = &finish;
    const Axis& axis = shape_.y;
    const uint8_t* image = input_.stage(input);
    for (size_t batch = 0; batch < shape_.batches; ++batch, image += input_.image_bytes()) {
      for (int32_t y = 0; y < axis.output; ++y, output += line_elements()) {
        int32_t first = 0;
        int32_t end = axis.taps;
        while (first < end && axis.position(y, first) < 0) ++first;
        while (first < end && axis.position(y, end - 1) >= axis.input) --end;
        line.input = first < end ? image + axis.position(y, first) * input_.line_bytes() : image;
        line.lines = end - first;
        line.first_weight_bytes = kVectorBytes * (1 + first * shape_.x.taps);
        line.output = output;
        kernel_(line);
      }
    }
    return finish.range();
  }

  void run(const void* input, const OutputStage& stage, void* output) const override {
    DepthwiseLine line = line_;
    line.output = sums_.data();
    const size_t channels = shape_.output_channels;
    const uint8_t* image = input_.stage(input);
    const std::span<uint32_t> pixels(pixels_.data<uint32_t>(), shape_.x.output);
    size_t written = 0;
    for (size_t batch = 0; batch < shape_.batches; ++batch, image += input_.image_bytes()) {
      for (int32_t y = 0; y < shape_.y.output; ++y, written += line_elements()) {
        line.input = image + input_.offset_bytes(shape_.y.position(y, 0), shape_.x.position(0, 0));
        kernel_(line);
        for (size_t x = 0; x < pixels.size(); ++x) pixels[x] = written + x * channels;
        stage.finish_block({sums_.data<int32_t>(), channels, 0, channels, pixels}, output);
      }
    }
  }

 private:
  size_t line_elements() const { return shape_.x.output * shape_.output_channels; }

  Convolution shape_;
  StagedInput input_;
  DepthwiseKernel kernel_;
  DepthwiseLine line_;
  std::vector<int32_t> weight_order_;
  Memory panels_;
  Scratch sums_;
  Scratch pixels_;
};

}  // namespace

std::unique_ptr<Convolver> make_depthwise_convolver(const Convolution& shape,
                                                    const InputFormat& format) {
  const bool is_depthwise = shape.groups > 1 && shape.group_depth() == 1 && !shape.transposed;
  if (!is_depthwise || shape.output_channels < 4 || (format && shape.taps() > kMostIntegerTaps))
    return nullptr;
  return std::make_unique<DepthwiseConvolver>(shape, format);
}

}  // namespace bitpress::kernels
