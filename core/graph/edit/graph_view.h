#pragma once

#include "core/format/model/graph.h"

namespace bitpress {

/// Who writes and who reads each tensor, as the subgraph was when the view was made. Methods that
/// look for a pattern of ops go through this, whether or not they then edit the graph.
class GraphView {
 public:
  explicit GraphView(const Subgraph& subgraph) : connections_(subgraph) {}

  /// False for a tensor that was added since.
  bool knows(TensorIndex tensor) const {
    return tensor != kNoTensor && connections_.producer.contains(tensor);
  }
  OpIndex writer(TensorIndex tensor) const { return connections_.producer[tensor]; }
  const std::vector<Use>& readers(TensorIndex tensor) const {
    return connections_.consumers[tensor];
  }

 private:
  Connections connections_;
};

}  // namespace bitpress
