#include <algorithm>

#include "core/rules/recipe/names.h"
#include "core/rules/recipe/parse.h"

namespace bitpress {
namespace {

struct BuiltIn {
  std::string_view name;
  std::string_view text;
};

constexpr BuiltIn kBuiltIns[] = {
#include "built_in_recipes.inc"
};

}  // namespace

std::vector<std::string_view> built_in_recipe_names() {
  std::vector<std::string_view> names;
  for (const BuiltIn& recipe : kBuiltIns) names.push_back(recipe.name);
  return names;
}

std::string_view built_in_recipe_text(std::string_view name) {
  std::string_view stem = name;
  for (const std::string_view suffix : {".json", "_recipe"}) {
    if (stem.ends_with(suffix)) stem.remove_suffix(suffix.size());
  }
  const auto* found = std::ranges::find(kBuiltIns, stem, &BuiltIn::name);
  if (found != std::end(kBuiltIns)) return found->text;
  if (stem == kAutoRecipe) {
    fail(ErrorKind::BadRecipe,
         "The recipe auto has no rules of its own: quantize chooses them for a whole file, and "
         "gives them in its report");
  }
  const auto meant = likely_meant(stem, built_in_recipe_names());
  fail(ErrorKind::BadRecipe, "There is no built-in recipe or recipe file ", in_quotes(name),
       meant ? concat(". Did you mean ", *meant, "?")
             : ". The usual ones are auto, static_wi8_ai8, dynamic_wi8_afp32 and "
               "weight_only_wi8_afp32");
}

Recipe built_in_recipe(std::string_view name) { return parse_recipe(built_in_recipe_text(name)); }

}  // namespace bitpress
