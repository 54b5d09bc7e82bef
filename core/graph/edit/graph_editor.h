#pragma once

// Builds float ops into a subgraph. Old tensors keep their indices, and old ops theirs until
// `commit`.

#include <map>
#include <string_view>
#include <vector>

#include "core/graph/edit/graph_view.h"
#include "core/graph/edit/op_builder.h"

namespace bitpress {

class GraphEditor : public OpBuilder, public GraphView {
 public:
  GraphEditor(Model& model, SubgraphIndex subgraph, NameSet& names);

  const Model& model() const { return model_; }
  SubgraphIndex index() const { return index_; }
  const Subgraph& subgraph() const { return model_.subgraphs[index_]; }

  /// Null for a tensor that no op of the subgraph wrote before the edits.
  const Operator* producer(TensorIndex tensor) const;

  bool is_constant(TensorIndex index) const { return model_.is_constant(tensor(index)); }
  /// The values of a float32 constant of at most `most` elements; else none.
  std::vector<float> small_constant(TensorIndex index, size_t most) const;
  /// Whether `scale_channels` and `reshape` can take the tensor.
  bool has_channels(TensorIndex index) const;

  /// The ops made next run after this one, or first of all for kNoOp.
  void insert_after(OpIndex op);
  /// The ops made next run in this one's place.
  void replace(OpIndex op);
  void set_input(Use use, TensorIndex tensor);

  /// An activation shaped and named after `like`, with `channels` if given.
  TensorIndex like(TensorIndex like, std::string_view suffix, int32_t channels = 0);
  /// The same with one position: all axes but the first and the last have the extent 1.
  TensorIndex pooled(TensorIndex like, std::string_view suffix);

  /// Each returns `to`.
  TensorIndex binary(OpCode code, TensorIndex first, TensorIndex second, TensorIndex to);
  /// A FULLY_CONNECTED op whose weights all equal `weight`.
  TensorIndex uniform_layer(TensorIndex from, float weight, TensorIndex to);

  /// factor * from + offset, each with one value or one a channel. It is a 1x1 depthwise
  /// convolution, whose int8 form holds every factor exactly where a MUL's constant would be
  /// rounded, and which takes gains like any layer.
  TensorIndex scale_channels(TensorIndex from, TensorIndex to, std::vector<float> factors = {1},
                             std::vector<float> offsets = {0},
                             Activation activation = Activation::None);

  /// Orders the ops, and drops those that nothing reads any more. Gives the outputs of the new
  /// ones.
  std::vector<TensorIndex> commit();

 private:
  OpIndex place_ = kNoOp;
  std::map<OpIndex, std::vector<Operator>> added_;
  IndexedVector<OpIndex, bool> is_replaced_;
};

}  // namespace bitpress
