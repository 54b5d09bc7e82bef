#include "core/graph/normalize/fold.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/format/model/decode.h"
#include "core/graph/normalize/fake_quant.h"
#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

/// Ops whose float kernels also take narrow weights.
bool takes_narrow_weights(OpCode code) {
  using enum OpCode;
  switch (code) {
    case FullyConnected:
    case Conv2D:
    case DepthwiseConv2D:
    case TransposeConv:
    case BatchMatmul:
    case EmbeddingLookup:
    case Svdf:
    case Rnn:
    case UnidirectionalSequenceRnn:
    case BidirectionalSequenceRnn:
    case Lstm:
    case UnidirectionalSequenceLstm:
    case BidirectionalSequenceLstm: return true;
    default: return false;
  }
}

bool is_half(TensorType type) {
  return type == TensorType::Float16 || type == TensorType::Bfloat16;
}

bool has_scaled_integers(const Tensor& tensor) {
  const TypeClass type_class = type_row(tensor.type).type_class;
  return (type_class == TypeClass::Signed || type_class == TypeClass::Unsigned) &&
         tensor.quantization.is_quantized() && !tensor.quantization.custom;
}

class Folder {
 public:
  explicit Folder(Normalized& normalized) : counts_(normalized), model_(normalized.model) {}

  void fold(SubgraphIndex index) {
    index_ = index;
    copies_.clear();
    trained_.clear();
    is_end_.assign(tensors().size(), false);
    Subgraph& subgraph = model_.subgraphs[index];
    for (const TensorIndex tensor : subgraph.inputs) is_end_[tensor] = true;
    for (const TensorIndex tensor : subgraph.outputs) is_end_[tensor] = true;
    writers_.assign(tensors().size(), 0);
    for (const Operator& op : subgraph.operators) {
      for (const TensorIndex output : op.outputs) ++writers_[output];
    }

    IndexedVector<OpIndex, Operator> kept;
    for (Operator& op : subgraph.operators) {
      if (fold_conversion(op)) continue;
      if (takes_narrow_weights(op.code)) fold_operands(op);
      kept.add(std::move(op));
    }
    subgraph.operators = std::move(kept);
  }

 private:
  /// What one stored buffer became, so that tensors which shared it still do.
  struct Folded {
    Tensor source;
    TensorType type;
    BufferIndex buffer;
  };

  IndexedVector<TensorIndex, Tensor>& tensors() { return model_.subgraphs[index_].tensors; }

  bool is_weight(TensorIndex index) {
    return index != kNoTensor && model_.is_constant(tensors()[index]) &&
           !tensors()[index].is_variable;
  }

  /// The dense values of `ref` as `type`, which is its own or float32.
  BufferIndex folded_buffer(TensorRef ref, TensorType type) {
    const Tensor& source = model_[ref];
    const bool can_share = !source.sparsity && !source.quantization.blocks;
    const auto found = folded_.find(source.buffer);
    if (can_share && found != folded_.end()) {
      const Tensor& other = found->second.source;
      if (found->second.type == type && other.type == source.type && other.shape == source.shape &&
          other.quantization == source.quantization) {
        return found->second.buffer;
      }
    }
    counts_.sparse_weights += source.sparsity ? 1 : 0;
    if (type != source.type)
      ++(is_half(source.type) ? counts_.half_weights : counts_.quantized_weights);
    if (type != source.type && !is_half(source.type)) counts_.quantized_types.insert(source.type);
    const BufferIndex buffer = model_.buffers.add(type == source.type ? dense_data(model_, source)
                                                                      : real_data(model_, ref));
    if (can_share) folded_.emplace(source.buffer, Folded{source, type, buffer});
    return buffer;
  }

  /// DENSIFY, QUANTIZE, DEQUANTIZE or CAST of a constant: its output becomes the constant.
  bool fold_conversion(const Operator& op) {
    if (op.inputs.size() != 1 || op.outputs.size() != 1 || !is_weight(op.inputs[0])) return false;
    if (is_end_[op.outputs[0]] || writers_[op.outputs[0]] > 1) return false;
    const Tensor& source = tensors()[op.inputs[0]];
    Tensor& output = tensors()[op.outputs[0]];
    if (op.code == OpCode::Quantize) {
      if (!fold_quantize(model_, {index_, op.inputs[0]}, output)) return false;
      trained_.insert(op.outputs[0]);
      return true;
    }
    const bool densifies =
        op.code == OpCode::Densify && source.sparsity && output.type == source.type;
    const bool widens =
        output.type == TensorType::Float32 &&
        ((op.code == OpCode::Dequantize && (is_half(source.type) || has_scaled_integers(source))) ||
         (op.code == OpCode::Cast && is_half(source.type)));
    if ((!densifies && !widens) || element_count(source.shape) == 0) return false;
    output.buffer = folded_buffer({index_, op.inputs[0]}, output.type);
    output.shape = source.shape;
    output.shape_signature.clear();
    output.sparsity.reset();
    output.quantization = densifies ? source.quantization : Quantization{};
    if (trained_.contains(op.inputs[0])) output.quantization = trained_bounds(source.quantization);
    return true;
  }

  /// A float32 copy of a weight that a kernel would have widened itself. Once the original is
  /// dropped, the copy is the only tensor of that name.
  TensorIndex float_copy(TensorIndex index) {
    const auto [copy, is_new] = copies_.emplace(index, kNoTensor);
    if (!is_new) return copy->second;
    const Tensor stored = tensors()[index];
    // Hybrid kernels read 8-bit weights as signed, whatever the type says, and no zero point.
    if (stored.type == TensorType::Uint8) tensors()[index].type = TensorType::Int8;
    std::ranges::fill(tensors()[index].quantization.zero_points, 0);
    const BufferIndex buffer = folded_buffer({index_, index}, TensorType::Float32);
    tensors()[index] = stored;
    copy->second = tensors().add({.name = stored.name,
                                  .shape = stored.shape,
                                  .buffer = buffer,
                                  .has_rank = stored.has_rank});
    return copy->second;
  }

  void fold_operands(Operator& op) {
    if (op.outputs.empty() || tensors()[op.outputs[0]].type != TensorType::Float32) return;
    bool is_changed = false;
    for (TensorIndex& input : op.inputs) {
      if (!is_weight(input)) continue;
      const Tensor& weight = tensors()[input];
      const bool is_sparse_float = weight.sparsity && weight.type == TensorType::Float32;
      const bool is_narrow = has_scaled_integers(weight) && type_row(weight.type).bits <= 8;
      if (!is_sparse_float && !is_narrow && !is_half(weight.type)) continue;
      input = float_copy(input);
      is_changed = true;
    }
    if (!is_changed) return;
    if (op.options.flag("asymmetric_quantize_inputs"))
      op.options.set("asymmetric_quantize_inputs", int64_t{0});
    op.version = required_version(model_.subgraphs[index_], op);
  }

  Normalized& counts_;
  Model& model_;
  SubgraphIndex index_{};
  IndexedVector<TensorIndex, bool> is_end_;
  IndexedVector<TensorIndex, int> writers_;
  std::map<TensorIndex, TensorIndex> copies_;
  std::set<TensorIndex> trained_;
  std::map<BufferIndex, Folded> folded_;
};

}  // namespace

void fold_weights(Normalized& normalized) {
  split_fake_quant_ops(normalized.model);
  Folder folder(normalized);
  for (const SubgraphIndex index : normalized.model.subgraphs.indices()) folder.fold(index);
}

}  // namespace bitpress
