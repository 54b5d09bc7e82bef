#pragma once

// Recipes to and from AI Edge Quantizer's JSON form. Faults are ErrorKind::BadRecipe and name the
// rule, counted from 1, and the field.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/json_fwd.h"
#include "core/rules/recipe/recipe.h"

namespace bitpress {

/// A fault in one rule, which an editor can point at.
class RuleError final : public Error {
 public:
  RuleError(int rule_index, std::string field_path, std::string_view fault)
      : Error(ErrorKind::BadRecipe, concat("Rule ", rule_index + 1, field_path.empty() ? "" : ", ",
                                           field_path, ": ", fault)),
        rule(rule_index),
        field(std::move(field_path)) {}

  int rule;           ///< From 0.
  std::string field;  ///< "op_config.weight_tensor_config.num_bits"; empty for the whole rule.
};

/// The name under which the pipeline chooses the rules itself.
inline constexpr std::string_view kAutoRecipe = "auto";

/// One element of a recipe's array. Throws RuleError.
Rule rule_from_json(const Json& json, int index);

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

/// These two refuse an unknown name, suggesting the nearest. AI Edge Quantizer's file names, such
/// as "default_a8w8_recipe.json", are names too.
std::string_view built_in_recipe_text(std::string_view name);
Recipe built_in_recipe(std::string_view name);

}  // namespace bitpress
