#include <algorithm>
#include <cmath>

#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/compute/elementwise_steps.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {
namespace {

using kernels::Broadcast;
using kernels::Elementwise;

int64_t combine(Elementwise op, int64_t a, int64_t b) {
  if (op == Elementwise::Multiply) return multiply(a, b);
  return add(a, op == Elementwise::Add ? b : multiply(b, int64_t{-1}));
}

/// Plain integers, such as shapes and indices. They wrap around.
template <class Integer>
Run integer_step(const OpContext& context, Elementwise op, Range limits) {
  const Broadcast layout(context.input(0).shape, context.input(1).shape);
  const auto lowest = saturating_cast<Integer>(limits.min);
  const auto highest = saturating_cast<Integer>(limits.max);
  return [=](OpContext& running) {
    const auto a = running.input(0).as<Integer>();
    const auto b = running.input(1).as<Integer>();
    const auto output = running.output(0).as<Integer>();
    layout.for_each([&](size_t left, size_t right, size_t index) {
      output[index] =
          std::clamp(static_cast<Integer>(combine(op, a[left], b[right])), lowest, highest);
    });
  };
}

Run complex_product_step(const OpContext& context) {
  struct Complex {
    float real;
    float imaginary;
  };
  return [layout = Broadcast(context.input(0).shape, context.input(1).shape)](OpContext& running) {
    const auto a = running.input(0).as<Complex>();
    const auto b = running.input(1).as<Complex>();
    const auto output = running.output(0).as<Complex>();
    layout.for_each([&](size_t left, size_t right, size_t index) {
      const auto [x, y] = a[left];
      const auto [u, v] = b[right];
      output[index] = {x * u - y * v, x * v + y * u};
    });
  };
}

/// float16 and bfloat16, by way of float32.
Run half_step(const OpContext& context, Elementwise op, Range limits) {
  const Broadcast layout(context.input(0).shape, context.input(1).shape);
  return
      [=, a = RealReader(), b = RealReader(), writer = RealWriter()](OpContext& running) mutable {
        Value& output = running.output(0);
        kernels::map_floats_reference(op, layout, a.read(running.input(0)).data(),
                                      b.read(running.input(1)).data(), limits, false,
                                      writer.begin(output).data());
        writer.finish(output);
      };
}

Run prepare_binary(OpContext& context, Elementwise op) {
  const Value& a = context.input(0);
  const Value& b = context.input(1);
  require_same_type(a, b);
  const Value& output = context.resize_output(0, broadcast_shape(a.shape, b.shape));
  const Range limits = fused_limits(context);
  if (is_quantized(a)) {
    // Old LSTM cells multiply int16 gates into an 8-bit output.
    if (op != Elementwise::Multiply || a.type != TensorType::Int16) require_same_type(a, output);
    return code_step(context, {op, format_of(a), format_of(b), format_of(output, limits)});
  }

  require_same_type(a, output);
  if (a.type == TensorType::Float32) return float_step(context, op, limits);
  if (op == Elementwise::Prelu) refuse_type(a);
  if (a.type == TensorType::Complex64 && op == Elementwise::Multiply)
    return complex_product_step(context);
  switch (a.type) {
    case TensorType::Float16:
    case TensorType::Bfloat16: return half_step(context, op, limits);
    case TensorType::Int16: return integer_step<int16_t>(context, op, limits);
    case TensorType::Int32: return integer_step<int32_t>(context, op, limits);
    case TensorType::Uint32: return integer_step<uint32_t>(context, op, limits);
    case TensorType::Int64: return integer_step<int64_t>(context, op, limits);
    default: refuse_type(a);
  }
}

template <Elementwise kOp>
Run binary(OpContext& context) {
  return prepare_binary(context, kOp);
}

}  // namespace

Rows arithmetic_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Add, binary<Elementwise::Add>},
      {OpCode::Sub, binary<Elementwise::Subtract>},
      {OpCode::Mul, binary<Elementwise::Multiply>},
      {OpCode::Prelu, binary<Elementwise::Prelu>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
