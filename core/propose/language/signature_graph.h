#pragma once

// What the transforms of a decoder ask about each of its signatures, and how they edit it.

#include <map>
#include <optional>
#include <vector>

#include "core/graph/edit/graph_view.h"
#include "core/run/language/flatten.h"

namespace bitpress {

/// A constant as one op of a signature reads it.
struct ConstantUse {
  OpRef op;
  TensorIndex tensor = kNoTensor;
};

/// Gives that op a constant of its own, on this buffer.
void set_constant(Model& model, ConstantUse use, BufferIndex values);

class SignatureGraph : public FlatGraph, public GraphView {
 public:
  SignatureGraph(const Model& source, SubgraphIndex subgraph);

  SubgraphIndex index() const { return index_; }

  /// The extent of the last axis.
  size_t width(TensorIndex tensor) const;

  /// The buffer of a FULLY_CONNECTED op's float32 weights, or of a lookup's table; else none.
  BufferIndex layer_weights(OpIndex op) const;
  BufferIndex table(OpIndex op) const;

  /// The input whose rows the op passes on, if it only moves whole rows or scales each as one.
  TensorIndex rows_passed_by(OpIndex op) const;

  /// The float32 constant with a value for each channel that an op reads at `position`, if the
  /// signature's own op can be given another.
  std::optional<ConstantUse> channel_constant(OpIndex op, size_t position) const;

  /// That of a MUL, such as a norm's gains.
  std::optional<ConstantUse> gains_of(OpIndex op) const;

  /// The layers that read the tensor's rows; none if anything else does too.
  std::vector<OpIndex> layers_behind(TensorIndex tensor) const;

 private:
  BufferIndex matrix_at(const Operator& op, size_t position) const;

  SubgraphIndex index_;
  size_t own_tensors_;
};

std::vector<SignatureGraph> signature_graphs(const Model& model);

/// How many operands each buffer is.
std::map<BufferIndex, size_t> buffer_uses(std::span<const SignatureGraph> graphs);

}  // namespace bitpress
