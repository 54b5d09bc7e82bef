// Convolutions over three spatial axes, as one matrix product for each row of voxels and tap.

#include <algorithm>
#include <array>

#include "core/run/kernels/gemm.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

/// A convolution relates a fine grid to a coarse one, and its transpose runs the other way.
struct GridAxis {
  GridAxis(const Options& options, const char* letter, int32_t fine_extent, int32_t tap_count)
      : fine(fine_extent),
        taps(tap_count),
        stride(options.integer(concat("stride_", letter))),
        dilation(options.integer(concat("dilation_", letter, "_factor"), 1)) {
    require(stride > 0 && dilation > 0 && taps > 0,
            "its strides, dilations and filter must be positive");
    const int64_t reach = (taps - 1) * dilation + 1;
    const int64_t starts =
        options.padding() == Padding::Same ? fine : std::max<int64_t>(fine - reach + 1, 0);
    coarse = (starts + stride - 1) / stride;
    padding = std::max<int64_t>((coarse - 1) * stride + reach - fine, 0) / 2;
  }

  int64_t fine_at(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }

  /// The coarse positions at which `tap` falls inside the fine grid.
  std::array<int64_t, 2> inside(int64_t tap) const {
    const auto first_from = [&](int64_t place) {
      return std::min(coarse,
                      (std::max<int64_t>(place - fine_at(0, tap), 0) + stride - 1) / stride);
    };
    return {first_from(0), first_from(fine)};
  }

  int64_t fine;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t coarse = 0;
  int64_t padding = 0;
};

/// The filter's axes are depth, height, width, the fine grid's channels and the coarse grid's.
class VolumeConvolution {
 public:
  VolumeConvolution(OpContext& context, const Shape& fine, bool is_transposed)
      : filter_(context.input(1).shape),
        batches_(fine[0]),
        is_transposed_(is_transposed),
        z_(context.options(), "d", fine[1], filter_[0]),
        y_(context.options(), "h", fine[2], filter_[1]),
        x_(context.options(), "w", fine[3], filter_[2]),
        gemm_(context.path() == KernelPath::Fast ? kernels::gemm : kernels::gemm_reference) {
    require(fine[4] == filter_[3], "filter ", filter_, " does not suit shape ", fine);
  }

  Shape coarse_shape() const {
    return {batches_, checked_extent(z_.coarse), checked_extent(y_.coarse),
            checked_extent(x_.coarse), filter_[4]};
  }

  void add_to(const float* input, const float* filter, float* output) const {
    const size_t tap_size = extent_product(filter_, 3);
    if (tap_size == 0) return;
    for (int64_t tap = 0; tap < z_.taps * y_.taps * x_.taps; ++tap) {
      const auto weights =
          kernels::Matrix::row_major(filter + tap * tap_size, filter_[3], filter_[4]);
      add_tap(input, weights, {tap / x_.taps / y_.taps, tap / x_.taps % y_.taps, tap % x_.taps},
              output);
    }
  }

 private:
  void add_tap(const float* input, const kernels::Matrix& weights, std::array<int64_t, 3> tap,
               float* output) const {
    const auto [z_first, z_end] = z_.inside(tap[0]);
    const auto [y_first, y_end] = y_.inside(tap[1]);
    const auto [x_first, x_end] = x_.inside(tap[2]);
    if (x_first >= x_end) return;
    const auto voxels = static_cast<size_t>(x_end - x_first);
    const size_t fine_step = static_cast<size_t>(std::min(x_.stride, x_.fine)) * weights.rows;
    for (int64_t batch = 0; batch < batches_; ++batch) {
      for (int64_t z = z_first; z < z_end; ++z) {
        for (int64_t y = y_first; y < y_end; ++y) {
          const int64_t fine_row =
              (batch * z_.fine + z_.fine_at(z, tap[0])) * y_.fine + y_.fine_at(y, tap[1]);
          const int64_t fine = (fine_row * x_.fine + x_.fine_at(x_first, tap[2])) * filter_[3];
          const int64_t coarse =
              (((batch * z_.coarse + z) * y_.coarse + y) * x_.coarse + x_first) * filter_[4];
          if (is_transposed_) {
            gemm_(kernels::Matrix::row_major(input + coarse, voxels, weights.columns),
                  weights.transposed(), output + fine, fine_step, kernels::Update::Add);
          } else {
            gemm_({input + fine, voxels, weights.rows, fine_step}, weights, output + coarse,
                  weights.columns, kernels::Update::Add);
          }
        }
      }
    }
  }

  Shape filter_;
  int32_t batches_;
  bool is_transposed_;
  GridAxis z_;
  GridAxis y_;
  GridAxis x_;
  decltype(&kernels::gemm) gemm_;
};

Run convolve(OpContext& context, const VolumeConvolution& convolution, int data,
             int bias_position) {
  const size_t channels = context.output(0).shape.back();
  if (const Value* bias = context.optional_input(bias_position)) {
    require_type(*bias, {TensorType::Float32});
    require(bias->elements == channels, *bias, " must hold ", channels, " values");
  }
  return [=, allowed = activation_range(context.options().activation())](OpContext& op) {
    const std::span<float> output = op.output(0).as<float>();
    const Value* bias = op.optional_input(bias_position);
    for (size_t i = 0; i < output.size(); ++i)
      output[i] = bias != nullptr ? bias->as<float>()[i % channels] : 0;
    convolution.add_to(op.input(data).as<float>().data(), op.input(1).as<float>().data(),
                       output.data());
    for (float& value : output) value = std::clamp(value, allowed.min, allowed.max);
  };
}

const Value& checked_data(OpContext& context, int data) {
  for (const int position : {data, 1}) {
    require_type(context.input(position), {TensorType::Float32});
    require_rank(context.input(position), 5);
  }
  return context.input(data);
}

Run conv_3d(OpContext& context) {
  const Value& input = checked_data(context, 0);
  const VolumeConvolution convolution(context, input.shape, false);
  resize_like(context, input, convolution.coarse_shape());
  return convolve(context, convolution, 0, 2);
}

Run conv_3d_transpose(OpContext& context) {
  const Value& input = checked_data(context, 2);
  const Value& output = resize_like(context, input, shape_at(context, 0));
  require_rank(output, 5);
  const VolumeConvolution convolution(context, output.shape, true);
  require_shape(input, convolution.coarse_shape());
  return convolve(context, convolution, 2, 3);
}

}  // namespace

Rows volume_rows() {
  static constexpr Row kRows[] = {{OpCode::Conv3D, conv_3d},
                                  {OpCode::Conv3DTranspose, conv_3d_transpose}};
  return kRows;
}

}  // namespace bitpress::op_kernels
