#include "core/propose/search/precisions.h"

#include <algorithm>

#include "core/fit/layers.h"
#include "core/graph/edit/graph_view.h"
#include "core/propose/search/activation_ranges.h"
#include "core/propose/search/op_settings.h"
#include "core/rules/recipe/support.h"
#include "core/rules/target/ethos_ops.h"

namespace bitpress {
namespace {

int block_size_of(Storage storage) {
  switch (storage) {
    case Storage::Int4Blocks128: return 128;
    case Storage::Int4Blocks64: return 64;
    case Storage::Int4Blocks32: return 32;
    default: return 0;
  }
}

/// Precondition: the storage is an integer one.
OpSetting with_storage(OpSetting setting, Storage storage) {
  if (storage == Storage::Given) return setting;
  TensorConfig& weights = setting.weights;
  if (weights.is_float) weights = {.granularity = Granularity::Channel};
  if (algorithm_row(setting.algorithm).stores == Stores::Float16)
    setting.algorithm = Algorithm::MinMax;
  weights.bits = storage == Storage::Int8 ? 8 : 4;
  weights.block_size = block_size_of(storage);
  if (weights.block_size > 0) {
    weights.granularity = Granularity::Block;
  } else if (weights.granularity == Granularity::Block) {
    weights.granularity = Granularity::Channel;
  }
  return setting;
}

OpSetting with_activation_bits(OpSetting setting, int bits) {
  if (setting.mode() != Mode::Static || setting.activations->bits == bits) return setting;
  setting.activations = TensorConfig{.bits = bits, .symmetric = bits == 16};
  // The samples that measure a choice also set its ranges, so they never show it clipping.
  if (bits == 16) setting.activations->algorithm_params["headroom"] = kWideHeadroom;
  return setting;
}

bool is_int8(const OpSetting& setting) {
  return setting.mode() == Mode::Static && setting.activations->bits == 8;
}

}  // namespace

PrecisionSpace::PrecisionSpace(const Model& model, const Recipe& recipe, const Target& target,
                               size_t most_units, bool keeps_slow_ops)
    : model_(model), recipe_(recipe), base_(resolve_recipe(recipe, model)), target_(target) {
  find_units(most_units);
  if (!keeps_slow_ops)
    slow_in_int8_ = FastPath(model, target).left_under(settings_of(uniform({})), nullptr);
}

void PrecisionSpace::find_units(size_t most_units) {
  std::vector<OpRef> ops;
  double weights = 0;
  double layers = 0;
  for (const SubgraphIndex subgraph : model_.subgraphs.indices()) {
    for (const OpIndex op : model_.subgraphs[subgraph].operators.indices()) {
      if (base_[OpRef{subgraph, op}].setting.mode() == Mode::Float) continue;
      ops.push_back({subgraph, op});
      weights += static_cast<double>(weight_count(model_, ops.back()));
      layers += weight_count(model_, ops.back()) > 0 ? 1 : 0;
    }
  }
  // With too many layers, neighbours join. Large layers stay alone longest, as the bytes are
  // theirs.
  const double unit_size = layers <= most_units ? 0 : 2 * weights / static_cast<double>(most_units);
  std::map<BufferIndex, size_t> units_by_weights;
  double held = 0;
  for (const OpRef op : ops) {
    const auto count = static_cast<double>(weight_count(model_, op));
    const bool may_be_shared = count * sizeof(float) >= kSharedOnPurposeBytes;
    const BufferIndex buffer = may_be_shared ? weights_of(model_, op).buffer : kEmptyBuffer;
    if (!units_by_weights.contains(buffer)) {
      const double size = count > 0 ? count + weights / layers : 0;
      if (units_.empty() || (size > 0 && (held + size / 2 > unit_size ||
                                          units_.back().front().subgraph != op.subgraph))) {
        units_.emplace_back();
        held = 0;
      }
      held += size;
    }
    const size_t unit = may_be_shared
                            ? units_by_weights.try_emplace(buffer, units_.size() - 1).first->second
                            : units_.size() - 1;
    units_[unit].push_back(op);
    units_by_op_[op] = unit;
  }
}

bool PrecisionSpace::has_static_ops() const {
  return std::ranges::any_of(units_by_op_, [&](const auto& entry) {
    return base_[entry.first].setting.mode() == Mode::Static;
  });
}

OpSetting PrecisionSpace::with_arithmetic(OpRef op, OpSetting setting,
                                          Arithmetic arithmetic) const {
  const OpCode code = model_[op].code;
  if (arithmetic == Arithmetic::Given) return with_activation_bits(setting, 8);
  if (requires_integers(target_)) return with_activation_bits(setting, 16);
  if (arithmetic == Arithmetic::Wide) return weight_only_setting(setting, code);
  if (setting.mode() != Mode::Static) return setting;
  return has_dynamic_rows(model_, op, target_) ? dynamic_setting(setting, code)
                                               : weight_only_setting(setting, code);
}

OpSetting PrecisionSpace::setting_at(OpRef op, Form form) const {
  const OpSetting& base = base_[op].setting;
  const Runtime runtime = target_.runtime;
  if (npu_would_take({model_, op}, runtime, TensorType::Int8) &&
      !npu_would_take({model_, op}, runtime, TensorType::Int16)) {
    form.arithmetic = Arithmetic::Given;
  } else if (slow_in_int8_.contains(op) && form.arithmetic == Arithmetic::Given) {
    form.arithmetic = Arithmetic::Wide;
  }
  if (form == Form{Storage::Given}) return base;

  // The op takes the first of these that it can.
  std::vector<OpSetting> choices;
  const bool is_integer = form.storage < Storage::Float16;
  const auto add = [&](Storage storage) {
    choices.push_back(with_arithmetic(op, with_storage(base, storage), form.arithmetic));
  };
  if (weight_count(model_, op) > 0) {
    const WeightBytes bytes = weight_bytes(model_, op);
    const bool stays_float16 = base.weights.is_float && bytes.int8 >= bytes.float16;
    if (form.storage == Storage::Float16 || (is_integer && stays_float16))
      choices.push_back(float16_setting());
    const int block = block_size_of(form.storage);
    const Shape& shape = weights_of(model_, op).shape;
    if (is_integer && (block == 0 || (!shape.empty() && shape.back() % block == 0)))
      add(form.storage);
    if (block > 0) add(Storage::Int4);
  }
  if (is_integer) add(form.storage == Storage::Given ? Storage::Given : Storage::Int8);
  if (is_integer && target_.avoids_float())
    choices.push_back(with_activation_bits(with_storage(base, Storage::Int8), 8));
  for (const OpSetting& setting : choices) {
    if (!why_passed_over(model_[op].code, setting)) return setting;
  }
  return {};
}

bool PrecisionSpace::are_alike(size_t unit, Form a, Form b) const {
  return std::ranges::all_of(units_[unit],
                             [&](OpRef op) { return setting_at(op, a) == setting_at(op, b); });
}

bool PrecisionSpace::is_all_float(const Assignment& assignment) const {
  for (size_t unit = 0; unit < units_.size(); ++unit) {
    if (!are_alike(unit, assignment[unit], kExact)) return false;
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
    if (!was_quantized || is_int8(now) ||
        std::ranges::none_of(input ? op.inputs : op.outputs, is_port))
      continue;
    return target_.avoids_float() ? with_activation_bits(base, 16) : OpSetting();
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

std::map<OpRef, PrecisionSpace::Place> PrecisionSpace::places_in(const Model& edited) const {
  std::map<OpRef, Place> places;
  for (const SubgraphIndex subgraph : edited.subgraphs.indices()) {
    const GraphView original(model_.subgraphs[subgraph]);
    // An added op prepares for the next one that writes a tensor of the original.
    std::optional<OpRef> origin;
    for (auto position = std::ssize(edited.subgraphs[subgraph].operators); position-- > 0;) {
      const OpRef op{subgraph, OpIndex{static_cast<int32_t>(position)}};
      const std::vector<TensorIndex>& outputs = edited[op].outputs;
      if (outputs.empty()) continue;
      const bool is_added = !original.knows(outputs[0]) || original.writer(outputs[0]) == kNoOp;
      if (!is_added) origin = {subgraph, original.writer(outputs[0])};
      if (origin && units_by_op_.contains(*origin))
        places[op] = {units_by_op_.at(*origin), *origin, is_added};
    }
  }
  return places;
}

ResolvedRecipe PrecisionSpace::settings_in(const Candidate& edited,
                                           const Assignment& assignment) const {
  const ResolvedRecipe own = settings_of(assignment);
  ResolvedRecipe settings = resolve_recipe(edited.recipe, edited.model);
  for (const auto& [op, place] : places_in(edited.model)) {
    const OpSetting& wanted = own[place.origin].setting;
    OpSetting& setting = settings[op].setting;
    if (place.is_added && is_int8(wanted)) continue;
    setting =
        place.is_added || why_passed_over(edited.model[op].code, wanted) ? OpSetting() : wanted;
  }
  for (const SubgraphIndex index : entry_subgraphs(model_)) {
    settings.subgraphs[index].input = own.subgraphs[index].input;
    settings.subgraphs[index].output = own.subgraphs[index].output;
  }
  return settings;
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
