#pragma once

// One sample's boxes from both models, read as the verdict reads them, for people to look at.

#include <vector>

#include "core/validate/runner.h"
#include "core/validate/tasks/boxes.h"

namespace bitpress {

struct BoxComparison {
  size_t position = 0;  ///< Among the subgraph's outputs.
  /// The corners are in pixels of the input. Otherwise they are shares of its width and height.
  bool is_in_pixels = false;
  /// The corners of these are left, top, right and bottom, whatever the model's order.
  std::vector<CountedBox> reference;
  std::vector<CountedBox> candidate;
};

/// Takes all the outputs of `subgraph` from each model, and gives an entry for each that holds
/// boxes. Refuses a wrong number of outputs as ErrorKind::BadData.
std::vector<BoxComparison> compare_boxes(const Model& reference, SubgraphIndex subgraph,
                                         std::vector<OutputValues> expected,
                                         std::vector<OutputValues> found);

}  // namespace bitpress
