#include "core/graph/normalize/fake_quant.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format/model/decode.h"
#include "core/format/model/edit.h"

namespace bitpress {
namespace {

/// Empty where the op is not one that uint8 can stand for.
Quantization fake_quant_parameters(const Subgraph& subgraph, const Operator& op) {
  if (op.code != OpCode::FakeQuant || op.input(0) == kNoTensor || op.outputs.size() != 1 ||
      op.options.integer("num_bits") != 8 || op.options.flag("narrow_range") ||
      subgraph.tensors[op.inputs[0]].type != TensorType::Float32) {
    return {};
  }
  const float min = op.options.real("min");
  const float scale = (op.options.real("max") - min) / 255;
  if (!std::isnormal(scale) || scale < 0) return {};
  return {.scales = {scale}, .zero_points = {std::llround(std::clamp(-min / scale, 0.0F, 255.0F))}};
}

}  // namespace

void split_fake_quant_ops(Model& model) {
  for (Subgraph& subgraph : model.subgraphs) {
    for (Operator& op : std::exchange(subgraph.operators, {})) {
      Quantization parameters = fake_quant_parameters(subgraph, op);
      if (!parameters.is_quantized()) {
        subgraph.operators.add(std::move(op));
        continue;
      }
      const Tensor& like = subgraph.tensors[op.outputs[0]];
      const TensorIndex codes = subgraph.tensors.add({.name = like.name + "_codes",
                                                      .type = TensorType::Uint8,
                                                      .shape = like.shape,
                                                      .shape_signature = like.shape_signature,
                                                      .quantization = std::move(parameters),
                                                      .has_rank = like.has_rank});
      subgraph.operators.add(unary_op(OpCode::Quantize, op.inputs[0], codes));
      subgraph.operators.add(unary_op(OpCode::Dequantize, codes, op.outputs[0]));
    }
  }
}

bool fold_quantize(Model& model, TensorRef source, Tensor& output) {
  const Shape& shape = model[source].shape;
  const Quantization& parameters = output.quantization;
  const TypeClass type_class = type_row(output.type).type_class;
  const bool has_fitting_scales =
      parameters.scales.size() == 1 || (!parameters.scales.empty() && output.shape == shape);
  if (model[source].type != TensorType::Float32 || !has_fitting_scales || parameters.blocks ||
      (type_class != TypeClass::Signed && type_class != TypeClass::Unsigned) ||
      type_row(output.type).bits > 16 || element_count(shape) == 0) {
    return false;
  }
  const ParameterGrid grid(parameters, shape);
  const std::vector<float> values = real_values(model, source);
  const auto lowest = static_cast<float>(lowest_code(output.type));
  const auto highest = static_cast<float>(highest_code(output.type));
  std::vector<int64_t> codes(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t group = grid.run_at(i).parameter;
    const float code = std::round(values[i] / parameters.scales[group]) +
                       static_cast<float>(parameters.zero_points[group]);
    if (std::isnan(code)) return false;
    codes[i] = static_cast<int64_t>(std::clamp(code, lowest, highest));
  }
  Memory bytes(storage_bytes(output.type, element_count(shape)));
  pack_codes(output.type, std::span<const int64_t>(codes), bytes.as<uint8_t>());
  output.buffer = model.buffers.add(Data(std::move(bytes)));
  output.shape = shape;
  output.shape_signature.clear();
  return true;
}

Quantization trained_bounds(const Quantization& trained) {
  Quantization bounds;
  for (const float scale : trained.scales) {
    bounds.min.push_back(-127 * scale);
    bounds.max.push_back(127 * scale);
  }
  return bounds;
}

}  // namespace bitpress
