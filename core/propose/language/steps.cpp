#include "core/propose/language/steps.h"

#include "core/rules/recipe/parse.h"

namespace bitpress {
namespace {

/// LiteRT-LM's GPU back end reads only integer tables, so they stay int8 under float16 too.
Recipe float16_recipe(const Target& target) {
  Recipe recipe = built_in_recipe("float16");
  if (target.is_litert_lm) {
    Rule& tables = recipe.rules.emplace_back(built_in_recipe("dynamic_wi8_afp32").rules.front());
    tables.operation = name_of(OpCode::EmbeddingLookup);
  }
  return recipe;
}

}  // namespace

std::vector<Step> decoder_steps(const LanguageRequest& request, const SearchOptions& options) {
  const auto named = [](std::string_view name) { return [name] { return built_in_recipe(name); }; };
  SearchOptions tuned = options;
  tuned.best = true;
  if (options.max_bytes) {
    return {{.name = "mixed",
             .description = "int4 and int8 by layer, tuned on the text",
             .recipe = named(kFourBitRecipe),
             .requirement = Requirement::Pass,
             .search = tuned,
             .is_asked_for = true}};
  }
  std::vector<Step> steps;
  if (!options.is_wanted())
    steps.push_back({"dynamic", "dynamic int8", named("dynamic_wi8_afp32")});
  // Rotation and scaling take the outliers out of the activations that dynamic layers round.
  if (options.is_wanted() || request.windows.size() > 1) {
    steps.push_back({.name = "dynamic-tuned",
                     .description = "dynamic int8, tuned on the text",
                     .recipe = named("dynamic_wi8_afp32"),
                     .search = tuned,
                     .is_asked_for = options.is_wanted()});
  }
  if (!request.target.may_run_on_gpu()) {
    steps.push_back(
        {"weight-only", "int8 weights with float arithmetic", named("weight_only_wi8_afp32")});
  }
  steps.push_back({kSafestStep, "float16 weights",
                   [target = request.target] { return float16_recipe(target); },
                   Requirement::Pass});
  return steps;
}

}  // namespace bitpress
