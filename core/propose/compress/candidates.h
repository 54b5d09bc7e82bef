#pragma once

// Which constants TFLite Micro can take as look-up tables.

#include <optional>
#include <string>
#include <vector>

#include "core/format/lut/stored.h"
#include "core/format/model/graph.h"

namespace bitpress {

struct Constant {
  TensorRef tensor;
  std::vector<Use> uses;

  /// Every use is as an op's weights, which bear small changes. Biases and the like do not.
  bool is_weight = false;

  /// Why the runtime could not run it compressed, as a clause.
  std::optional<std::string> obstacle;
};

/// Every constant that an op reads.
std::vector<Constant> find_candidates(const Model& model, LutForm form);

}  // namespace bitpress
