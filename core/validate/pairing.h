#pragma once

// Which tensor of one model stands for which of another, whatever tool made the second.

#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

struct TensorPair {
  TensorRef reference;
  TensorRef candidate;
};

/// A subgraph that users run, and its partner.
struct EntryPair {
  SubgraphIndex reference{};
  SubgraphIndex candidate{};
  std::vector<size_t> input_sources;  ///< For each candidate input, the reference's position.
  std::vector<TensorPair> outputs;    ///< The numeric ones.
};

/// Subgraphs pair by signature key, and ports by alias, then by name, then by position. Refuses
/// models that do not correspond, as ErrorKind::BadArgument.
std::vector<EntryPair> pair_entries(const Model& reference, const Model& candidate);

/// The reference's float activations that have a partner, in run order. They pair by name; failing
/// that, the outputs of like ops on paired inputs do.
std::vector<TensorPair> pair_tensors(const Model& reference, const Model& candidate,
                                     const std::vector<EntryPair>& entries);

}  // namespace bitpress
