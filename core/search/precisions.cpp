#include "core/search/precisions.h"

#include <algorithm>

#include "core/model/graph.h"
#include "core/ops/op_rows.h"
#include "core/recipe/names.h"
#include "core/recipe/support.h"
#include "core/search/activation_ranges.h"

namespace bitpress {
namespace {

/// Keeps each rule's regex short enough to read, and well within the limit.
constexpr size_t kRegexBytesARule = 2000;

int64_t weight_count(const Model& model, OpRef ref) {
  const OpRow* row = op_row(model[ref].code);
  if (!row || !row->has_weights()) return 0;
  const TensorIndex weights = model[ref].input(row->weights.input);
  if (weights == kNoTensor) return 0;
  const Tensor& tensor = model[TensorRef{ref.subgraph, weights}];
  return model.is_constant(tensor) ? element_count(tensor.shape) : 0;
}

OpSetting integer_setting(OpSetting setting, int weight_bits, bool is_wide) {
  if (setting.weights.is_float) setting.weights = {.granularity = Granularity::Channel};
  if (setting.weights.granularity == Granularity::Block && weight_bits == 8) {
    setting.weights.granularity = Granularity::Channel;
    setting.weights.block_size = 0;
  }
  if (setting.algorithm == Algorithm::FloatCasting) setting.algorithm = Algorithm::MinMax;
  setting.weights.bits = weight_bits;
  if (setting.mode() == Mode::Static && setting.activations->bits != (is_wide ? 16 : 8)) {
    setting.activations = TensorConfig{.bits = is_wide ? 16 : 8, .symmetric = is_wide};
    // The samples that measure a choice also set its ranges, so they never show it clipping.
    if (is_wide) setting.activations->algorithm_params["headroom"] = kWideHeadroom;
  }
  return setting;
}

OpSetting half_setting() {
  return {.algorithm = Algorithm::FloatCasting,
          .weights = {.bits = 16, .is_float = true, .granularity = Granularity::Channel},
          .explicit_dequantize = true};
}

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

}  // namespace

PrecisionSpace::PrecisionSpace(const Model& model, const Recipe& recipe, const Target& target,
                               size_t most_units)
    : model_(model),
      recipe_(recipe),
      base_(resolve_recipe(recipe, model)),
      integer_only_(target.integer_only) {
  std::vector<OpRef> ops;
  double weights = 0;
  double layers = 0;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      if (base_[OpRef{subgraph, op}].setting.mode() == Mode::Float) continue;
      ops.push_back({subgraph, op});
      weights += static_cast<double>(weight_count(model, ops.back()));
      layers += weight_count(model, ops.back()) > 0 ? 1 : 0;
    }
  }
  // With too many layers, neighbours join. Large layers stay alone longest, as the bytes are
  // theirs.
  const double unit_size = layers <= most_units ? 0 : 2 * weights / static_cast<double>(most_units);
  double held = 0;
  for (const OpRef op : ops) {
    const auto count = static_cast<double>(weight_count(model, op));
    const double size = count > 0 ? count + weights / layers : 0;
    if (units_.empty() || (size > 0 && held + size / 2 > unit_size)) {
      units_.emplace_back();
      held = 0;
    }
    units_.back().push_back(op);
    held += size;
  }
}

OpSetting PrecisionSpace::setting_at(OpRef op, Level level) const {
  const OpSetting& base = base_[op].setting;
  const bool is_wide = level == Level::Int4Wide || level == Level::Int8Wide;
  std::vector<OpSetting> choices;
  if (weight_count(model_, op) > 0) {
    if (level <= Level::Int4Wide) choices.push_back(integer_setting(base, 4, is_wide));
    if (level == Level::Float16) choices.push_back(half_setting());
  }
  if (level <= Level::Int8Wide) choices.push_back(integer_setting(base, 8, is_wide));
  if (is_wide && integer_only_) choices.push_back(integer_setting(base, 8, false));
  for (const OpSetting& setting : choices) {
    if (!why_passed_over(model_[op].code, setting)) return setting;
  }
  return {};
}

