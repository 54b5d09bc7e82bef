#pragma once

// Rewrites a float graph so that channel gains pass its gates and norms, and int8 holds its masks.
// Only stock ops are added. docs/accuracy.md shows each form.

#include <map>
#include <set>

#include "core/graph/edit/graph_editor.h"
#include "core/propose/gains/profile.h"
#include "core/rules/recipe/resolve.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

struct Rewrites {
  bool gates = false;
  bool norms = false;
  bool masks = false;
};

struct OpenedGraph {
  Model model;
  Rewrites done;
  std::set<TensorRef> added;  ///< The outputs of the new ops, which are meant for int8.
  /// For a gate's input: the value below which the gate is shut.
  std::map<TensorRef, float> floors;
  std::map<TensorRef, TensorIndex> masked_logits;  ///< As in Profile.

  /// Adds to the new model's profile what only the rewrites know.
  void complete(Profile& profile) const;
};

/// Touches only ops that `settings` makes int8. The profile and the statistics are the model's.
OpenedGraph open_graph(const Model& model, const ResolvedRecipe& settings, const Profile& profile,
                       const Statistics& statistics, Rewrites allowed);

/// What each rewrite of one subgraph works with.
struct Opening {
  GraphEditor& graph;
  const SubgraphSettings& settings;
  const Profile& profile;
  const Statistics& statistics;
  OpenedGraph& result;

  bool is_int8(OpIndex op) const;
  /// Empty if calibration never saw the tensor.
  Range range_of(TensorIndex tensor) const;
};

/// Each tells whether it changed anything.
bool open_gates(Opening& opening);
bool open_norms(Opening& opening);
bool bound_masks(Opening& opening);

}  // namespace bitpress
