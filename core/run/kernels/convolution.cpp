#include "core/run/kernels/convolvers.h"
#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

/// The input that a tap joins to an output, or -1.
int64_t input_of(const Axis& axis, bool transposed, int32_t output, int32_t tap) {
  int64_t input = axis.position(output, tap);
  if (transposed) {
    const int64_t spread = int64_t{output} + axis.padding - tap;
    input = spread % axis.stride == 0 ? spread / axis.stride : -1;
  }
  return input >= 0 && input < axis.input ? input : -1;
}

class ReferenceConvolver : public Convolver {
 public:
  ReferenceConvolver(const Convolution& shape, const InputFormat& format)
      : shape_(shape), format_(format) {}

  void set_weights(const void* weights, const float* bias) override {
    weights_ = weights;
    bias_ = bias;
  }
  bool borrows_weights() const override { return true; }

  Range run(const float* input, Range limits, bool /*finds_range*/, float* output) const override {
    const auto* weights = static_cast<const float*>(weights_);
    Range range;
    for (size_t index = 0; index < output_count(); ++index) {
      float sum = 0;
      for_each_term(index, [&](size_t x, size_t w) { sum += input[x] * weights[w]; });
      if (bias_ != nullptr) sum += bias_[index % shape_.output_channels];
      output[index] = clamp_keeping_nan(sum, limits);
      range.include({output[index], output[index]});
    }
    return range;
  }

  void run(const void* input, const OutputStage& stage, void* output) const override {
    const auto* weights = static_cast<const int16_t*>(weights_);
    for (size_t index = 0; index < output_count(); ++index) {
      int64_t sum = 0;
      for_each_term(index, [&](size_t x, size_t w) {
        sum += int64_t{read_code(format_->type, input, x) - format_->zero_point} * weights[w];
      });
      stage.finish_one(sum, index % shape_.output_channels, output, index);
    }
  }

 protected:
  size_t output_count() const {
    return shape_.batches * shape_.output_pixels() * shape_.output_channels;
  }

  /// Calls `add(index of input, index of weight)` for each term of one output.
  template <class Add>
  void for_each_term(size_t index, Add add) const {
    const Convolution& s = shape_;
    const size_t channel = index % s.output_channels;
    const size_t pixel = index / s.output_channels;
    const size_t batch = pixel / s.output_pixels();
    const size_t depth = s.group_depth();
    for (int32_t tap_y = 0; tap_y < s.y.taps; ++tap_y) {
      const int64_t y = input_of(s.y, s.transposed, pixel / s.x.output % s.y.output, tap_y);
      for (int32_t tap_x = 0; y >= 0 && tap_x < s.x.taps; ++tap_x) {
        const int64_t x = input_of(s.x, s.transposed, pixel % s.x.output, tap_x);
        if (x < 0) continue;
        const size_t first_input = ((batch * s.y.input + y) * s.x.input + x) * s.input_channels +
                                   channel / s.group_channels() * depth;
        const size_t first_weight =
            channel * s.weights.channel + (tap_y * s.x.taps + tap_x) * s.weights.tap;
        for (size_t i = 0; i < depth; ++i) add(first_input + i, first_weight + i * s.weights.depth);
      }
    }
  }

  Convolution shape_;
  InputFormat format_;
  const void* weights_ = nullptr;
  const float* bias_ = nullptr;
};

/// The dot products of `input` with four rows of weights.
[[gnu::noinline]] F32x4 dot_four(const float* input, const std::array<const float*, 4>& rows,
                                 size_t depth) {
  std::array<F32x4, 8> sums{};
  size_t i = 0;
  for (; i + 8 <= depth; i += 8) {
    BITPRESS_UNROLL for (size_t k = 0; k < sums.size(); ++k) {
      const size_t at = i + k % 2 * 4;
      sums[k] = simd::multiply_add(simd::load(input + at), simd::load(rows[k / 2] + at), sums[k]);
    }
  }
  F32x4 dots;
  BITPRESS_UNROLL for (size_t row = 0; row < 4; ++row) {
    const F32x4 sum = sums[2 * row] + sums[2 * row + 1];
    dots[row] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }
  for (; i < depth; ++i) dots += input[i] * F32x4{rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
  return dots;
}

/// A float matrix times a vector or two. Each weight is used too seldom to repay a packed copy.
class VectorConvolver final : public ReferenceConvolver {
 public:
  using ReferenceConvolver::ReferenceConvolver;
  using ReferenceConvolver::run;

  static bool takes(const Convolution& s) {
    const auto covers = [](const Axis& axis) {
      return axis.output == 1 && axis.taps == axis.input && axis.padding == 0 && axis.dilation == 1;
    };
    return s.batches <= 2 && s.groups == 1 && !s.transposed && covers(s.y) && covers(s.x) &&
           s.weights.depth == 1 && (s.taps() == 1 || s.weights.tap == s.input_channels);
  }

  Range run(const float* input, Range limits, bool finds_range, float* output) const override {
    FloatFinish finish(limits, finds_range);
    const size_t channels = shape_.output_channels;
    for (size_t first = 0; first < channels; first += 4) {
      std::array<const float*, 4> rows{};
      F32x4 bias{};
      for (size_t lane = 0; lane < 4; ++lane) {
        const size_t channel = std::min(first + lane, channels - 1);
        rows[lane] = static_cast<const float*>(weights_) + channel * shape_.weights.channel;
        if (bias_ != nullptr) bias[lane] = bias_[channel];
      }
      for (size_t batch = 0; batch < shape_.batches; ++batch) {
        const F32x4 values =
            finish.apply(dot_four(input + batch * shape_.terms(), rows, shape_.terms()) + bias);
        store_floats(output + batch * channels + first, values, channels - first);
      }
    }
    return finish.range();
  }
};

}  // namespace

std::unique_ptr<Convolver> make_convolver(const Convolution& shape, const InputFormat& format) {
  if (!format && VectorConvolver::takes(shape))
    return std::make_unique<VectorConvolver>(shape, format);
  if (auto convolver = make_depthwise_convolver(shape, format)) return convolver;
  if (auto convolver = make_winograd_convolver(shape, format)) return convolver;
  if (auto convolver = make_dense_convolver(shape, format)) return convolver;
  return make_convolver_reference(shape, format);
}

std::unique_ptr<Convolver> make_convolver_reference(const Convolution& shape,
                                                    const InputFormat& format) {
  return std::make_unique<ReferenceConvolver>(shape, format);
}

}  // namespace bitpress::kernels
