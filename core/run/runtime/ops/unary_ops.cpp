// Ops that map each element by itself.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/format/model/decode.h"
#include "core/run/runtime/ops/curves.h"
#include "core/run/runtime/ops/int16_curves.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

using RealMap = std::function<void(std::span<const float>, float*)>;

const Value& resize_as_input(OpContext& context) {
  const Value& input = context.input(0);
  resize_like(context, input, input.shape);
  return input;
}

bool has_int16_codes(const Value& value) {
  return value.type == TensorType::Int16 && is_quantized(value);
}

/// An 8-bit input has 256 values, so the op is a table.
Run look_up_bytes(OpContext& context, const RealMap& map) {
  constexpr size_t kCodes = 256;
  std::array<uint8_t, kCodes> table{};
  std::iota(table.begin(), table.end(), 0);
  const auto as_codes_of = [&](const Value& value) {
    return Value{.tensor = value.tensor,
                 .type = value.type,
                 .elements = kCodes,
                 .size_bytes = kCodes,
                 .bytes = table.data()};
  };
  std::array<float, kCodes> reals{};
  map(RealReader().read(as_codes_of(context.input(0))), reals.data());
  Value results = as_codes_of(context.output(0));
  store_reals(reals, results);
  return [table](OpContext& op) {
    std::ranges::transform(op.input(0).view(), op.output(0).bytes,
                           [&](uint8_t code) { return table[code]; });
  };
}

Run map_reals(OpContext& context, const RealMap& map) {
  const Value& input = resize_as_input(context);
  if (is_quantized(input) && element_bytes(input) == 1) return look_up_bytes(context, map);
  return [map, reader = RealReader(), writer = RealWriter()](OpContext& op) mutable {
    map(reader.read(op.input(0)), writer.begin(op.output(0)).data());
    writer.finish(op.output(0));
  };
}

Run map_integers(OpContext& context, int64_t (*function)(int64_t)) {
  resize_as_input(context);
  return [function, reader = IntegerReader(), writer = IntegerWriter()](OpContext& op) mutable {
    std::ranges::transform(reader.read(op.input(0)), writer.begin(op.output(0)).begin(), function);
    writer.finish(op.output(0));
  };
}

template <class Function>
Run map_int16(OpContext& context, const Function& function) {
  resize_as_input(context);
  return [function](OpContext& op) {
    std::ranges::transform(op.input(0).as<int16_t>(), op.output(0).as<int16_t>().begin(), function);
  };
}

/// For the ops whose int16 kernel interpolates.
Run map_or_interpolate(OpContext& context, const RealMap& map) {
  if (!has_int16_codes(resize_as_input(context))) return map_reals(context, map);
  return map_int16(context, Int16Table(affine_of(context.input(0)),
                                       affine_of(context.output(0)).scale, [&](float x) {
                                         map({&x, 1}, &x);
                                         return x;
                                       }));
}

/// Tables of codes are always made by the C library's functions, as LiteRT's are.
KernelPath curve_path(OpContext& context) {
  return is_quantized(context.input(0)) ? KernelPath::Reference : context.path();
}

template <int16_t (Int16Sigmoid::*kInt16)(int16_t) const, Curve (*kCurve)(KernelPath)>
Run sigmoid(OpContext& context) {
  if (!has_int16_codes(resize_as_input(context)))
    return map_reals(context, kCurve(curve_path(context)));
  require(std::abs(affine_of(context.output(0)).scale * 32768 - 1) < 1e-3F,
          "its int16 output needs the scale 1/32768");
  return map_int16(context, [curve = Int16Sigmoid(affine_of(context.input(0)).scale)](
                                int16_t code) { return (curve.*kInt16)(code); });
}

Run exponential(OpContext& context) {
  return map_or_interpolate(context, exp_curve(curve_path(context)));
}

Run gelu(OpContext& context) {
  return map_or_interpolate(context,
                            gelu_curve(curve_path(context), context.options().flag("approximate")));
}

/// For functions of positive numbers. Quantized, they give `code` for any other.
Run map_positive(OpContext& context, Curve curve, int64_t (*code)(TensorType)) {
  if (!is_quantized(resize_as_input(context))) return map_reals(context, curve);
  const Value& output = context.output(0);
  const Affine affine = affine_of(output);
  const float otherwise = static_cast<float>(code(output.type) - affine.zero_point) * affine.scale;
  return map_or_interpolate(context, [=](std::span<const float> from, float* to) {
    for (size_t i = 0; i < from.size(); ++i) {
      if (from[i] > 0) {
        curve(from.subspan(i, 1), to + i);
      } else {
        to[i] = otherwise;
      }
    }
  });
}

Run logarithm(OpContext& context) {
  return map_positive(context, map_each<[](float x) { return std::log(x); }>, lowest_code);
}

Run reciprocal_root(OpContext& context) {
  return map_positive(context, map_each<[](float x) { return 1 / std::sqrt(x); }>, highest_code);
}

Run square_root(OpContext& context) {
  if (!is_quantized(resize_as_input(context)))
    return map_reals(context, map_each<[](float x) { return std::sqrt(x); }>);
  // LiteRT truncates here, where all its other kernels round.
  return map_reals(context, [scale = affine_of(context.output(0)).scale](
                                std::span<const float> from, float* to) {
    std::ranges::transform(
        from, to, [=](float x) { return std::trunc(std::sqrt(std::max(x, 0.F)) / scale) * scale; });
  });
}

