// Ops that rescale each run along the last axis by a figure of that run.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/run/kernels/extremes.h"
#include "core/run/kernels/fixed_point.h"
#include "core/run/kernels/smooth.h"
#include "core/run/runtime/ops/curves.h"
#include "core/run/runtime/ops/int16_curves.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

using RowMap = std::function<void(std::span<const float> from, std::span<float> to)>;

size_t resize_for_rows(OpContext& context) {
  const Value& input = context.input(0);
  require(input.rank() > 0, input, " is a scalar");
  context.resize_output(0, input.shape);
  return input.shape.back();
}

/// Also for 8-bit codes: LiteRT's fixed-point forms are within a code of the exact result.
Run map_rows(OpContext& context, const RowMap& map) {
  return [map, depth = resize_for_rows(context), reader = RealReader(),
          writer = RealWriter()](OpContext& op) mutable {
    const std::span<const float> from = reader.read(op.input(0));
    const std::span<float> to = writer.begin(op.output(0));
    for (size_t at = 0; at < from.size(); at += depth)
      map(from.subspan(at, depth), to.subspan(at, depth));
    writer.finish(op.output(0));
  };
}

struct Exponentials {
  float largest;  ///< Of the inputs; subtracted from each so that nothing overflows.
  float sum;
};

Exponentials exponentiate(std::span<const float> from, std::span<float> to, float beta,
                          KernelPath path) {
  const float largest =
      (path == KernelPath::Fast ? kernels::extremes(from) : kernels::extremes_reference(from)).max;
  const auto sum =
      path == KernelPath::Fast ? kernels::sum_exponentials : kernels::sum_exponentials_reference;
  return {largest, sum(from, largest, beta, to.data())};
}

/// One table gives e^x on [-10, 0], and another 1 / (1 + x) on [0, 1] for the normalized sum.
void softmax_int16_row(std::span<const int16_t> from, int16_t* to, kernels::Multiplier multiplier) {
  static const Int16Table kExp({10.0 / 65535, INT16_MAX}, 2.0 / 65535,
                               [](float x) { return static_cast<float>(std::exp(double{x})); });
  static const Int16Table kReciprocal({1.0 / 65535, INT16_MIN}, 2.0 / 65535, [](float x) {
    return static_cast<float>(1 / (1 + double{x}));
  });
  const auto saturated = [](int64_t x) {
    return static_cast<int16_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
  };
  const int32_t largest = std::ranges::max(from);
  int64_t sum = 0;
  for (size_t i = 0; i < from.size(); ++i) {
    to[i] =
        kExp(saturated(int64_t{kernels::requantize(from[i] - largest, multiplier)} + INT16_MAX));
    sum += to[i];
  }
  // The largest element alone gives 15 bits.
  const int shift = static_cast<int>(std::bit_width(static_cast<uint64_t>(sum))) - 1;
  const int64_t mantissa = ((sum << 17 >> shift) + 1) >> 1;
  const int64_t reciprocal = kReciprocal(saturated(mantissa - (3 << 15)));
  for (size_t i = 0; i < from.size(); ++i) {
    to[i] = saturated((to[i] * reciprocal + (int64_t{1} << (shift - 1))) >> shift);
  }
}

Run softmax_int16(OpContext& context, float beta) {
  require_same_type(context.input(0), context.output(0));
  const kernels::Multiplier multiplier =
      kernels::quantize_multiplier(affine_of(context.input(0)).scale * beta / (10.0 / 65535));
  return [multiplier, depth = resize_for_rows(context)](OpContext& op) {
    const std::span<const int16_t> from = op.input(0).as<int16_t>();
    int16_t* to = op.output(0).as<int16_t>().data();
    for (size_t at = 0; at < from.size(); at += depth)
      softmax_int16_row(from.subspan(at, depth), to + at, multiplier);
  };
}

Run softmax(OpContext& context) {
  const float beta = context.options().real("beta");
  if (context.input(0).type == TensorType::Int16) return softmax_int16(context, beta);
  return map_rows(context,
                  [beta, path = context.path()](std::span<const float> from, std::span<float> to) {
                    const float share = 1 / exponentiate(from, to, beta, path).sum;
                    for (float& value : to) value *= share;
                  });
}

Run log_softmax(OpContext& context) {
  return map_rows(context,
                  [path = context.path()](std::span<const float> from, std::span<float> to) {
                    const auto [largest, sum] = exponentiate(from, to, 1, path);
                    const float log_sum = std::log(sum);
                    for (size_t i = 0; i < from.size(); ++i) to[i] = from[i] - largest - log_sum;
                  });
}

Run l2_normalization(OpContext& context) {
  // LiteRT's integer kernel has no such floor.
  const float least_norm =
      is_quantized(context.input(0)) ? std::numeric_limits<float>::min() : 1e-6F;
  return map_rows(context, [least_norm, path = context.path()](std::span<const float> from,
                                                               std::span<float> to) {
    for (size_t i = 0; i < from.size(); ++i) to[i] = from[i] * from[i];
    const float norm = std::max(std::sqrt(sum_of(to, path)), least_norm);
    for (size_t i = 0; i < from.size(); ++i) to[i] = from[i] / norm;
  });
}

Run local_response_normalization(OpContext& context) {
  const Options& options = context.options();
  const int64_t radius = options.integer("radius");
  require(radius >= 0, "its radius is ", radius);
  return map_rows(context,
                  [radius, bias = options.real("bias"), alpha = options.real("alpha"),
                   beta = options.real("beta")](std::span<const float> from, std::span<float> to) {
                    const auto depth = static_cast<int64_t>(from.size());
                    for (int64_t i = 0; i < depth; ++i) {
                      float energy = 0;
                      for (int64_t near = std::max<int64_t>(i - radius, 0);
                           near < std::min(i + radius + 1, depth); ++near) {
                        energy += from[near] * from[near];
                      }
                      to[i] = from[i] * std::pow(bias + alpha * energy, -beta);
                    }
                  });
}

}  // namespace

Rows normalization_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Softmax, softmax},
      {OpCode::LogSoftmax, log_softmax},
      {OpCode::L2Normalization, l2_normalization},
      {OpCode::LocalResponseNormalization, local_response_normalization},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
