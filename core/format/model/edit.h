#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/model.h"

namespace bitpress {

/// Where each tensor went, by its old subgraph and index; kNoTensor for one that was dropped.
using TensorMoves = IndexedVector<SubgraphIndex, IndexedVector<TensorIndex, TensorIndex>>;

/// Drops tensors and buffers that nothing refers to, and merges equal shape and axis constants.
/// Operators and subgraphs keep their indices, and what remains keeps its order.
TensorMoves compact(Model& model);

/// Hands out tensor names that the model does not have yet.
class NameSet {
 public:
  NameSet() = default;
  explicit NameSet(const Model& model);

  /// `wanted` itself if it is free, else "wanted_1", "wanted_2" and so on.
  std::string claim(std::string_view wanted);

  /// Takes `name` as it is, and tells whether it was free.
  bool insert(const std::string& name) { return taken_.emplace(name, 0).second; }

 private:
  /// Each name taken, with the last suffix tried for it.
  std::unordered_map<std::string, int> taken_;
};

/// Appends `tensor` with a new buffer that holds `data`.
TensorIndex add_constant(Model& model, SubgraphIndex subgraph, Tensor tensor, Data data);

/// A one-input, one-output op without options, such as QUANTIZE.
Operator unary_op(OpCode code, TensorIndex input, TensorIndex output);

/// Each makes `to` the subgraph's input or output wherever `from` was, in its signatures too.
void repoint_input(Model& model, TensorRef from, TensorIndex to);
void repoint_output(Model& model, TensorRef from, TensorIndex to);

/// Replaces the entry called `name`, or adds one.
void set_metadata(Model& model, std::string_view name, Data data);
void remove_metadata(Model& model, std::string_view name);

/// Call once the graph was edited: removes entries that describe it by index, with a warning each.
std::vector<Warning> drop_stale_metadata(Model& model);

}  // namespace bitpress
