#include "core/rules/recipe/resolve.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/rules/ops/op_rows.h"
#include "core/rules/recipe/names.h"
#include "core/rules/recipe/parse.h"
#include "core/rules/recipe/regex/matcher.h"
#include "core/rules/recipe/regex/prefilter.h"
#include "core/rules/recipe/support.h"

namespace bitpress {
namespace {

/// An op of the model, or a virtual one, which has no `code`.
struct Subject {
  ResolvedSetting* resolved = nullptr;
  std::optional<OpCode> code;
  std::string operation;
  bool has_weights = false;  ///< A product of two activations has none.
};

/// Rules with the same regex form a group, which takes the place of the first of them. Within it,
/// `*` replaces all before it, and a repeated operation replaces its earlier rule.
std::vector<std::vector<int>> group_rules(const Recipe& recipe, std::vector<RuleUse>& uses) {
  std::vector<std::vector<int>> groups;
  std::unordered_map<std::string_view, size_t> places;
  for (int index = 0; index < static_cast<int>(recipe.rules.size()); ++index) {
    const Rule& rule = recipe.rules[index];
    const size_t place = places.try_emplace(rule.regex, groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back();
    std::erase_if(groups[place], [&](int earlier) {
      const bool replaced =
          rule.operation == kAnyOperation || rule.operation == recipe.rules[earlier].operation;
      if (replaced) uses[earlier].replaced_by = index;
      return replaced;
    });
    groups[place].push_back(index);
  }
  return groups;
}

class Resolver {
 public:
  Resolver(const Recipe& recipe, const Model& model) : recipe_(recipe) {
    result_.rules.resize(recipe.rules.size());
    refusals_.resize(recipe.rules.size());
    result_.subgraphs.resize(model.subgraphs.size());
    for (const SubgraphIndex index : model.subgraphs.indices()) {
      list_subjects(model, model.subgraphs[index], result_.subgraphs[index]);
    }
  }

  ResolvedRecipe run() && {
    const auto groups = group_rules(recipe_, result_.rules);
    std::vector<regex::Program> programs;
    for (const auto& group : groups) programs.push_back(regex::compile(rule(group[0]).regex));
    const regex::Prefilter prefilter(programs, scopes_);
    for (size_t i = 0; i < subjects_.size(); ++i) {
      matcher_.set_text(scopes_[i]);
      for (const uint32_t group : prefilter.candidates(scopes_[i])) {
        try_group(groups[group], programs[group], subjects_[i], scopes_[i]);
      }
      ResolvedSetting& resolved = *subjects_[i].resolved;
      if (resolved.rule == kNoRule) continue;
      resolved.setting = rule(resolved.rule).setting;
      ++result_.rules[resolved.rule].applied;
    }
    for (int index = 0; index < static_cast<int>(recipe_.rules.size()); ++index) warn_about(index);
    return std::move(result_);
  }

 private:
  /// The reasons that a rule was passed over: for any op, and for those that have weights.
  struct Refusals {
    std::map<std::optional<OpCode>, std::optional<std::string>> by_code;
    std::string first;
    std::string first_with_weights;
    int with_weights = 0;
  };

  const Rule& rule(int index) const { return recipe_.rules[index]; }

  void list_subjects(const Model& model, const Subgraph& subgraph, SubgraphSettings& settings) {
    settings.operators.resize(subgraph.operators.size());
    for (const OpIndex index : subgraph.operators.indices()) {
      const Operator& op = subgraph.operators[index];
      const OpRow* row = op_row(op.code);
      const TensorIndex weights =
          row && row->has_weights() ? op.input(row->weights.input) : kNoTensor;
      subjects_.push_back({&settings.operators[index], op.code, operation_name(op.code),
                           weights != kNoTensor && model.is_constant(subgraph.tensors[weights])});
      scopes_.push_back(scope_of(subgraph, op));
    }
    subjects_.push_back({&settings.input, std::nullopt, std::string(kInputOperation)});
    scopes_.push_back(scope_of(subgraph, subgraph.inputs));
    subjects_.push_back({&settings.output, std::nullopt, std::string(kOutputOperation)});
    scopes_.push_back(scope_of(subgraph, subgraph.outputs));
  }

  void try_group(const std::vector<int>& group, const regex::Program& program,
                 const Subject& subject, std::string_view scope) {
    std::optional<bool> found;
    for (const int index : group) {
      const std::string& operation = rule(index).operation;
      if (operation != kAnyOperation && operation != subject.operation) continue;
      if (!found) found = matcher_.search(program);
      if (!found) {
        throw RuleError(index, "regex",
                        concat("matching takes too many steps, and was stopped at the scope ",
                               in_quotes(scope.substr(0, 80)), ". Simplify the pattern"));
      }
      if (*found) offer(index, subject);
    }
  }

  void offer(int index, const Subject& subject) {
    Refusals& refusals = refusals_[index];
    const auto [entry, is_new] = refusals.by_code.try_emplace(subject.code);
    if (is_new) entry->second = why_passed_over(subject.code, rule(index).setting);
    const std::optional<std::string>& reason = entry->second;

    ++result_.rules[index].matched;
    subject.resolved->matching_rules.push_back(index);
    subject.resolved->passed_over = reason.value_or("");
    subject.resolved->passed_over_mode = reason ? rule(index).setting.mode() : Mode::Float;
    if (!reason) {
      subject.resolved->rule = index;
      return;
    }
    if (result_.rules[index].passed_over++ == 0) refusals.first = *reason;
    if (subject.has_weights && refusals.with_weights++ == 0) {
      refusals.first_with_weights = *reason;
    }
  }

  /// Passing over ops without weights is what weight recipes are expected to do, so it is not told.
  void warn_about(int index) {
    const RuleUse& use = result_.rules[index];
    const Refusals& refusals = refusals_[index];
    const auto warn = [&](const char* code, const std::string& text) {
      result_.warnings.push_back(
          {code, concat("Rule ", index + 1, " (regex ", in_quotes(rule(index).regex),
                        ", operation ", rule(index).operation, ") ", text, ".")});
    };
    if (use.replaced_by != kNoRule) {
      warn("rule-replaced", concat("has no effect: rule ", use.replaced_by + 1,
                                   " has the same regex and replaces it"));
    } else if (use.matched == 0) {
      const std::string& regex = rule(index).regex;
      const bool misses_semicolon = regex.ends_with('$') && !regex.ends_with(";$");
      warn("rule-matches-nothing",
           concat("matches no op", misses_semicolon ? ". A scope ends in ';', so write ';$'" : ""));
    } else if (refusals.with_weights > 0) {
      warn("rule-passed-over", concat("is passed over for ", refusals.with_weights,
                                      refusals.with_weights == 1 ? " op" : " ops",
                                      " with weights: ", refusals.first_with_weights));
    } else if (use.passed_over == use.matched) {
      warn("rule-passed-over", concat("is passed over for every op it matches: ", refusals.first));
    }
  }

  const Recipe& recipe_;
  ResolvedRecipe result_;
  std::vector<Subject> subjects_;
  std::vector<std::string> scopes_;
  std::vector<Refusals> refusals_;
  regex::Matcher matcher_;
};

}  // namespace

ResolvedRecipe resolve_recipe(const Recipe& recipe, const Model& model) {
  return Resolver(recipe, model).run();
}

bool needs_ranges(const Recipe& recipe) {
  return std::ranges::any_of(recipe.rules,
                             [](const Rule& rule) { return rule.setting.mode() == Mode::Static; });
}

bool any_algorithm(const Recipe& recipe, bool AlgorithmRow::* trait) {
  return std::ranges::any_of(
      recipe.rules, [&](const Rule& rule) { return algorithm_row(rule.setting.algorithm).*trait; });
}

bool needs_calibration(const Recipe& recipe) {
  return fails_without_statistics(recipe) ||
         any_algorithm(recipe, &AlgorithmRow::reads_mean_squares);
}

bool fails_without_statistics(const Recipe& recipe) {
  return needs_ranges(recipe) || any_algorithm(recipe, &AlgorithmRow::is_fitted);
}

std::string scope_of(const Subgraph& subgraph, const std::vector<TensorIndex>& tensors) {
  std::string scope;
  size_t characters = 0;
  const auto append = [&](char byte) {
    const bool continues = (byte & 0xC0) == 0x80 && !scope.empty() && (scope.back() & 0x80) != 0;
    if (!continues && ++characters > regex::kLongestText) return false;
    scope += byte;
    return scope.size() < 4 * regex::kLongestText;
  };
  for (const TensorIndex index : tensors) {
    if (index == kNoTensor || subgraph.tensors[index].name.empty()) continue;
    if (!std::ranges::all_of(subgraph.tensors[index].name, append) || !append(';')) break;
  }
  return scope;
}

std::string scope_of(const Subgraph& subgraph, const Operator& op) {
  std::string scope = scope_of(subgraph, op.outputs);
  if (scope.empty()) scope = scope_of(subgraph, op.inputs);
  return scope;
}

std::string regex_for_scope(std::string_view scope) {
  std::string regex = "^";
  for (const char byte : scope) {
    if (std::string_view("\\.^$*+?{}[]|()").contains(byte)) regex += '\\';
    regex += byte;
  }
  return regex + "$";
}

}  // namespace bitpress
