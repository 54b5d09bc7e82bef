#pragma once

#include <optional>
#include <span>

#include "core/propose/gains/profile.h"
#include "core/propose/search/search.h"

namespace bitpress {

/// A float model that computes the original's function, with what tuning must know of it.
struct FloatGraph {
  Model model;
  Profile profile;
  Recipe recipe;
  ResolvedRecipe settings;
  Methods methods;
};

/// After the allowed methods that change ops. Nothing when none applies.
std::optional<FloatGraph> rewritten(const FloatGraph& plain, Methods allowed,
                                    const Statistics& statistics, std::span<const Sample> samples,
                                    const ProgressRange& progress);

}  // namespace bitpress
