#pragma once

// How Vela turns a graph into passes of the NPU. The estimates of cycles and of memory share it.

#include "core/format/model/graph.h"
#include "core/rules/target/target.h"

namespace bitpress {

enum class NpuRole : uint8_t {
  Cpu,
  Pass,   ///< The NPU reads its inputs from memory, and writes its output there.
  Fused,  ///< The pass that writes its input applies it on the way out.
  View,   ///< Its readers address its input in its place, so it moves no data.
  Join,   ///< A concatenation, whose inputs are written straight into its output where possible.
};

class EthosSchedule {
 public:
  /// The model must outlive it.
  EthosSchedule(const Model& model, SubgraphIndex subgraph, Runtime runtime);

  NpuRole role(OpIndex op) const { return roles_[op]; }
  const Connections& connections() const { return connections_; }

  /// Whether a pass writes the tensor, and a single op reads it. It then needs no place of its own
  /// if that op is fused or joins it.
  bool is_handed_over(TensorIndex tensor) const;

 private:
  NpuRole role_on_npu(const Operator& op) const;
  bool is_window_padding(const Operator& pad) const;

  const Subgraph& subgraph_;
  Connections connections_;
  IndexedVector<OpIndex, NpuRole> roles_;
};

}  // namespace bitpress
