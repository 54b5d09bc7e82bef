#pragma once

#include <vector>

#include "core/format/model/edit.h"

namespace bitpress {

/// Ops to run in order, of which the one at `main` stands for the op that they replace.
struct Replacement {
  std::vector<Operator> ops;
  size_t main = 0;
};

/// The op itself, or where TFLite Micro would refuse its operands, ops that compute the same.
/// An op that an NPU takes is spared the changes that only a CPU kernel needs.
Replacement fit_to_micro(Model& model, SubgraphIndex subgraph, NameSet& names, Operator op,
                         bool on_npu);

}  // namespace bitpress
