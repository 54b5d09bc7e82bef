#pragma once

// The tensors by which a model is judged, and what its graph says of each.

#include <span>
#include <vector>

#include "core/format/model/model.h"
#include "core/run/calibrate/state_links.h"

namespace bitpress {

enum class OutputRole : uint8_t {
  Unknown,      ///< Its values must tell.
  ClassScores,  ///< Behind a softmax.
  TokenScores,  ///< A score for each token of a vocabulary.
  Indices,
  State,    ///< It is fed back, so the other outputs show its error.
  Derived,  ///< It follows from an op whose inputs are watched in its place.
};

struct WatchedOutput {
  TensorRef tensor;
  OutputRole role = OutputRole::Unknown;
  bool is_port = true;  ///< False for one of the `stand_ins`.
};

/// The ops of a subgraph that follow from one whose outputs cannot be compared: it has no kernel
/// here or, if `reordering` counts, it sorts boxes, where one swap makes every row differ.
IndexedVector<OpIndex, bool> ops_past_comparison(const Subgraph& subgraph, bool reordering);

/// The float inputs of the first of those ops, in run order. Quantizing leaves these ops in float,
/// so a result has as many as its original.
std::vector<TensorIndex> stand_ins(const Model& model, SubgraphIndex subgraph);

/// For each entry subgraph in turn, its numeric outputs and then its stand-ins.
std::vector<WatchedOutput> watched_outputs(const Model& model, std::span<const StateLink> links);

/// How many tokens one run scores, if that is all that the model gives; else 0.
int64_t scored_tokens(const Model& model);

/// The constant tables that GATHER and EMBEDDING_LOOKUP ops read: how many rows `op`'s has, or 0.
int32_t table_rows(const Model& model, SubgraphIndex subgraph, const Operator& op);

}  // namespace bitpress
