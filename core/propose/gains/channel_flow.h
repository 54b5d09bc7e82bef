#pragma once

// Through which ops a positive factor on one channel passes unchanged: op(g * x) = g * op(x).

#include <optional>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// Input channel `c` becomes output channel `first + c`, and again every `period` channels from
/// there, as when a reshape flattens positions into the last axis.
struct ChannelFlow {
  TensorIndex input{};
  size_t first = 0;
  size_t period = 0;
};

/// The flows of an op with one output. Nothing for an op that lets no factor pass. An input that is
/// not listed must keep its values. A clamp such as ReLU6's counts as passing: see `clamp_of`.
std::optional<std::vector<ChannelFlow>> channel_flows(const Model& model, OpRef op);

/// The float32 matrix whose rows the op picks, or kNoTensor.
TensorIndex looked_up_table(const Model& model, SubgraphIndex subgraph, const Operator& op);

/// The constant, if any, whose last axis must take the same factors as the op's output: a table, or
/// a term of a sum.
TensorIndex scaled_constant(const Model& model, OpRef op);

/// The magnitude at which the op or its fused activation clamps; infinity where it does not.
float clamp_of(const Operator& op);

/// Whether the fused activation lets a factor pass, up to its clamp.
bool has_linear_pieces(const Operator& op);

}  // namespace bitpress
