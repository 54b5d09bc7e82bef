#pragma once

// Which rule applies to which op, by AI Edge Quantizer's precedence.

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/format/model/model.h"
#include "core/rules/recipe/recipe.h"

namespace bitpress {

inline constexpr int kNoRule = -1;

struct ResolvedSetting {
  OpSetting setting;                ///< Float when no rule applies.
  int rule = kNoRule;               ///< An index into Recipe::rules.
  std::vector<int> matching_rules;  ///< By regex and operation, from the weakest claim up.

  /// Why the last matching rule was passed over, where a `*` rule asks what the op cannot do.
  std::string passed_over;
  Mode passed_over_mode = Mode::Float;  ///< What that rule asked for.
};

struct SubgraphSettings {
  IndexedVector<OpIndex, ResolvedSetting> operators;
  ResolvedSetting input;   ///< The virtual op INPUT, for all inputs of the subgraph.
  ResolvedSetting output;  ///< The virtual op OUTPUT.
};

/// Counts of ops, the virtual INPUT and OUTPUT included.
struct RuleUse {
  int matched = 0;            ///< By regex and operation.
  int passed_over = 0;        ///< Of those, the ones that cannot take the rule's setting.
  int applied = 0;            ///< Where the rule has the last word.
  int replaced_by = kNoRule;  ///< A later rule with the same regex, which voids this one.
};

struct ResolvedRecipe {
  IndexedVector<SubgraphIndex, SubgraphSettings> subgraphs;
  std::vector<RuleUse> rules;
  std::vector<Warning> warnings;

  ResolvedSetting& operator[](OpRef ref) { return subgraphs[ref.subgraph].operators[ref.op]; }
  const ResolvedSetting& operator[](OpRef ref) const {
    return subgraphs[ref.subgraph].operators[ref.op];
  }
};

/// Leaves `min_weight_elements`, and whatever else depends on an op's operands, to the planner.
ResolvedRecipe resolve_recipe(const Recipe& recipe, const Model& model);

/// Whether any rule is static, GPTQ or OSCAR.
bool needs_calibration(const Recipe& recipe);

/// The same without OSCAR, which still clips when it has no statistics.
bool fails_without_statistics(const Recipe& recipe);

/// Whether some rule quantizes activations.
bool needs_ranges(const Recipe& recipe);

/// Whether some rule's algorithm has this trait.
bool any_algorithm(const Recipe& recipe, bool AlgorithmRow::* trait);

/// What a rule's regex is searched in: each output's name, followed by ";".
std::string scope_of(const Subgraph& subgraph, const Operator& op);

/// The scope of INPUT or OUTPUT, from the subgraph's inputs or outputs.
std::string scope_of(const Subgraph& subgraph, const std::vector<TensorIndex>& tensors);

/// A regex that matches this scope and no other.
std::string regex_for_scope(std::string_view scope);

}  // namespace bitpress
