#include <algorithm>
#include <utility>

#include "core/base/json.h"
#include "core/graph/normalize/normalize.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/recipe/names.h"
#include "core/rules/recipe/parse.h"
#include "core/rules/recipe/resolve.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

Json recipe_option(const Call& call) { return call.options().value("recipe", Json()); }

void list_built_in(Call& call) {
  std::string text;
  for (const std::string_view name : built_in_recipe_names()) {
    text += concat(text.empty() ? "{\"" : ",\"", name, "\":", built_in_recipe_text(name));
  }
  call.reply_json_text(text + "}");
}

void check_recipe(Call& call) {
  const auto model_type = call.text("modelType");
  const Json json = recipe_option(call);
  call.reply(model_type ? section_recipe(json, *model_type).value_or(Recipe{})
                        : recipe_from_json(json));
}

Json problem_json(const RuleError& error) {
  return {{"rule", error.rule}, {"field", error.field}, {"message", error.what()}};
}

/// Takes a faulty rule's place, so that the others keep their numbers.
Rule rule_that_never_matches(int index) {
  return {concat("(?!)", index), std::string(kInputOperation)};
}

/// The recipe without its faulty rules, which go to `problems`.
Recipe sound_rules(Json json, Json& problems) {
  if (!json.is_array()) return recipe_from_json(json);
  for (int index = 0; index < static_cast<int>(json.size()); ++index) {
    try {
      rule_from_json(json[index], index);
    } catch (const RuleError& error) {
      problems.push_back(problem_json(error));
      json[index] = rule_that_never_matches(index);
    }
  }
  return recipe_from_json(json);
}

Json matched_op(SubgraphIndex subgraph, std::string_view operation, const std::string& scope,
                const ResolvedSetting& resolved) {
  Json json = {{"subgraph", subgraph},
               {"operation", operation},
               {"scope", scope},
               {"regex", regex_for_scope(scope)},
               {"matchingRules", resolved.matching_rules},
               {"setting", setting_text(resolved.setting)}};
  if (resolved.rule != kNoRule) json["rule"] = resolved.rule;
  if (!resolved.passed_over.empty()) json["passedOver"] = resolved.passed_over;
  return json;
}

Json matched_ops(const Model& model, const ResolvedRecipe& resolved) {
  Json ops = Json::array();
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    const SubgraphSettings& settings = resolved.subgraphs[index];
    ops.push_back(
        matched_op(index, kInputOperation, scope_of(subgraph, subgraph.inputs), settings.input));
    for (const OpIndex position : subgraph.operators.indices()) {
      const Operator& op = subgraph.operators[position];
      ops.push_back(matched_op(index, operation_name(op.code), scope_of(subgraph, op),
                               settings.operators[position]));
      ops.back()["op"] = position;
    }
    ops.push_back(
        matched_op(index, kOutputOperation, scope_of(subgraph, subgraph.outputs), settings.output));
  }
  return ops;
}

bool needs_more_than_ranges(const Recipe& recipe, const ResolvedRecipe& resolved) {
  const auto reads_histograms = [](const ResolvedSetting& own) {
    const auto& activations = own.setting.activations;
    return activations && activations->range_method != RangeMethod::MinMax;
  };
  for (const SubgraphSettings& settings : resolved.subgraphs) {
    if (reads_histograms(settings.input) || reads_histograms(settings.output) ||
        std::ranges::any_of(settings.operators, reads_histograms)) {
      return true;
    }
  }
  return any_algorithm(recipe, &AlgorithmRow::is_fitted) ||
         any_algorithm(recipe, &AlgorithmRow::reads_mean_squares);
}

void match_rules(Call& call) {
  const Model model = normalize(*call.main_model()).model;
  Json problems = Json::array();
  const Recipe recipe = sound_rules(recipe_option(call), problems);
  ResolvedRecipe resolved = resolve_recipe(recipe, model);
  for (const Json& problem : problems) {
    const std::string about = concat("Rule ", problem["rule"].get<int>() + 1, " ");
    std::erase_if(resolved.warnings,
                  [&](const Warning& warning) { return warning.message.starts_with(about); });
  }
  Json rules = Json::array();
  for (const RuleUse& use : resolved.rules) {
    rules.push_back(
        {{"matched", use.matched}, {"passedOver", use.passed_over}, {"applied", use.applied}});
    if (use.replaced_by != kNoRule) rules.back()["replacedBy"] = use.replaced_by;
  }
  call.reply({{"rules", std::move(rules)},
              {"ops", matched_ops(model, resolved)},
              {"problems", std::move(problems)},
              {"warnings", resolved.warnings},
              {"needsCalibration", needs_calibration(recipe)},
              {"needsMoreThanRanges", needs_more_than_ranges(recipe, resolved)},
              {"fitsWeights", any_algorithm(recipe, &AlgorithmRow::is_fitted)}});
}

void list_by_constraint(Call& call) {
  Json classes;
  for (const OpRow& row : op_rows()) {
    classes[name_of(row.constraint)].push_back(operation_name(row.code));
  }
  call.reply(classes);
}

}  // namespace

EMSCRIPTEN_BINDINGS(recipes) {
  export_call<list_built_in>("builtInRecipes");
  export_call<check_recipe>("parseRecipe");
  export_call<match_rules>("matchRules");
  export_call<list_by_constraint>("opsByConstraint");
}

}  // namespace bitpress::bindings
