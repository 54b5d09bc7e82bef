#include "core/propose/search/op_settings.h"

#include <algorithm>
#include <map>

#include "core/format/model/graph.h"
#include "core/quantize/plan/pointwise.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/recipe/names.h"

namespace bitpress {
namespace {

/// Keeps each rule's regex short enough to read, and well within the limit.
constexpr size_t kRegexBytesARule = 2000;

void add_rule(std::vector<Rule>& rules, std::string operation, const OpSetting& setting,
              std::string_view scope) {
  const auto open = std::ranges::find_if(rules, [&](const Rule& rule) {
    return rule.operation == operation && rule.setting == setting &&
           rule.regex.size() < kRegexBytesARule;
  });
  if (open == rules.end()) {
    rules.push_back({regex_for_scope(scope), std::move(operation), setting});
  } else {
    open->regex += concat("|", regex_for_scope(scope));
  }
}

const OpSetting& commonest_setting(const ResolvedRecipe& settings, const std::vector<OpRef>& ops) {
  std::vector<std::pair<const OpSetting*, size_t>> counts;
  for (const OpRef op : ops) {
    const OpSetting& setting = settings[op].setting;
    const auto known =
        std::ranges::find_if(counts, [&](const auto& count) { return *count.first == setting; });
    ++(known == counts.end() ? counts.emplace_back(&setting, 0) : *known).second;
  }
  return *std::ranges::max(counts, {}, [](const auto& count) { return count.second; }).first;
}

}  // namespace

int64_t weight_count(const Model& model, OpRef ref) {
  const OpRow* row = op_row(model[ref].code);
  if (!row || !row->has_weights()) return 0;
  const TensorIndex weights = model[ref].input(row->weights.input);
  if (weights == kNoTensor) return 0;
  const Tensor& tensor = model[TensorRef{ref.subgraph, weights}];
  return model.is_constant(tensor) ? element_count(tensor.shape) : 0;
}

const Tensor& weights_of(const Model& model, OpRef ref) {
  return model[TensorRef{ref.subgraph, model[ref].input(op_row(model[ref].code)->weights.input)}];
}

bool has_dynamic_rows(const Model& model, OpRef ref, const Target& target) {
  const OpCode code = model[ref].code;
  return code == OpCode::FullyConnected || code == OpCode::BatchMatmul ||
         (can_be_per_pixel(target) && is_pointwise(model, ref));
}

OpSetting dynamic_setting(OpSetting base, OpCode code) {
  base.activations.reset();
  base.integer_compute = true;
  base.explicit_dequantize = false;
  if (code == OpCode::Conv2D) base.weights.algorithm_params[kPerPixel] = 1;
  return base;
}

OpSetting float16_setting() {
  return {.algorithm = Algorithm::FloatCasting,
          .weights = {.bits = 16, .is_float = true, .granularity = Granularity::Channel},
          .explicit_dequantize = true};
}

OpSetting weight_only_setting(OpSetting base, OpCode code) {
  base.activations.reset();
  base.integer_compute = code == OpCode::EmbeddingLookup;
  base.explicit_dequantize = !base.integer_compute;
  return base;
}

WeightBytes weight_bytes(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  const Shape& shape = weights_of(model, ref).shape;
  const auto rank = static_cast<int>(shape.size());
  const int axis = channel_axis(op, rank);
  const auto count = static_cast<double>(weight_count(model, ref));
  const double channels = axis >= 0 && axis < rank ? shape[axis] : 1;
  return {count + kChannelBytes * channels + kParameterBytes, 2 * count + kAddedOpBytes, 4 * count};
}

Recipe recipe_with_exceptions(const Model& model, Recipe recipe, const ResolvedRecipe& base,
                              const ResolvedRecipe& wanted) {
  std::map<OpCode, std::vector<OpRef>> by_code;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      by_code[model[OpRef{subgraph, op}].code].push_back({subgraph, op});
    }
  }
  std::vector<Rule> rules;
  std::vector<Rule> by_scope;
  for (const auto& [code, ops] : by_code) {
    const OpSetting& usual = commonest_setting(wanted, ops);
    const auto changed = std::ranges::count_if(
        ops, [&](OpRef op) { return wanted[op].setting == usual && base[op].setting != usual; });
    const bool has_own_rule = 2 * changed > std::ssize(ops);
    if (has_own_rule) rules.push_back({".*", operation_name(code), usual});
    for (const OpRef op : ops) {
      if (wanted[op].setting == (has_own_rule ? usual : base[op].setting)) continue;
      add_rule(by_scope, operation_name(code), wanted[op].setting,
               scope_of(model.subgraphs[op.subgraph], model[op]));
    }
  }
  for (const SubgraphIndex index : entry_subgraphs(model)) {
    const Subgraph& subgraph = model.subgraphs[index];
    const SubgraphSettings& now = wanted.subgraphs[index];
    if (now.input.setting != base.subgraphs[index].input.setting) {
      add_rule(by_scope, std::string(kInputOperation), now.input.setting,
               scope_of(subgraph, subgraph.inputs));
    }
    if (now.output.setting != base.subgraphs[index].output.setting) {
      add_rule(by_scope, std::string(kOutputOperation), now.output.setting,
               scope_of(subgraph, subgraph.outputs));
    }
  }
  rules.append_range(by_scope);
  for (Rule& rule : rules) {
    // A regex that the base has too would take that one's earlier place in the order.
    while (std::ranges::contains(recipe.rules, rule.regex, &Rule::regex)) {
      rule.regex = concat("(?:", rule.regex, ")");
    }
  }
  recipe.rules.append_range(rules);
  return recipe;
}

}  // namespace bitpress
