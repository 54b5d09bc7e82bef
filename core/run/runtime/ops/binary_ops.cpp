// Ops that combine tensors element by element, with broadcasting.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/run/kernels/fixed_point.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

template <class Number, class Result>
using Combine = void (*)(const Walk&, const Number*, const Number*, Result*);

template <class Number, class Result, auto kFunction>
void combine(const Walk& walk, const Number* a, const Number* b, Result* to) {
  const Walk::Axis inner = walk.inner;
  walk.for_each_row([&](ptrdiff_t offset_a, ptrdiff_t offset_b) {
    const Number* x = a + offset_a;
    const Number* y = b + offset_b;
    Result* row = to;
    // Only floats are worth the loops that the compiler can vectorize.
    constexpr bool kIsFloat = std::is_same_v<Result, float>;
    if (kIsFloat && inner.a == 1 && inner.b == 1) {
      for (ptrdiff_t i = 0; i < inner.extent; ++i) row[i] = kFunction(x[i], y[i]);
    } else if (kIsFloat && inner.a == 1) {
      const Number repeated = *y;
      for (ptrdiff_t i = 0; i < inner.extent; ++i) row[i] = kFunction(x[i], repeated);
    } else {
#pragma clang loop vectorize(disable) unroll(disable)
      for (ptrdiff_t i = 0; i < inner.extent; ++i)
        row[i] = kFunction(x[i * inner.a], y[i * inner.b]);
    }
    to += inner.extent;
  });
}

Walk resize_broadcast(OpContext& context) {
  const Value& a = context.input(0);
  const Value& b = context.input(1);
  require_same_type(a, b);
  const Shape shape = broadcast_shape(a.shape, b.shape);
  context.resize_output(0, shape);
  return broadcast_walk(shape, a.shape, b.shape, context.path());
}

template <class Number>
void clamp_values(std::span<Number> values, Range allowed) {
  if (std::isinf(allowed.min)) return;
  const auto lowest = static_cast<Number>(allowed.min);
  const Number highest = std::isinf(allowed.max) ? std::numeric_limits<Number>::max()
                                                 : static_cast<Number>(allowed.max);
  for (Number& value : values) value = std::clamp(value, lowest, highest);
}

template <class Number>
Run compute(OpContext& context, Combine<Number, Number> function) {
  require_same_type(context.input(0), context.output(0));
  return [function, walk = resize_broadcast(context),
          allowed = activation_range(context.options().activation()), a = Reader<Number>(),
          b = Reader<Number>(), writer = Writer<Number>()](OpContext& op) mutable {
    const std::span<Number> results = writer.begin(op.output(0));
    function(walk, a.read(op.input(0)).data(), b.read(op.input(1)).data(), results.data());
    clamp_values(results, allowed);
    writer.finish(op.output(0));
  };
}

template <auto kFunction>
Run real_op(OpContext& context) {
  return compute<float>(context, combine<float, float, kFunction>);
}

template <auto kFunction>
Run integer_op(OpContext& context) {
  return compute<int64_t>(context, combine<int64_t, int64_t, kFunction>);
}

template <auto kReal, auto kInteger>
Run number_op(OpContext& context) {
  const Value& input = context.input(0);
  return is_float(input) || is_quantized(input) ? real_op<kReal>(context)
                                                : integer_op<kInteger>(context);
}

/// Quantized operands share their scale, so their codes are compared.
template <auto kFunction>
Run choosing_op(OpContext& context) {
  return is_float(context.input(0)) ? real_op<kFunction>(context) : integer_op<kFunction>(context);
}

int64_t quotient(int64_t a, int64_t b) {
  if (b == 0) fail(ErrorKind::BadData, "it divides an integer by zero");
  return b == -1 ? multiply(a, b) : a / b;
}

int64_t floor_quotient(int64_t a, int64_t b) {
  const int64_t truncated = quotient(a, b);
  return truncated - (multiply(truncated, b) != a && (a < 0) != (b < 0) ? 1 : 0);
}

