#include "core/propose/search/precisions.h"

#include <algorithm>

#include "core/format/model/graph.h"
#include "core/propose/search/activation_ranges.h"
#include "core/propose/search/op_settings.h"
#include "core/rules/recipe/support.h"
#include "core/rules/target/ethos_ops.h"

namespace bitpress {
namespace {

OpSetting integer_setting(OpSetting setting, int weight_bits, bool is_wide) {
  if (setting.weights.is_float) setting.weights = {.granularity = Granularity::Channel};
  if (setting.weights.granularity == Granularity::Block && weight_bits == 8) {
    setting.weights.granularity = Granularity::Channel;
    setting.weights.block_size = 0;
  }
  if (algorithm_row(setting.algorithm).stores == Stores::Float16)
    setting.algorithm = Algorithm::MinMax;
  setting.weights.bits = weight_bits;
  if (setting.mode() == Mode::Static && setting.activations->bits != (is_wide ? 16 : 8)) {
    setting.activations = TensorConfig{.bits = is_wide ? 16 : 8, .symmetric = is_wide};
    // The samples that measure a choice also set its ranges, so they never show it clipping.
    if (is_wide) setting.activations->algorithm_params["headroom"] = kWideHeadroom;
  }
  return setting;
}

}  // namespace

PrecisionSpace::PrecisionSpace(const Model& model, const Recipe& recipe, const Target& target,
                               size_t most_units, bool keeps_slow_ops)
    : model_(model),
      recipe_(recipe),
      base_(resolve_recipe(recipe, model)),
      runtime_(target.runtime),
      integer_only_(target.avoids_float()),
      widens_to_int16_(integer_only_ || target.runtime == Runtime::Micro),
      fast_path_(model, target) {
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
  if (!keeps_slow_ops)
    slow_in_int8_ = fast_path_.left_under(settings_of(uniform(Level::Int8)), nullptr);
}

OpSetting PrecisionSpace::setting_at(OpRef op, Level level) const {
  const OpSetting& base = base_[op].setting;
  const OpCode code = model_[op].code;
  const bool would_leave_npu = npu_would_take({model_, op}, runtime_, TensorType::Int8) &&
                               !npu_would_take({model_, op}, runtime_, TensorType::Int16);
  const bool is_wide = !would_leave_npu && (level == Level::Int4Wide || level == Level::Int8Wide ||
                                            slow_in_int8_.contains(op));
  const auto in_bits = [&](int bits) {
    const OpSetting setting = integer_setting(base, bits, is_wide);
    return is_wide && !widens_to_int16_ ? weight_only_setting(setting, code) : setting;
  };
  std::vector<OpSetting> choices;
  if (weight_count(model_, op) > 0) {
    const WeightBytes bytes = weight_bytes(model_, op);
    const bool stays_float16 = base.weights.is_float && bytes.int8 >= bytes.float16;
    if (level == Level::Float16 || (level < Level::Float16 && stays_float16)) {
      choices.push_back(float16_setting());
    }
    if (level <= Level::Int4Wide) choices.push_back(in_bits(4));
  }
  if (level <= Level::Int8Wide) choices.push_back(in_bits(8));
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

bool PrecisionSpace::is_static(size_t unit, Level level) const {
  return std::ranges::any_of(
      units_[unit], [&](OpRef op) { return setting_at(op, level).mode() == Mode::Static; });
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
  return recipe_with_exceptions(model_, recipe_, base_, settings_of(assignment));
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
