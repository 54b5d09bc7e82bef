#pragma once

#include <vector>

#include "core/propose/gains/profile.h"

namespace bitpress {

/// For each tensor that the profile has, how much noise of unit power on each of its channels would
/// weigh in the subgraph's outputs. It is a rough estimate that treats all errors as independent,
/// good for comparing the channels of one tensor.
IndexedVector<TensorIndex, std::vector<double>> channel_importance(const Model& model,
                                                                   SubgraphIndex subgraph,
                                                                   const Profile& profile);

}  // namespace bitpress
