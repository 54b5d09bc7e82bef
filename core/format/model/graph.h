#pragma once

// Questions about a model's structure.

#include <string>
#include <string_view>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

inline constexpr OpIndex kNoOp{-1};

/// An operator's input.
struct Use {
  OpIndex op{};
  int position = 0;
};

/// Who writes and reads each tensor of a subgraph, as of when it was made.
struct Connections {
  explicit Connections(const Subgraph& subgraph);

  IndexedVector<TensorIndex, OpIndex> producer;  ///< kNoOp for inputs, constants and variables.
  IndexedVector<TensorIndex, std::vector<Use>> consumers;
};

bool is_input(const Subgraph& subgraph, TensorIndex tensor);
bool is_output(const Subgraph& subgraph, TensorIndex tensor);

/// Marks the operands that have no elements and that nothing writes, such as the shape of a scalar.
/// Runtimes take one for a constant only if its buffer holds a vector, though of no bytes. To the
/// GPU delegate it is an input otherwise. The subgraph need not have been checked.
IndexedVector<TensorIndex, bool> find_empty_constants(const Subgraph& subgraph);

/// In the order of the op's options: WHILE gives {condition, body} and IF {then, else}.
std::vector<SubgraphIndex> called_subgraphs(const Operator& op);

/// The subgraphs that a user runs: the main one and those of the signatures, each once.
std::vector<SubgraphIndex> entry_subgraphs(const Model& model);

/// The bytes of the metadata entry called `name`, or null.
const Data* find_metadata(const Model& model, std::string_view name);

/// "tensor 3 'conv/weights'", followed by " of subgraph 1" outside the main one.
std::string describe(const Model& model, TensorRef ref);

/// "op 5 (CONV_2D 'name of its first output')", followed by " of subgraph 1" likewise.
std::string describe(const Model& model, OpRef ref);

}  // namespace bitpress
