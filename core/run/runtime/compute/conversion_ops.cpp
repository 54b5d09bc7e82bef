#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/compute/elementwise_steps.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {
namespace {

using enum TensorType;

/// Whether the vector kernels take it.
bool has_plain_codes(const Value& value) {
  return is_quantized(value) && value.quantization().scales.size() == 1;
}

/// To scales for each channel, or to four bits.
Run general_quantize_step(const Value& output) {
  const Quantization& quantization = output.quantization();
  const size_t channels = quantization.scales.size();
  const int axis = quantization.axis;
  require(channels == 1 || (channels > 1 && axis < output.rank() && output.shape[axis] == channels),
          output, " of shape ", output.shape, " has ", channels, " scales");
  const size_t inner = channels == 1 ? 1 : extent_product(output.shape, axis + 1);
  const auto lowest = static_cast<double>(lowest_code(output.type));
  const auto highest = static_cast<double>(highest_code(output.type));
  return [=, &quantization,
          codes = std::vector<int64_t>(output.elements)](OpContext& running) mutable {
    const float* values = floats_of(running.input(0));
    for (size_t i = 0; i < codes.size(); ++i) {
      const size_t channel = i / inner % channels;
      const double code = std::round(values[i] / quantization.scales[channel]) +
                          static_cast<double>(quantization.zero_points[channel]);
      codes[i] = saturating_cast<int64_t>(std::clamp(code, lowest, highest));
    }
    Value& result = running.output(0);
    pack_codes(result.type, codes, result.as<uint8_t>());
  };
}

Run quantize(OpContext& context) {
  const Value& input = context.input(0);
  const Value& output = context.resize_output(0, input.shape);
  if (input.type != Float32)
    return scaling_step(context, kernels::Elementwise::Copy, 1, kernels::kNoLimits);
  require_type(output, {Int8, Uint8, Int16, Int4, Uint4});
  if (!has_plain_codes(output)) return general_quantize_step(output);
  const auto kernel = is_fast(context) ? kernels::quantize : kernels::quantize_reference;
  return [kernel, format = format_of(output)](OpContext& running) {
    kernel(running.input(0).as<float>(), format, running.output(0).bytes);
  };
}

Run dequantize(OpContext& context) {
  const Value& input = context.input(0);
  require_type(context.resize_output(0, input.shape), {Float32});
  if (input.type == Float16) {
    return [kernel = is_fast(context) ? kernels::widen_float16
                                      : kernels::widen_float16_reference](OpContext& running) {
      kernel(running.input(0).as<uint16_t>().data(), running.output(0).as<float>());
    };
  }
  if (has_plain_codes(input) && !input.is_constant) {
    const auto kernel = is_fast(context) ? kernels::dequantize : kernels::dequantize_reference;
    return [kernel, format = format_of(input)](OpContext& running) {
      kernel(running.input(0).bytes, format, running.output(0).as<float>());
    };
  }
  if (!is_numeric(input.type)) refuse_type(input);
  require(is_float(input) || input.quantization().is_quantized(), input, " has no scale");
  const TensorRef ref{context.ref().subgraph, context.op().input(0)};
  return [dequantizer =
              Dequantizer(context.interpreter().model(), ref, input.shape)](OpContext& running) {
    dequantizer.decode(running.input(0).view(), 0, running.output(0).as<float>());
  };
}

}  // namespace

Rows conversion_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Quantize, quantize},
      {OpCode::Dequantize, dequantize},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
