// Fourier and Hadamard transforms, and the ops that take complex numbers apart.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/run/kernels/hadamard.h"
#include "core/run/runtime/ops/custom_options.h"
#include "core/run/runtime/ops/fourier.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

/// Transforms matrices that are first cut or padded with zeros to `height` by `width`.
class RealFourier2D {
 public:
  RealFourier2D(size_t height, size_t width)
      : height_(height), width_(width), down_(height), across_(width), plane_(height * width) {}

  /// Returns the end of what it wrote: the columns up to the middle, which the others mirror.
  float* transform(const float* from, size_t rows, size_t columns, float* to) {
    std::ranges::fill(plane_, Complex{});
    for (size_t y = 0; y < std::min(rows, height_); ++y) {
      for (size_t x = 0; x < std::min(columns, width_); ++x)
        plane_[y * width_ + x].real = from[y * columns + x];
      across_.transform(&plane_[y * width_], 1);
    }
    for (size_t x = 0; x <= width_ / 2; ++x) down_.transform(&plane_[x], width_);
    for (size_t y = 0; y < height_; ++y) {
      for (size_t x = 0; x <= width_ / 2; ++x) {
        *to++ = static_cast<float>(plane_[y * width_ + x].real);
        *to++ = static_cast<float>(plane_[y * width_ + x].imaginary);
      }
    }
    return to;
  }

 private:
  size_t height_;
  size_t width_;
  Fourier down_;
  Fourier across_;
  std::vector<Complex> plane_;
};

Run rfft2d(OpContext& context) {
  const Value& input = context.input(0);
  require_type(input, {TensorType::Float32});
  require_type(context.output(0), {TensorType::Complex64});
  require_rank(input, 2, limits::kRank);
  const Shape lengths = shape_at(context, 1);
  require(lengths.size() == 2 && std::has_single_bit<uint32_t>(lengths[0]) &&
              std::has_single_bit<uint32_t>(lengths[1]),
          "its lengths ", lengths, " must be two powers of two");
  const int batch_axes = input.rank() - 2;
  context.resize_output(
      0, axes_of(input.shape, 0, batch_axes) + Shape{lengths[0], lengths[1] / 2 + 1});
  return [fourier = RealFourier2D(lengths[0], lengths[1]),
          count = extent_product(input.shape, 0, batch_axes), rows = input.shape[batch_axes],
          columns = input.shape.back()](OpContext& op) mutable {
    float* to = op.output(0).as<float>().data();
    for (size_t i = 0; i < count; ++i) {
      to =
          fourier.transform(op.input(0).as<float>().data() + i * rows * columns, rows, columns, to);
    }
  };
}

template <auto kPart>
Run complex_part(OpContext& context) {
  require_type(context.input(0), {TensorType::Complex64});
  require_type(context.output(0), {TensorType::Float32});
  context.resize_output(0, context.input(0).shape);
  return [](OpContext& op) {
    const std::span<const float> pairs = op.input(0).as<float>();
    const std::span<float> parts = op.output(0).as<float>();
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = kPart(pairs[2 * i], pairs[2 * i + 1]);
  };
}

Run hadamard_rotation(OpContext& context) {
  const Value& input = context.input(0);
  require_type(input, {TensorType::Float32});
  require_rank(input, 1, limits::kRank);
  const int32_t size = CustomOptions(context.op()).count("hadamard_size");
  require(std::has_single_bit<uint32_t>(size) && input.shape.back() % size == 0,
          "a rotation of size ", size, " does not suit shape ", input.shape);
  resize_like(context, input, input.shape);
  return [size](OpContext& op) {
    std::ranges::copy(op.input(0).view(), op.output(0).bytes);
    kernels::hadamard_transform(op.output(0).as<float>(), size);
  };
}

}  // namespace

Rows signal_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Rfft2d, rfft2d},
      {OpCode::Real, complex_part<[](float real, float /*imaginary*/) { return real; }>},
      {OpCode::Imag, complex_part<[](float /*real*/, float imaginary) { return imaginary; }>},
      {OpCode::ComplexAbs,
       complex_part<[](float real, float imaginary) { return std::hypot(real, imaginary); }>},
      {OpCode::Custom, hadamard_rotation, "aeq.hadamard_rotation"},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
