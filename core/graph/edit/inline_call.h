// Copying ops from one subgraph into another, and spelling out a composite op in that way.
#pragma once

#include <map>

#include "core/format/model/model.h"

namespace bitpress {

/// Copies ops, with the tensors that they use, into a subgraph of the same or another model.
class OpCopier {
 public:
  /// With `shares_buffers`, `to` has the buffers of `from` already.
  OpCopier(const Model& from, SubgraphIndex source, Model& to, SubgraphIndex destination,
           bool shares_buffers)
      : from_(from),
        source_(source),
        to_(to),
        destination_(destination),
        shares_buffers_(shares_buffers) {}

  void bind(TensorIndex source, TensorIndex copy) { copies_[source] = copy; }
  TensorIndex copy(TensorIndex source);
  Operator copy(Operator op);

  /// Appends an op that has the destination's tensors already. A composite gives the ops of its
  /// decomposition instead. Refuses any other call of a subgraph, as ErrorKind::Unsupported.
  void append_inlined(const Operator& op) { append_inlined(op, 0); }

 private:
  void append_inlined(const Operator& op, int depth);

  const Model& from_;
  SubgraphIndex source_;
  Model& to_;
  SubgraphIndex destination_;
  bool shares_buffers_;
  std::map<TensorIndex, TensorIndex> copies_;
};

}  // namespace bitpress