template <auto kFunction>
Run real_map(OpContext& context) {
  return map_reals(context, map_each<kFunction>);
}

/// `kFunction` takes both float and int64_t.
template <auto kFunction>
Run number_op(OpContext& context) {
  const Value& input = context.input(0);
  return is_float(input) || is_quantized(input) ? real_map<kFunction>(context)
                                                : map_integers(context, kFunction);
}

Run logical_not(OpContext& context) {
  require_type(context.input(0), {TensorType::Bool});
  return map_integers(context, [](int64_t x) -> int64_t { return x == 0 ? 1 : 0; });
}

Run fake_quant(OpContext& context) {
  const Options& options = context.options();
  const float min = options.real("min");
  const float max = options.real("max");
  const int64_t bits = options.integer("num_bits");
  require(min < max && bits >= 2 && bits <= 16, "it needs a range, and 2 to 16 bits");
  const float lowest = options.flag("narrow_range") ? 1 : 0;
  const auto highest = static_cast<float>((1 << bits) - 1);
  const float scale = (max - min) / (highest - lowest);
  const float zero_point = std::round(std::clamp(lowest - min / scale, lowest, highest));
  const Range nudged{(lowest - zero_point) * scale, (highest - zero_point) * scale};
  return map_reals(context, [=](std::span<const float> from, float* to) {
    std::ranges::transform(from, to, [=](float x) {
      const float clamped = std::min(std::max(x, nudged.min), nudged.max);
      return std::round((clamped - nudged.min) * (1 / scale)) * scale + nudged.min;
    });
  });
}

/// The stored values as they are: CAST takes no notice of scales.
void read_for_cast(const Value& input, std::vector<float>& reals) {
  reals.resize(input.elements);
  if (input.type != TensorType::Complex64) return unpack_floats(input.type, input.view(), 0, reals);
  for (size_t i = 0; i < reals.size(); ++i) reals[i] = input.as<float>()[2 * i];
}

void write_for_cast(std::span<const float> reals, Value& output, IntegerWriter& writer) {
  if (is_float(output)) return store_reals(reals, output);
  if (output.type == TensorType::Complex64) {
    std::ranges::fill(output.as<float>(), 0);
    for (size_t i = 0; i < reals.size(); ++i) output.as<float>()[2 * i] = reals[i];
    return;
  }
  const bool is_bool = output.type == TensorType::Bool;
  std::ranges::transform(reals, writer.begin(output).begin(), [=](float x) {
    return is_bool ? int64_t{x != 0} : saturating_cast<int64_t>(x);
  });
  writer.finish(output);
}

Run cast(OpContext& context) {
  const Value& input = context.input(0);
  const Value& output = context.resize_output(0, input.shape);
  const auto is_real = [](const Value& value) {
    if (value.type != TensorType::Complex64 && !is_numeric(value.type)) refuse_type(value);
    return is_float(value) || value.type == TensorType::Complex64;
  };
  const bool from_real = is_real(input);
  const bool to_real = is_real(output);
  if (input.type == output.type) {
    return [](OpContext& op) { std::ranges::copy(op.input(0).view(), op.output(0).bytes); };
  }
  if (!from_real && !to_real) {
    return [reader = IntegerReader()](OpContext& op) mutable {
      store_integers(reader.read(op.input(0)), op.output(0));
    };
  }
  return [reals = std::vector<float>(), writer = IntegerWriter()](OpContext& op) mutable {
    read_for_cast(op.input(0), reals);
    write_for_cast(reals, op.output(0), writer);
  };
}

constexpr auto kNegate = []<class Number>(Number x) { return multiply(x, Number{-1}); };

}  // namespace

Rows unary_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Logistic, sigmoid<&Int16Sigmoid::logistic, logistic_curve>},
      {OpCode::Tanh, sigmoid<&Int16Sigmoid::tanh, tanh_curve>},
      {OpCode::Exp, exponential},
      {OpCode::Gelu, gelu},
      {OpCode::Log, logarithm},
      {OpCode::Rsqrt, reciprocal_root},
      {OpCode::Sqrt, square_root},
      {OpCode::Elu, real_map<[](float x) { return x < 0 ? std::expm1(x) : x; }>},
      {OpCode::Sin, real_map<[](float x) { return std::sin(x); }>},
      {OpCode::Cos, real_map<[](float x) { return std::cos(x); }>},
      {OpCode::Floor, real_map<[](float x) { return std::floor(x); }>},
      {OpCode::Ceil, real_map<[](float x) { return std::ceil(x); }>},
      {OpCode::Round, real_map<[](float x) { return std::nearbyint(x); }>},
      {OpCode::Square, number_op<[](auto x) { return multiply(x, x); }>},
      {OpCode::Neg, number_op<kNegate>},
      {OpCode::Abs, number_op<[](auto x) { return x < 0 ? kNegate(x) : x; }>},
      {OpCode::Sign, number_op<[](auto x) -> decltype(x) { return (x > 0) - (x < 0); }>},
      {OpCode::LogicalNot, logical_not},
      {OpCode::FakeQuant, fake_quant},
      {OpCode::Cast, cast},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