template <class Number>
Number with_sign_of_divisor(Number remainder, Number divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

float real_floor_mod(float a, float b) { return with_sign_of_divisor(std::fmod(a, b), b); }
int64_t integer_floor_mod(int64_t a, int64_t b) {
  return with_sign_of_divisor(add(a, multiply(multiply(quotient(a, b), b), -1)), b);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) fail(ErrorKind::BadData, "it raises an integer to the power ", exponent);
  int64_t power = 1;
  for (; exponent > 0; exponent >>= 1, base = multiply(base, base)) {
    if ((exponent & 1) != 0) power = multiply(power, base);
  }
  return power;
}

float real_power(float base, float exponent) {
  return exponent == 2 ? base * base : std::pow(base, exponent);
}

/// LiteRT divides the normalized operands and then shifts right, by a count that wraps around past
/// 31. A quotient too small to show thus saturates instead, and validation has to see that.
double quotient_in_steps(int32_t a, int32_t b, kernels::Multiplier multiplier) {
  if (a == 0) return 0;
  const int shift = std::bit_width<uint32_t>(std::abs(b)) - 1 + __builtin_clrsb(b < 0 ? -a : a) -
                    multiplier.shift;
  return std::ldexp(static_cast<double>(multiplier.mantissa) * a / b,
                    multiplier.shift - 31 + (shift > 31 ? 32 : 0));
}

Run divide_codes(OpContext& context) {
  require_same_type(context.input(0), context.output(0));
  const Affine top = affine_of(context.input(0));
  const Affine bottom = affine_of(context.input(1));
  const float step = affine_of(context.output(0)).scale;
  return [=, walk = resize_broadcast(context),
          multiplier = kernels::quantize_multiplier(top.scale / (bottom.scale * step)),
          allowed = activation_range(context.options().activation()), a = IntegerReader(),
          b = IntegerReader(), writer = RealWriter()](OpContext& op) mutable {
    const int64_t* tops = a.read(op.input(0)).data();
    const int64_t* bottoms = b.read(op.input(1)).data();
    const std::span<float> results = writer.begin(op.output(0));
    auto next = results.begin();
    walk.for_each_row([&](ptrdiff_t x, ptrdiff_t y) {
      for (ptrdiff_t i = 0; i < walk.inner.extent; ++i) {
        *next++ = step * static_cast<float>(quotient_in_steps(
                             tops[x + i * walk.inner.a] - top.zero_point,
                             bottoms[y + i * walk.inner.b] - bottom.zero_point, multiplier));
      }
    });
    clamp_values(results, allowed);
    writer.finish(op.output(0));
  };
}

Run divide(OpContext& context) {
  if (is_quantized(context.input(0))) return divide_codes(context);
  return number_op<[](float a, float b) { return a / b; }, quotient>(context);
}

/// LiteRT compares quantized values after rounding them to steps of 1/256.
class ComparedIntegers {
 public:
  std::span<const int64_t> read(const Value& value, bool is_rescaled) {
    const std::span<const int64_t> codes = reader_.read(value);
    if (!is_rescaled) return codes;
    const Affine affine = affine_of(value);
    const kernels::Multiplier multiplier = kernels::quantize_multiplier(affine.scale);
    rescaled_.resize(codes.size());
    std::ranges::transform(codes, rescaled_.begin(), [&](int64_t code) {
      return kernels::requantize(static_cast<int32_t>(code - affine.zero_point) * 256, multiplier);
    });
    return rescaled_;
  }

 private:
  IntegerReader reader_;
  std::vector<int64_t> rescaled_;
};

Run compare(OpContext& context, Combine<float, uint8_t> reals, Combine<int64_t, uint8_t> integers) {
  require_type(context.output(0), {TensorType::Bool});
  const Walk walk = resize_broadcast(context);
  const Value& input = context.input(0);
  if (is_float(input)) {
    return [reals, walk, a = RealReader(), b = RealReader()](OpContext& op) mutable {
      reals(walk, a.read(op.input(0)).data(), b.read(op.input(1)).data(), op.output(0).bytes);
    };
  }
  const bool tests_equality =
      context.op().code == OpCode::Equal || context.op().code == OpCode::NotEqual;
  const bool is_rescaled =
      is_quantized(input) && (input.type != TensorType::Int16 || tests_equality);
  return [=, a = ComparedIntegers(), b = ComparedIntegers()](OpContext& op) mutable {
    integers(walk, a.read(op.input(0), is_rescaled).data(), b.read(op.input(1), is_rescaled).data(),
             op.output(0).bytes);
  };
}

