#include "core/run/runtime/compute/elementwise_steps.h"

#include <array>

#include "core/run/runtime/compute/formats.h"

namespace bitpress::op_kernels {

using kernels::Broadcast;

Run float_step(const OpContext& context, kernels::Elementwise op, Range limits,
               std::optional<float> operand) {
  const Broadcast layout(context.input(0).shape, operand ? Shape() : context.input(1).shape);
  const auto kernel = is_fast(context) ? kernels::map_floats : kernels::map_floats_reference;
  return [=](OpContext& running) {
    const float* b = operand ? &*operand : floats_of(running.input(1));
    write_floats(running, [&](bool finds_range, float* output) {
      return kernel(op, layout, floats_of(running.input(0)), b, limits, finds_range, output);
    });
  };
}

Run code_step(const OpContext& context, const kernels::CodeArithmetic& arithmetic) {
  const Broadcast layout(context.input(0).shape, context.input(1).shape);
  const auto kernel = is_fast(context) ? kernels::map_codes : kernels::map_codes_reference;
  return [=](OpContext& running) {
    kernel(arithmetic, layout, running.input(0).bytes, running.input(1).bytes,
           running.output(0).bytes);
  };
}

Run scaling_step(OpContext& context, kernels::Elementwise op, float factor, Range limits) {
  const kernels::CodeFormat input = format_of(context.input(0));
  // The other operand is a code of 1 whose scale is the factor.
  kernels::CodeArithmetic arithmetic(op, input, {input.type, factor},
                                     format_of(context.output(0), limits));
  // LiteRT divides the scales in double precision for this op alone.
  if (context.op().code == OpCode::Quantize) {
    arithmetic.output_multiplier =
        kernels::quantize_multiplier(double{input.scale} / arithmetic.output.scale);
  }
  if (bytes_per_code(input.type) == 1 && arithmetic.output.type != kernels::CodeType::Int32) {
    return table_step(context, [&](int32_t code) { return arithmetic.exact(code, 1); });
  }
  if (is_fast(context) && kernels::can_rectify(arithmetic)) {
    return [arithmetic](OpContext& running) {
      kernels::rectify(arithmetic, running.input(0).as<int16_t>(),
                       running.output(0).as<int16_t>().data());
    };
  }
  const Broadcast layout(context.input(0).shape, {});
  const auto kernel = is_fast(context) ? kernels::map_codes : kernels::map_codes_reference;
  return [=](OpContext& running) {
    // A vector load may run past the end of any operand.
    std::array<int32_t, 1 + Memory::kSlackBytes / sizeof(int32_t)> one{};
    write_code(input.type, one.data(), 0, 1);
    kernel(arithmetic, layout, running.input(0).bytes, one.data(), running.output(0).bytes);
  };
}

Run table_step(OpContext& context, const std::function<int32_t(int32_t)>& code_of) {
  const kernels::CodeFormat input = format_of(context.input(0));
  kernels::CodeTable table{};
  for (int32_t code = input.lowest; code <= input.highest; ++code)
    table[code & 0xFF] = static_cast<int16_t>(code_of(code));
  return [table, type = code_type_of(context.output(0))](OpContext& running) {
    kernels::look_up(table, running.input(0).view(), type, running.output(0).bytes);
  };
}

}  // namespace bitpress::op_kernels
