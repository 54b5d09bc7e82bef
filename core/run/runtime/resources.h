#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// What the ops of all subgraphs share.
struct Resources {
  struct Variable {
    bool is_assigned = false;
    TensorType type = TensorType::Float32;
    Shape shape;
    std::vector<uint8_t> bytes;
  };

  /// A resource tensor holds an index into `variables`.
  std::vector<Variable> variables;
  std::map<std::pair<std::string, std::string>, int32_t> variable_by_container_and_name;

  /// The subgraphs that CALL_ONCE has run.
  std::set<SubgraphIndex> initializers_run;

  /// How many blocks of random bits each random op has drawn.
  std::map<OpRef, uint64_t> random_blocks_drawn;

  /// Loop iterations and other calls of subgraphs, in the current inference.
  int64_t calls = 0;
};

}  // namespace bitpress
