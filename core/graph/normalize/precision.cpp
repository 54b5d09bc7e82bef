#include "core/graph/normalize/normalize.h"

namespace bitpress {
namespace {

/// What the operands of a model's ops hold.
struct OperandKinds {
  bool integer_compute = false;
  bool integer_weights = false;
  bool float_weights = false;
};

bool is_scaled(const Tensor& tensor) {
  return type_row(tensor.type).type_class != TypeClass::Float && tensor.quantization.is_quantized();
}

void note_operands(const Model& model, const Subgraph& subgraph, const Operator& op,
                   OperandKinds& kinds) {
  const bool converts = op.code == OpCode::Quantize || op.code == OpCode::Dequantize;
  for (const TensorIndex index : op.inputs) {
    if (index == kNoTensor) continue;
    const Tensor& tensor = subgraph.tensors[index];
    if (!model.is_constant(tensor)) {
      kinds.integer_compute |= is_scaled(tensor) && !converts && op.code != OpCode::Custom;
    } else if (is_scaled(tensor)) {
      kinds.integer_weights = true;
    } else if (type_row(tensor.type).type_class == TypeClass::Float && op.code != OpCode::Custom) {
      // Vectors and scalars are biases and factors, too small to be worth quantizing for.
      kinds.float_weights |= tensor.shape.size() > 1;
    }
  }
}

}  // namespace

Precision precision_of(const Model& model) {
  OperandKinds kinds;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) note_operands(model, subgraph, op, kinds);
  }
  if (kinds.integer_compute) return kinds.float_weights ? Precision::Mixed : Precision::Quantized;
  return kinds.integer_weights ? Precision::QuantizedWeights : Precision::Float;
}

void refuse_if_quantized(const Model& model) {
  if (precision_of(model) != Precision::Quantized) return;
  fail(ErrorKind::Unchanged,
       "This model is already quantized: it computes in integers and has no float weights left. "
       "Start from its float original, or use 'bitpress interface' to change only its input and "
       "output types.");
}

}  // namespace bitpress
