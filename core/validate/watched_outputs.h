#pragma once

// The tensors by which a model is judged, and what its graph says of each.

#include <span>
#include <vector>

#include "core/format/model/model.h"
#include "core/run/calibrate/state_links.h"
#include "core/validate/tasks/task.h"

namespace bitpress {

enum class WatchedUse : uint8_t {
  Port,     ///< An output of the model.
  StandIn,  ///< An inner tensor that is judged in the place of outputs which cannot be.
  Source,   ///< An inner tensor that a port picks from, and whose noise is that port's.
  Branch,   ///< No tensor, but a subgraph that runs only for some samples.
};

struct WatchedOutput {
  TensorRef tensor;
  WatchedUse use = WatchedUse::Port;
  OutputFacts facts;
  /// These two are places in the list of watched outputs. See `Observation::companions`.
  std::vector<size_t> companions;
  std::vector<size_t> sources;
  std::optional<OutputKind> chosen_kind;  ///< What the caller said that it is.
  /// For a port behind an op that has no kernel here: what it is, where a runtime computes it.
  std::optional<OutputFacts> runtime_facts;
};

/// The caller's word on what an output is. An empty name stands for every output.
struct NamedKind {
  std::string name;
  OutputKind kind = OutputKind::Values;
};

using OutputKinds = std::vector<NamedKind>;

/// The ops of a subgraph that follow from one whose outputs cannot be compared: it has no kernel
/// here or, if `reordering` counts, it sorts boxes, where one swap makes every row differ.
IndexedVector<OpIndex, bool> ops_past_comparison(const Subgraph& subgraph, bool reordering);

/// The float inputs of the first of those ops, in run order. Quantizing leaves these ops in float,
/// so a result has as many as its original.
std::vector<TensorIndex> stand_ins(const Model& model, SubgraphIndex subgraph);

/// The scores that the subgraph's ARG_MAX and sorting ops pick from, in run order.
std::vector<TensorIndex> ranked_tensors(const Subgraph& subgraph);

/// For each entry subgraph in turn, its numeric outputs and then its inner tensors; last, the
/// branches. Refuses a kind for an output that the model lacks as ErrorKind::BadArgument.
std::vector<WatchedOutput> watched_outputs(const Model& model, std::span<const StateLink> links,
                                           const OutputKinds& kinds);

/// The subgraphs of IF and CASE ops that hold weights.
std::vector<SubgraphIndex> weighted_branches(const Model& model);

/// How many tokens one run scores, if that is all that the model gives; else 0.
int64_t scored_tokens(const Model& model);

/// The constant tables that GATHER and EMBEDDING_LOOKUP ops read: how many rows `op`'s has, or 0.
int32_t table_rows(const Model& model, SubgraphIndex subgraph, const Operator& op);

}  // namespace bitpress
