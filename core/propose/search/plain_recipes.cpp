#include "core/propose/search/plain_recipes.h"

#include "core/propose/search/op_settings.h"
#include "core/rules/recipe/parse.h"

namespace bitpress {

std::vector<Recipe> plain_recipes(const SearchRequest& request) {
  std::vector<std::string_view> names;
  if (!request.statistics.tensors.empty() && request.trusts_ranges)
    names = {"static_wi8_ai8", "static_wi4_ai8"};
  if (!requires_integers(request.target)) {
    names.insert(names.end(),
                 {"weight_only_wi8_afp32", "dynamic_wi8_afp32", "dynamic_wi4b32_afp32",
                  "dynamic_wi4b64_afp32", "dynamic_wi4_afp32", "weight_only_wi4_afp32"});
  }
  const ResolvedRecipe own = resolve_recipe(request.recipe, request.model);
  std::vector<Recipe> recipes;
  for (const std::string_view name : names) {
    const Recipe recipe = built_in_recipe(name);
    const ResolvedRecipe base = resolve_recipe(recipe, request.model);
    ResolvedRecipe wanted = base;
    for (const SubgraphIndex index : request.model.subgraphs.indices()) {
      wanted.subgraphs[index].input = own.subgraphs[index].input;
      wanted.subgraphs[index].output = own.subgraphs[index].output;
    }
    recipes.push_back(recipe_with_exceptions(request.model, recipe, base, wanted));
  }
  return recipes;
}

}  // namespace bitpress
