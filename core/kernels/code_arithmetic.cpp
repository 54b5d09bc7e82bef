// Like Requantizer, the vector forms estimate in float and redo exactly whatever is near a tie.

#include "core/kernels/elementwise.h"
#include "core/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

/// Bounds the float roundings of an estimate, as a share of its terms' magnitudes.
constexpr float kRelativeError = 0x1.4p-22F;

constexpr size_t kGroupsAtOnce = 256;

int32_t wrapping_multiply(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} * b); }

double value_of(Multiplier multiplier) {
  return std::ldexp(multiplier.mantissa, multiplier.shift - 31);
}

F32x4 splat_rounded(double value) { return simd::splat(static_cast<float>(value)); }

struct Estimate {
  F32x4 steps;
  F32x4 magnitude;  ///< Of the terms, before any cancel.
};

class SumEstimator {
 public:
  explicit SumEstimator(const CodeArithmetic& arithmetic) {
    const double common = value_of(arithmetic.output_multiplier);
    const double unit = std::ldexp(common, arithmetic.extra_bits);
    a_factor_ = splat_rounded(unit * value_of(arithmetic.a_multiplier));
    b_factor_ = splat_rounded(unit * value_of(arithmetic.b_multiplier) *
                              (arithmetic.op == Elementwise::Subtract ? -1 : 1));
    // Each operand is rounded to the common scale, by under one step of it.
    fixed_error = static_cast<float>(2 * common + rounding_nudge(arithmetic.output_multiplier));
  }

  [[gnu::always_inline]] Estimate operator()(F32x4 a, F32x4 b, const Signs& signs) const {
    const F32x4 left = a * a_factor_;
    const F32x4 right = b * b_factor_;
    return {left + right, signs.abs(left) + signs.abs(right)};
  }

  float fixed_error;

 private:
  F32x4 a_factor_;
  F32x4 b_factor_;
};

template <bool kIsPrelu>
class ProductEstimator {
 public:
  explicit ProductEstimator(const CodeArithmetic& arithmetic)
      : factor_(splat_rounded(value_of(arithmetic.output_multiplier))),
        nudge_(splat_rounded(rounding_nudge(arithmetic.output_multiplier))),
        positive_factor_(splat_rounded(value_of(arithmetic.a_multiplier))),
        positive_nudge_(splat_rounded(rounding_nudge(arithmetic.a_multiplier))) {}

  [[gnu::always_inline]] Estimate operator()(F32x4 a, F32x4 b, const Signs& signs) const {
    const F32x4 product = a * b;
    F32x4 steps = simd::multiply_add(product, factor_, signs.times_sign(nudge_, product));
    if constexpr (kIsPrelu)
      steps = a < F32x4{} ? steps : simd::multiply_add(a, positive_factor_, positive_nudge_);
    return {steps, signs.abs(steps)};
  }

  float fixed_error = 0;

 private:
  F32x4 factor_;
  F32x4 nudge_;
  F32x4 positive_factor_;
  F32x4 positive_nudge_;
};

/// Up to 8 * kGroupsAtOnce elements of one row.
template <class Code, class Estimator>
[[gnu::noinline]] void map_run(const CodeArithmetic& arithmetic, const Estimator estimator,
                               Broadcast::Loop run, const Code* a, const Code* b, Code* output) {
  const auto [count, a_step, b_step] = run;
  std::array<Code, 8> copies;
  copies.fill(a_step == 0 ? *a : *b);
  const Code* left = a_step == 0 ? copies.data() : a;
  const Code* right = b_step == 0 ? copies.data() : b;
  const I16x8 a_zero = I16x8{} + static_cast<int16_t>(arithmetic.a.zero_point);
  const I16x8 b_zero = I16x8{} + static_cast<int16_t>(arithmetic.b.zero_point);
  const CodeRounder rounder(arithmetic.output);
  const Signs signs;
  const F32x4 relative_error = opaque(kRelativeError);
  const F32x4 negative_margin = simd::splat(estimator.fixed_error + kRelativeError - 0.25F);

  std::array<uint32_t, kGroupsAtOnce> doubts;
  size_t doubt_count = 0;
  for (size_t first = 0; first < count; first += 8) {
    const I16x8 x = load_codes(left + first * a_step) - a_zero;
    const I16x8 y = load_codes(right + first * b_step) - b_zero;
    std::array<F32x4, 2> steps;
    std::array<F32x4, 2> excess;
    BITPRESS_UNROLL for (size_t half = 0; half < 2; ++half) {
      const auto widen = [half](I16x8 eight) {
        return simd::to_float(half == 0 ? simd::widen_low(eight) : simd::widen_high(eight));
      };
      const Estimate estimate = estimator(widen(x), widen(y), signs);
      steps[half] = rounder.clamp(estimate.steps);
      const F32x4 error = rounder.rounding_error(steps[half]);
      excess[half] =
          simd::multiply_add(estimate.magnitude, relative_error, error * error + negative_margin);
    }
    store_codes(output + first, rounder.codes(steps[0], steps[1]), count - first);
    if (!all_negative(excess[0], excess[1])) [[unlikely]]
      doubts[doubt_count++] = first;
  }
  for (size_t doubt = 0; doubt < doubt_count; ++doubt) {
    for (size_t i = doubts[doubt]; i < std::min<size_t>(doubts[doubt] + 8, count); ++i) {
      output[i] = static_cast<Code>(arithmetic.exact(a[i * a_step], b[i * b_step]));
    }
  }
}

