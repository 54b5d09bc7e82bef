#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// Refuses a model unless all of this holds, so that later stages can rely on it:
///  - There is a subgraph, buffer 0 is empty, and counts and shapes are within the limits.
///  - Every index is in range. Only an operator's inputs and a block's zero points may be
///  kNoTensor.
///  - Subgraphs call each other without a cycle, and no deeper than limits::kNestingDepth.
///  - A constant's buffer holds at least its shape's elements, or those its sparsity lists.
///    A model with COMPRESSION_METADATA is exempt. No operator writes to a constant.
///  - There are as many zero points as scales: one, or one for each index along a valid axis.
///  - Block scales are constants that cover their tensor.
/// It knows nothing of each op: operand counts, types and shapes are for the op's user to check.
void check_model(const Model& model);

/// Refuses more tensors or operators, over all subgraphs, than the limits allow.
void check_counts(uint64_t tensors, uint64_t operators);

}  // namespace bitpress