template <auto kHolds>
Run comparison(OpContext& context) {
  return compare(context, combine<float, uint8_t, kHolds>, combine<int64_t, uint8_t, kHolds>);
}

template <class Number>
Run add_all(OpContext& context) {
  for (int position = 0; position < context.input_count(); ++position) {
    require_shape(context.input(position), context.input(0).shape);
    resize_like(context, context.input(position), context.input(0).shape);
  }
  return [reader = Reader<Number>(), writer = Writer<Number>()](OpContext& op) mutable {
    const std::span<Number> sums = writer.begin(op.output(0));
    std::ranges::fill(sums, 0);
    for (int position = 0; position < op.input_count(); ++position) {
      const std::span<const Number> terms = reader.read(op.input(position));
      for (size_t i = 0; i < sums.size(); ++i) sums[i] = add(sums[i], terms[i]);
    }
    writer.finish(op.output(0));
  };
}

constexpr auto kSquaredDifference = []<class Number>(Number a, Number b) {
  const Number difference = add(a, multiply(b, Number{-1}));
  return multiply(difference, difference);
};

}  // namespace

Rows binary_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Div, divide},
      {OpCode::FloorDiv,
       number_op<[](float a, float b) { return static_cast<float>(std::floor(double{a} / b)); },
                 floor_quotient>},
      {OpCode::FloorMod, number_op<real_floor_mod, integer_floor_mod>},
      {OpCode::Pow, number_op<real_power, integer_power>},
      {OpCode::SquaredDifference, number_op<kSquaredDifference, kSquaredDifference>},
      {OpCode::Atan2, real_op<[](float y, float x) { return std::atan2(y, x); }>},
      {OpCode::Maximum, choosing_op<kLarger>},
      {OpCode::Minimum, choosing_op<kSmaller>},
      {OpCode::LogicalAnd, integer_op<[](int64_t a, int64_t b) { return a != 0 && b != 0; }>},
      {OpCode::LogicalOr, integer_op<[](int64_t a, int64_t b) { return a != 0 || b != 0; }>},
      {OpCode::BitwiseXor, integer_op<[](int64_t a, int64_t b) { return a ^ b; }>},
      {OpCode::RightShift,
       integer_op<[](int64_t a, int64_t b) { return a >> std::clamp<int64_t>(b, 0, 31); }>},
      {OpCode::Equal, comparison<[](auto a, auto b) { return a == b; }>},
      {OpCode::NotEqual, comparison<[](auto a, auto b) { return a != b; }>},
      {OpCode::Less, comparison<[](auto a, auto b) { return a < b; }>},
      {OpCode::LessEqual, comparison<[](auto a, auto b) { return a <= b; }>},
      {OpCode::Greater, comparison<[](auto a, auto b) { return a > b; }>},
      {OpCode::GreaterEqual, comparison<[](auto a, auto b) { return a >= b; }>},
      {OpCode::StablehloAdd, number_op<kSum, kSum>},
      {OpCode::StablehloMultiply, number_op<kProduct, kProduct>},
      {OpCode::StablehloMaximum, choosing_op<kLarger>},
      {OpCode::StablehloMinimum, choosing_op<kSmaller>},
      {OpCode::StablehloAnd, integer_op<[](int64_t a, int64_t b) { return a & b; }>},
      {OpCode::StablehloShiftLeft,
       integer_op<[](int64_t a, int64_t b) { return b >= 0 && b < 64 ? a << b : 0; }>},
      {OpCode::AddN, by_input_type<add_all<float>, add_all<int64_t>>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
