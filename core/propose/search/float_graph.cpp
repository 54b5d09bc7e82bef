#include "core/propose/search/float_graph.h"

#include "core/propose/gains/open_graph.h"
#include "core/propose/gains/plain_forms.h"
#include "core/propose/search/op_settings.h"
#include "core/quantize/weights/transforms.h"
#include "core/rules/recipe/parse.h"

namespace bitpress {
namespace {

/// Adds rules to the recipe until it gives the graph's ops these settings.
void impose(FloatGraph& graph, const ResolvedRecipe& wanted) {
  graph.recipe = recipe_with_exceptions(graph.model, graph.recipe,
                                        resolve_recipe(graph.recipe, graph.model), wanted);
  graph.settings = resolve_recipe(graph.recipe, graph.model);
}

/// The new ops compute in int8, and the old ones as they did.
ResolvedRecipe settings_after(const OpenedGraph& opened, const Recipe& recipe) {
  ResolvedRecipe settings = resolve_recipe(recipe, opened.model);
  const OpSetting int8 = built_in_recipe("static_wi8_ai8").rules.front().setting;
  for (const SubgraphIndex index : opened.model.subgraphs.indices()) {
    const Subgraph& subgraph = opened.model.subgraphs[index];
    for (const OpIndex op : subgraph.operators.indices()) {
      const auto& outputs = subgraph.operators[op].outputs;
      OpSetting& setting = settings[OpRef{index, op}].setting;
      if (!outputs.empty() && opened.added.contains({index, outputs[0]})) setting = int8;
    }
  }
  return settings;
}

}  // namespace

std::optional<FloatGraph> rewritten(const FloatGraph& plain, Methods allowed,
                                    const Statistics& statistics, std::span<const Sample> samples,
                                    const ProgressRange& progress) {
  if (has_weight_transforms(plain.settings)) return std::nullopt;
  FloatGraph graph = plain;
  if (allowed.has(Method::Products) && lower_products(graph.model, plain.settings)) {
    impose(graph, plain.settings);
    graph.methods = graph.methods.with(Method::Products);
  }
  const bool is_inlined = allowed.has(Method::Norms) && inline_norms(graph.model, graph.settings);
  if (is_inlined) {
    graph.settings = resolve_recipe(graph.recipe, graph.model);
    graph.profile = profile_model(graph.model, samples, progress.part(0, 0.5));
  }
  const OpenedGraph opened = open_graph(graph.model, graph.settings, graph.profile, statistics,
                                        {.gates = allowed.has(Method::Gates),
                                         .norms = allowed.has(Method::Norms),
                                         .masks = allowed.has(Method::Masks)});
  const auto [gates, norms, masks] = opened.done;
  graph.methods = graph.methods.with(Method::Gates, gates)
                      .with(Method::Norms, norms || is_inlined)
                      .with(Method::Masks, masks);
  if (graph.methods == Methods()) return std::nullopt;
  if (!gates && !norms && !masks) return graph;
  graph.model = opened.model;
  impose(graph, settings_after(opened, graph.recipe));
  graph.profile = profile_model(graph.model, samples, progress.part(is_inlined ? 0.5 : 0, 1));
  opened.complete(graph.profile);
  return graph;
}

}  // namespace bitpress
