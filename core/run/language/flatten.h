#pragma once

// One signature as a model of its own, with its composite ops spelled out.

#include "core/run/language/decoder.h"

namespace bitpress {

struct FlatGraph {
  /// The source's buffers and its subgraph's tensors keep their indices.
  Model model;
  /// The op of the source subgraph that each op is, or is part of.
  IndexedVector<OpIndex, OpIndex> sources;

  const Subgraph& subgraph() const { return model.subgraphs[kMainSubgraph]; }
  const Tensor& operator[](TensorIndex tensor) const { return subgraph().tensors[tensor]; }
  const Operator& operator[](OpIndex op) const { return subgraph().operators[op]; }
};

/// Refuses an op that calls a subgraph in any other way, as ErrorKind::Unsupported.
FlatGraph flatten(const Model& model, SubgraphIndex subgraph);

/// The decode signature, taking token ids and real values and giving real logits: with the
/// embedders, and with conversions around quantized ports. Changes `ports` to match.
Model flatten_decode(const LanguageModel& model, DecoderSignature& ports);

}  // namespace bitpress
