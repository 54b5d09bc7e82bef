// Like Requantizer, the vector forms estimate in float and redo exactly whatever is near a tie.

#include "core/run/kernels/elementwise.h"
#include "core/run/kernels/rounding.h"

namespace bitpress::kernels {
namespace {

int32_t wrapping_multiply(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} * b); }

double value_of(Multiplier multiplier) {
  return std::ldexp(multiplier.mantissa, multiplier.shift - 31);
}

F32x4 splat_rounded(double value) { return simd::splat(static_cast<float>(value)); }

struct Estimate {
  F32x4 steps;
  F32x4 magnitude;  ///< Of the terms, before any cancel.
};

// An estimator's `fixed_error` leaves float rounding out, and `largest_8_bit_magnitude` bounds
// the magnitudes of all estimates on 8-bit codes that are not clamped.

class SumEstimator {
 public:
  explicit SumEstimator(const CodeArithmetic& arithmetic) {
    const double common = value_of(arithmetic.output_multiplier);
    const double unit = std::ldexp(common, arithmetic.extra_bits);
    const double a_factor = unit * value_of(arithmetic.a_multiplier);
    const double b_factor = unit * value_of(arithmetic.b_multiplier);
    a_factor_ = splat_rounded(a_factor);
    b_factor_ = splat_rounded(arithmetic.op == Elementwise::Subtract ? -b_factor : b_factor);
    // Each operand is rounded to the common scale, by under one step of it.
    fixed_error = static_cast<float>(2 * common + rounding_nudge(arithmetic.output_multiplier));
    largest_8_bit_magnitude = static_cast<float>(256 * (a_factor + b_factor));
  }

  [[gnu::always_inline]] Estimate operator()(F32x4 a, F32x4 b, const Signs& signs) const {
    const F32x4 right = b * b_factor_;
    return {simd::multiply_add(a, a_factor_, right),
            simd::multiply_add(signs.abs(a), a_factor_, signs.abs(right))};
  }

  float fixed_error;
  float largest_8_bit_magnitude;

 private:
  F32x4 a_factor_;
  F32x4 b_factor_;
};

enum class Product : uint8_t { Plain, ByOne, Prelu };

template <Product kKind>
class ProductEstimator {
 public:
  explicit ProductEstimator(const CodeArithmetic& arithmetic)
      : factor_(splat_rounded(value_of(arithmetic.output_multiplier))),
        nudge_(splat_rounded(rounding_nudge(arithmetic.output_multiplier))),
        positive_factor_(splat_rounded(value_of(arithmetic.a_multiplier))),
        positive_nudge_(splat_rounded(rounding_nudge(arithmetic.a_multiplier))) {}

  [[gnu::always_inline]] Estimate operator()(F32x4 a, F32x4 b, const Signs& signs) const {
    const F32x4 product = kKind == Product::ByOne ? a : a * b;
    F32x4 steps = simd::multiply_add(product, factor_, signs.times_sign(nudge_, product));
    if constexpr (kKind == Product::Prelu) {
      steps = a < F32x4{} ? steps : simd::multiply_add(a, positive_factor_, positive_nudge_);
    }
    return {steps, signs.abs(steps)};
  }

  float fixed_error = 0;
  float largest_8_bit_magnitude = 256;

 private:
  F32x4 factor_;
  F32x4 nudge_;
  F32x4 positive_factor_;
  F32x4 positive_nudge_;
};

/// Eight codes less their zero point, as floats.
template <class Code>
[[gnu::always_inline]] inline std::array<F32x4, 2> load_steps(const Code* codes, I16x8 zero_point) {
  if constexpr (sizeof(Code) == 2) {
    using Four [[gnu::vector_size(8)]] = int16_t;
    return {simd::to_float(__builtin_convertvector(simd::load<Four>(codes), I32x4)),
            simd::to_float(__builtin_convertvector(simd::load<Four>(codes + 4), I32x4))};
  }
  const I16x8 centered = load_codes(codes) - zero_point;
  return {simd::to_float(simd::widen_low(centered)), simd::to_float(simd::widen_high(centered))};
}

