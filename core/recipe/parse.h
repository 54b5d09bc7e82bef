#pragma once

// Recipes to and from AI Edge Quantizer's JSON form. Faults are ErrorKind::BadRecipe and name the
// rule, counted from 1, and the field.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/recipe/recipe.h"

namespace bitpress {

/// `json` is an array of rules or the name of a built-in recipe.
Recipe recipe_from_json(const Json& json);

/// `text` is JSON as above, or a bare name.
Recipe parse_recipe(std::string_view text);

/// A .litertlm recipe is an object from `model_type`, or "default", to a recipe or its name; a
/// plain recipe serves every section. Null when the section is to be left as it is.
std::optional<Recipe> section_recipe(const Json& json, std::string_view model_type);

/// In a form that AI Edge Quantizer loads too.
void to_json(Json& json, const Recipe& recipe);
void to_json(Json& json, const Rule& rule);

std::vector<std::string_view> built_in_recipe_names();

/// Refuses an unknown name, suggesting the nearest.
Recipe built_in_recipe(std::string_view name);

}  // namespace bitpress