template <class Estimator, class Code>
void map_planes(const CodeArithmetic& arithmetic, const Broadcast& layout, const Code* a,
                const Code* b, Code* output) {
  const Estimator estimator(arithmetic);
  for (size_t index = 0; index < layout.planes(); ++index) {
    const Broadcast::Plane p = layout.plane(index);
    const auto [count, a_step, b_step] = p.columns;
    for (size_t row = 0; row < p.rows.count; ++row) {
      for (size_t i = 0; i < count; i += 8 * kGroupsAtOnce) {
        map_run(arithmetic, estimator, {std::min(8 * kGroupsAtOnce, count - i), a_step, b_step},
                a + p.a + row * p.rows.a_step + i * a_step,
                b + p.b + row * p.rows.b_step + i * b_step, output + p.output + row * count + i);
      }
    }
  }
}

/// Vectors hold operands of one type, less their zero points, in 16 bits.
bool fits_vectors(const CodeArithmetic& arithmetic) {
  const CodeType type = arithmetic.output.type;
  if (arithmetic.a.type != type || arithmetic.b.type != type || type == CodeType::Int32)
    return false;
  if (std::max(arithmetic.a_multiplier.shift, arithmetic.output_multiplier.shift) > 14)
    return false;
  return type != CodeType::Int16 || (arithmetic.a.zero_point == 0 && arithmetic.b.zero_point == 0);
}

}  // namespace

// Where these are rounded to float, and where not, is as in LiteRT.
CodeArithmetic::CodeArithmetic(Elementwise operation, const CodeFormat& left,
                               const CodeFormat& right, const CodeFormat& result)
    : op(operation), a(left), b(right), output(result) {
  if (op == Elementwise::Add || op == Elementwise::Subtract) {
    extra_bits = a.type == CodeType::Int16 ? 15 : 20;
    const double common = 2 * std::max(a.scale, b.scale);
    a_multiplier = quantize_multiplier(a.scale / common);
    b_multiplier = quantize_multiplier(b.scale / common);
    output_multiplier = quantize_multiplier(common / std::ldexp(output.scale, extra_bits));
  } else {
    if (op == Elementwise::Prelu) a_multiplier = quantize_multiplier(a.scale / output.scale);
    output_multiplier = quantize_multiplier(a.scale * b.scale / output.scale);
  }
}

int32_t CodeArithmetic::exact(int32_t a_code, int32_t b_code) const {
  const int32_t x = a_code - a.zero_point;
  const int32_t y = b_code - b.zero_point;
  if (op == Elementwise::Prelu && x >= 0) return output.code_at(requantize(x, a_multiplier));
  if (op == Elementwise::Prelu || op == Elementwise::Multiply) {
    return output.code_at(requantize(wrapping_multiply(x, y), output_multiplier));
  }
  const int64_t left = requantize(wrapping_multiply(x, 1 << extra_bits), a_multiplier);
  const int64_t right = requantize(wrapping_multiply(y, 1 << extra_bits), b_multiplier);
  return output.code_at(
      requantize(static_cast<int32_t>(op == Elementwise::Add ? left + right : left - right),
                 output_multiplier));
}

void map_codes(const CodeArithmetic& arithmetic, const Broadcast& layout, const void* a,
               const void* b, void* output) {
  if (!fits_vectors(arithmetic)) return map_codes_reference(arithmetic, layout, a, b, output);
  with_code_type(arithmetic.output.type, [&]<class Code>(Code) {
    const auto map = arithmetic.op == Elementwise::Prelu ? map_planes<ProductEstimator<true>, Code>
                     : arithmetic.op == Elementwise::Multiply
                         ? map_planes<ProductEstimator<false>, Code>
                         : map_planes<SumEstimator, Code>;
    map(arithmetic, layout, static_cast<const Code*>(a), static_cast<const Code*>(b),
        static_cast<Code*>(output));
  });
}

void map_codes_reference(const CodeArithmetic& arithmetic, const Broadcast& layout, const void* a,
                         const void* b, void* output) {
  layout.for_each([&](size_t left, size_t right, size_t index) {
    const int32_t code = arithmetic.exact(read_code(arithmetic.a.type, a, left),
                                          read_code(arithmetic.b.type, b, right));
    write_code(arithmetic.output.type, output, index, code);
  });
}

}  // namespace bitpress::kernels
