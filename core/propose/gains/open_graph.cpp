#include "core/propose/gains/open_graph.h"

namespace bitpress {

bool Opening::is_int8(OpIndex op) const {
  const OpSetting& setting = settings.operators[op].setting;
  return setting.mode() == Mode::Static && setting.activations->bits == 8;
}

Range Opening::range_of(TensorIndex tensor) const {
  const TensorStatistics* seen = statistics.find(graph.tensor(tensor).name);
  return seen ? seen->range : Range();
}

void OpenedGraph::complete(Profile& profile) const {
  for (const auto& [tensor, floor] : floors) profile.shut_below(tensor, floor);
  profile.masked_logits = masked_logits;
}

OpenedGraph open_graph(const Model& model, const ResolvedRecipe& settings, const Profile& profile,
                       const Statistics& statistics, Rewrites allowed) {
  OpenedGraph opened{model};
  NameSet names(model);
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    GraphEditor graph(opened.model, index, names);
    Opening opening{graph, settings.subgraphs[index], profile, statistics, opened};
    if (allowed.masks) opened.done.masks |= bound_masks(opening);
    if (allowed.norms) opened.done.norms |= open_norms(opening);
    if (allowed.gates) opened.done.gates |= open_gates(opening);
    for (const TensorIndex tensor : graph.commit()) opened.added.insert({index, tensor});
  }
  return opened;
}

}  // namespace bitpress