bool PrecisionSpace::are_alike(size_t unit, Level a, Level b) const {
  return std::ranges::all_of(units_[unit],
                             [&](OpRef op) { return setting_at(op, a) == setting_at(op, b); });
}

bool PrecisionSpace::is_all_float(const Assignment& assignment) const {
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    if (!are_alike(unit, assignment[unit], Level::Float32)) return false;
  }
  return true;
}

/// A narrow port would undo the width of the op beside it.
OpSetting PrecisionSpace::port_setting(const ResolvedRecipe& settings, SubgraphIndex index,
                                       bool input) const {
  const Subgraph& subgraph = model_.subgraphs[index];
  const OpSetting& base =
      (input ? base_.subgraphs[index].input : base_.subgraphs[index].output).setting;
  if (base.mode() != Mode::Static || base.activations->bits > 8) return base;
  const auto is_port = [&](TensorIndex tensor) {
    return input ? is_input(subgraph, tensor) : is_output(subgraph, tensor);
  };
  for (const OpIndex position : subgraph.operators.indices()) {
    const Operator& op = subgraph.operators[position];
    const OpSetting& now = settings[OpRef{index, position}].setting;
    const bool was_quantized = base_[OpRef{index, position}].setting.mode() == Mode::Static;
    const bool is_narrow = now.mode() == Mode::Static && now.activations->bits <= 8;
    if (!was_quantized || is_narrow ||
        std::ranges::none_of(input ? op.inputs : op.outputs, is_port))
      continue;
    return integer_only_ ? integer_setting(base, 8, true) : OpSetting();
  }
  return base;
}

ResolvedRecipe PrecisionSpace::settings_of(const Assignment& assignment) const {
  ResolvedRecipe settings = base_;
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    for (const OpRef op : units_[unit]) settings[op].setting = setting_at(op, assignment[unit]);
  }
  for (const SubgraphIndex index : entry_subgraphs(model_)) {
    settings.subgraphs[index].input.setting = port_setting(settings, index, true);
    settings.subgraphs[index].output.setting = port_setting(settings, index, false);
  }
  return settings;
}

Recipe PrecisionSpace::recipe_of(const Assignment& assignment) const {
  const ResolvedRecipe settings = settings_of(assignment);
  std::vector<Rule> rules;
  for (const auto& unit : units_) {
    for (const OpRef op : unit) {
      if (settings[op].setting == base_[op].setting) continue;
      add_rule(rules, operation_name(model_[op].code), settings[op].setting,
               scope_of(model_.subgraphs[op.subgraph], model_[op]));
    }
  }
  for (const SubgraphIndex index : entry_subgraphs(model_)) {
    const Subgraph& subgraph = model_.subgraphs[index];
    const SubgraphSettings& now = settings.subgraphs[index];
    if (now.input.setting != base_.subgraphs[index].input.setting) {
      add_rule(rules, std::string(kInputOperation), now.input.setting,
               scope_of(subgraph, subgraph.inputs));
    }
    if (now.output.setting != base_.subgraphs[index].output.setting) {
      add_rule(rules, std::string(kOutputOperation), now.output.setting,
               scope_of(subgraph, subgraph.outputs));
    }
  }
  Recipe recipe = recipe_;
  for (Rule& rule : rules) {
    // A regex that the base has too would take that one's earlier place in the order.
    while (std::ranges::contains(recipe_.rules, rule.regex, &Rule::regex)) {
      rule.regex = concat("(?:", rule.regex, ")");
    }
    recipe.rules.push_back(std::move(rule));
  }
  return recipe;
}

std::map<std::string, int> count_precisions(const Model& model, const ResolvedRecipe& settings) {
  std::map<std::string, int> counts;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      if (weight_count(model, {subgraph, op}) == 0) continue;
      const OpSetting& setting = settings[OpRef{subgraph, op}].setting;
      const bool is_wide = setting.mode() == Mode::Static && setting.activations->bits == 16;
      const char* kind = setting.weights.is_float ? "float" : is_wide ? "16x" : "int";
      ++counts[setting.mode() == Mode::Float ? "float32" : concat(kind, setting.weights.bits)];
    }
  }
  return counts;
}

}  // namespace bitpress
