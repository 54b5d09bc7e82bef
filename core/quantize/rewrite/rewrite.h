#pragma once

#include "core/format/model/model.h"
#include "core/quantize/plan/plan.h"

namespace bitpress {

struct Rewritten {
  /// Not compacted: the float model's tensors keep their indices, and new ones follow. They keep
  /// their names too, except that an output's name goes with the output when a conversion follows.
  Model model;

  /// Where each of the float model's ops stands now; kNoOp for one that was dropped.
  IndexedVector<SubgraphIndex, IndexedVector<OpIndex, OpIndex>> op_positions;

  int conversions = 0;  ///< QUANTIZE and DEQUANTIZE ops added on activations.
};

/// Applies a plan made for `model`, and brings the op versions up to date. Reads no weights but
/// those that it unpacks.
Rewritten rewrite(const Model& model, const Plan& plan);

}  // namespace bitpress