/// Up to 8 * NearTies::kMostGroups elements of one row.
template <class Code, class Estimator>
[[gnu::noinline]] void map_run(const CodeArithmetic& arithmetic, const Estimator& shared_estimator,
                               Broadcast::Loop run, const Code* a, const Code* b, Code* output) {
  const Estimator estimator = shared_estimator;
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
  const float bounded_magnitude = 1 + (sizeof(Code) == 1 ? estimator.largest_8_bit_magnitude : 0);
  const F32x4 negative_margin =
      opaque(estimator.fixed_error + bounded_magnitude * kRelativeError - 0.25F);

  NearTies::Notes notes;
  NearTies near_ties(notes);
  const auto round_eight = [&] [[gnu::always_inline]] (size_t first) {
    const auto x = load_steps(left, a_zero);
    const auto y = load_steps(right, b_zero);
    std::array<F32x4, 2> steps;
    std::array<F32x4, 2> excess;
    BITPRESS_UNROLL for (size_t half = 0; half < 2; ++half) {
      const Estimate estimate = estimator(x[half], y[half], signs);
      steps[half] = rounder.clamp(estimate.steps);
      excess[half] = rounder.excess(steps[half], negative_margin);
      if constexpr (sizeof(Code) == 2)
        excess[half] = simd::multiply_add(estimate.magnitude, relative_error, excess[half]);
    }
    near_ties.check(first, excess);
    return rounder.codes(steps[0], steps[1]);
  };

  const size_t whole = count - count % 8;
  BITPRESS_PLAIN_LOOP for (size_t first = 0; first != whole;
                           first += 8, left += 8 * a_step, right += 8 * b_step) {
    store_codes(output + first, round_eight(first));
  }
  if (whole < count) store_codes(output + whole, round_eight(whole), count % 8);
  near_ties.for_each([&](size_t first, size_t lane) {
    const size_t i = first + lane;
    if (i < run.count)
      output[i] = static_cast<Code>(arithmetic.exact(a[i * run.a_step], b[i * run.b_step]));
  });
}

template <class Estimator, class Code>
void map_planes(const CodeArithmetic& arithmetic, const Broadcast& layout, const Code* a,
                const Code* b, Code* output) {
  const Estimator estimator(arithmetic);
  for (size_t index = 0; index < layout.planes(); ++index) {
    const Broadcast::Plane p = layout.plane(index);
    const auto [count, a_step, b_step] = p.columns;
    for (size_t row = 0; row < p.rows.count; ++row) {
      for (size_t i = 0; i < count; i += 8 * NearTies::kMostGroups) {
        map_run(arithmetic, estimator,
                {std::min(8 * NearTies::kMostGroups, count - i), a_step, b_step},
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
  // Past this shift the exact arithmetic can wrap, which no estimate follows.
  const int largest_shift = type == CodeType::Int16 && arithmetic.op != Elementwise::Copy ? 0 : 14;
  if (arithmetic.a_multiplier.shift > 14 || arithmetic.output_multiplier.shift > largest_shift)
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
  const auto x = static_cast<int32_t>(int64_t{a_code} - a.zero_point);
  const int32_t y = op == Elementwise::Copy ? 1 : b_code - b.zero_point;
  if (op == Elementwise::Prelu && x >= 0) return output.code_at(requantize(x, a_multiplier));
  if (op != Elementwise::Add && op != Elementwise::Subtract) {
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
    auto map = map_planes<SumEstimator, Code>;
    if (arithmetic.op == Elementwise::Prelu)
      map = map_planes<ProductEstimator<Product::Prelu>, Code>;
    if (arithmetic.op == Elementwise::Multiply)
      map = map_planes<ProductEstimator<Product::Plain>, Code>;
    if (arithmetic.op == Elementwise::Copy)
      map = map_planes<ProductEstimator<Product::ByOne>, Code>;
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
