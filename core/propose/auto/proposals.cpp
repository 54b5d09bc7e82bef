#include "core/propose/auto/proposals.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/fit/layers.h"
#include "core/format/model/graph.h"
#include "core/propose/search/op_settings.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/recipe/parse.h"
#include "core/rules/recipe/support.h"
#include "core/validate/raw_units.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {
namespace {

/// The smallest layers stay in float while that adds no more than this share to the weights. They
/// are often the first and the last, whose errors count most.
constexpr double kSparedShare = 0.05;
constexpr double kSparedWorkShare = 0.01;
constexpr double kLeastDynamicShare = 0.1;
/// From static to weight-only to float16 to float32.
constexpr int kMostDemotions = 3;

bool is_convolution(OpCode code) {
  return code == OpCode::Conv2D || code == OpCode::DepthwiseConv2D || code == OpCode::TransposeConv;
}

bool is_product(OpCode code) {
  return code == OpCode::FullyConnected || code == OpCode::BatchMatmul;
}

std::vector<OpRef> layers_of(const Model& model) {
  std::vector<OpRef> layers;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      if (weight_count(model, {subgraph, op}) > 0) layers.push_back({subgraph, op});
    }
  }
  return layers;
}

template <class Predicate>
double share_of_work(const Model& model, const Predicate& counts,
                     std::optional<SubgraphIndex> within = std::nullopt) {
  double all = 0;
  double counted = 0;
  for (const OpRef layer : layers_of(model)) {
    if (within && layer.subgraph != *within) continue;
    const double cost = op_cost(model, layer);
    all += cost;
    if (counts(layer)) counted += cost;
  }
  return all > 0 ? counted / all : 0;
}

bool is_convolutional(const Model& model, SubgraphIndex subgraph) {
  const auto counts = [&](OpRef layer) { return is_convolution(model[layer].code); };
  // A lone signature's loops and branches are part of its work.
  const bool is_alone = entry_subgraphs(model).size() == 1;
  return share_of_work(model, counts, is_alone ? std::nullopt : std::optional(subgraph)) >= 0.5;
}

/// The ops from which one that `is_goal` can be reached, itself aside.
template <class Predicate>
IndexedVector<OpIndex, bool> ops_before(const Subgraph& subgraph, const Predicate& is_goal) {
  IndexedVector<OpIndex, bool> is_before(subgraph.operators.size(), false);
  IndexedVector<TensorIndex, bool> leads(subgraph.tensors.size(), false);
  for (int32_t place = std::ssize(subgraph.operators); place-- > 0;) {
    const OpIndex index{place};
    const Operator& op = subgraph.operators[index];
    is_before[index] =
        std::ranges::any_of(op.outputs, [&](TensorIndex output) -> bool { return leads[output]; });
    if (!is_before[index] && !is_goal(index)) continue;
    for (const TensorIndex input : op.inputs) {
      if (input != kNoTensor) leads[input] = true;
    }
  }
  return is_before;
}

/// The ops of an entry subgraph that may compute in int8.
std::vector<OpIndex> static_body(const Model& model, SubgraphIndex index, bool wide_outputs) {
  const Subgraph& subgraph = model.subgraphs[index];
  const auto is_layer = [&](OpIndex op) {
    const OpCode code = subgraph.operators[op].code;
    return (is_convolution(code) || is_product(code)) && weight_count(model, {index, op}) > 0;
  };
  const auto before_layer = ops_before(subgraph, is_layer);
  const auto before_logarithm = ops_before(subgraph, [&](OpIndex op) {
    return subgraph.operators[op].code == OpCode::Log && before_layer[op];
  });
  const auto is_past = ops_past_comparison(subgraph, false);

  std::vector<OpIndex> body;
  IndexedVector<TensorIndex, bool> follows_body(subgraph.tensors.size(), false);
  for (const OpIndex position : subgraph.operators.indices()) {
    const Operator& op = subgraph.operators[position];
    if (before_logarithm[position] || is_past[position]) continue;
    if (wide_outputs && !before_layer[position]) continue;
    const bool has_begun = std::ranges::any_of(
        op.inputs, [&](TensorIndex input) { return input != kNoTensor && follows_body[input]; });
    if (!has_begun && !is_layer(position)) continue;
    for (const TensorIndex output : op.outputs) follows_body[output] = true;
    const OpRow* row = op_row(op.code);
    if (row && row->constraint != Constraint::Boundary) body.push_back(position);
  }
  return body;
}

/// `setting` if the op can take it, else float32.
OpSetting if_possible(OpCode code, const OpSetting& setting) {
  return why_passed_over(code, setting) ? OpSetting() : setting;
}

OpSetting smallest_float(const Model& model, OpRef layer) {
  const WeightBytes bytes = weight_bytes(model, layer);
  return bytes.float16 < bytes.float32 ? if_possible(model[layer].code, float16_setting())
                                       : OpSetting();
}

OpSetting demoted(const Model& model, OpRef op, const OpSetting& setting) {
  if (weight_count(model, op) == 0 || setting.weights.is_float) return {};
  const OpSetting weight_only = weight_only_setting(setting, model[op].code);
  return setting != weight_only ? if_possible(model[op].code, weight_only)
                                : smallest_float(model, op);
}

}  // namespace

bool is_convolutional(const Model& model) {
  return std::ranges::any_of(entry_subgraphs(model),
                             [&](SubgraphIndex entry) { return is_convolutional(model, entry); });
}

bool Proposals::gains_from_dynamic() const {
  const auto gains = [this](OpRef layer) { return has_dynamic_rows(model_, layer, target_); };
  return share_of_work(model_, gains) >= kLeastDynamicShare;
}

Proposals::Proposals(const Model& model, const Target& target, std::vector<SubgraphIndex> unsampled,
                     bool spares_small_layers)
    : model_(model),
      target_(target),
      is_for_gpu_(target.may_run_on_gpu()),
      spares_small_layers_(spares_small_layers),
      unsampled_(std::move(unsampled)),
      fast_path_(model, target),
      layers_(layers_of(model)) {}

/// Such weights span more than even float16 holds.
void Proposals::spare_raw_units(ResolvedRecipe& settings) const {
  for (const SubgraphIndex subgraph : unsampled_) {
    for (const OpRef layer : layers_with_raw_units(model_, subgraph)) settings[layer].setting = {};
  }
}

void Proposals::spare_small_layers(ResolvedRecipe& settings) const {
  // The readers of one buffer go together, or it would be stored twice.
  std::map<BufferIndex, std::vector<OpRef>> readers;
  for (const OpRef layer : layers_) readers[weights_of(model_, layer).buffer].push_back(layer);
  // A depthwise filter has so few weights that int8 harms it most, and float16 spares all of them
  // for the bytes that float32 would take for a third.
  const auto stays_float16 = [&](OpRef layer) {
    return model_[layer].code == OpCode::DepthwiseConv2D &&
           smallest_float(model_, layer) != OpSetting();
  };
  std::multimap<double, const std::vector<OpRef>*> by_growth;
  const double work = inference_cost(model_);
  double allowance = 0;
  for (const auto& [buffer, layers] : readers) {
    const WeightBytes bytes = weight_bytes(model_, layers.front());
    allowance += kSparedShare * bytes.int8;
    // Of a recurrent op's many weights, only the first is counted.
    if (op_row(model_[layers.front()].code)->constraint == Constraint::Recurrent) continue;
    // An early 1x1 convolution has few weights, but much of the work that integers speed up.
    const auto does_much = [&](OpRef layer) {
      return is_per_pixel(settings[layer].setting) &&
             op_cost(model_, layer) > kSparedWorkShare * work;
    };
    if (std::ranges::any_of(layers, does_much)) continue;
    by_growth.emplace((stays_float16(layers.front()) ? bytes.float16 : bytes.float32) - bytes.int8,
                      &layers);
  }
  for (const auto& [growth, layers] : by_growth) {
    allowance -= std::max(growth, 0.0);
    if (allowance < 0) break;
    for (const OpRef layer : *layers) {
      settings[layer].setting =
          stays_float16(layers->front()) ? smallest_float(model_, layer) : OpSetting();
    }
  }
}

ResolvedRecipe Proposals::weight_settings(const ResolvedRecipe& base, bool dynamic_products) const {
  const OpSetting dynamic = built_in_recipe("dynamic_wi8_afp32").rules.front().setting;
  const std::vector<SubgraphIndex> branches = weighted_branches(model_);
  ResolvedRecipe settings = base;
  for (const OpRef layer : layers_) {
    const OpCode code = model_[layer].code;
    // Few samples may take a branch, so what rounds its activations could go unseen.
    const bool is_dynamic =
        is_for_gpu_ || (dynamic_products && has_dynamic_rows(model_, layer, target_) &&
                        !std::ranges::contains(branches, layer.subgraph));
    settings[layer].setting = if_possible(code, is_for_gpu_  ? dynamic
                                                : is_dynamic ? dynamic_setting(dynamic, code)
                                                             : weight_only_setting(dynamic, code));
    // Where the app falls back to the CPU, a dynamic one is slow and coarse. It has few weights.
    if (is_for_gpu_ && code == OpCode::DepthwiseConv2D)
      settings[layer].setting = smallest_float(model_, layer);
  }
  if (spares_small_layers_) spare_small_layers(settings);
  // What cannot be measured gets only what is safe without measuring.
  for (const SubgraphIndex subgraph : model_.subgraphs.indices()) {
    const auto is_past = ops_past_comparison(model_.subgraphs[subgraph], false);
    for (const OpRef layer : layers_) {
      if (layer.subgraph == subgraph && is_past[layer.op]) {
        settings[layer].setting = smallest_float(model_, layer);
      }
    }
  }
  return settings;
}

Recipe Proposals::finish(const Recipe& recipe, const ResolvedRecipe& base, ResolvedRecipe settings,
                         const Statistics* statistics, bool opens_gates) const {
  spare_raw_units(settings);
  for (int round = 0; round < kMostDemotions; ++round) {
    std::set<OpRef> slow = fast_path_.left_under(settings, statistics);
    std::erase_if(slow,
                  [&](OpRef op) { return opens_gates && model_[op].code == OpCode::HardSwish; });
    if (slow.empty()) break;
    for (const OpRef op : slow) {
      OpSetting& setting = settings[op].setting;
      // The next form after a dynamic one is weight-only, which the GPU does not take.
      if (is_for_gpu_ && setting.mode() == Mode::Dynamic) setting = demoted(model_, op, setting);
      setting = demoted(model_, op, setting);
    }
  }
  return recipe_with_exceptions(model_, recipe, base, settings);
}

Recipe Proposals::static_int8(const Statistics& statistics, bool is_for_all, bool wide_outputs,
                              bool opens_gates) const {
  const Recipe recipe = built_in_recipe("weight_only_wi8_afp32");
  const ResolvedRecipe base = resolve_recipe(recipe, model_);
  const OpSetting int8 = built_in_recipe("static_wi8_ai8").rules.front().setting;
  ResolvedRecipe settings = weight_settings(base, true);
  for (const SubgraphIndex subgraph : entry_subgraphs(model_)) {
    // Integer ports can be had from saved statistics alone, and then no subgraph has samples.
    if (std::ranges::contains(unsampled_, subgraph) && unsampled_ != entry_subgraphs(model_))
      continue;
    if (!is_for_all && !is_convolutional(model_, subgraph)) continue;
    for (const OpIndex op : static_body(model_, subgraph, wide_outputs)) {
      const OpRef ref{subgraph, op};
      if (!why_passed_over(model_[ref].code, int8)) settings[ref].setting = int8;
    }
  }
  return finish(recipe, base, std::move(settings), &statistics, opens_gates);
}

Recipe Proposals::all_integer(std::span<const SubgraphIndex> kept_in_float) const {
  const Recipe recipe = built_in_recipe("static_wi8_ai8");
  const ResolvedRecipe base = resolve_recipe(recipe, model_);
  ResolvedRecipe settings = base;
  for (const SubgraphIndex subgraph : kept_in_float) {
    for (ResolvedSetting& op : settings.subgraphs[subgraph].operators) op.setting = {};
  }
  return recipe_with_exceptions(model_, recipe, base, settings);
}

Recipe Proposals::dynamic() const {
  const Recipe recipe = built_in_recipe("dynamic_wi8_afp32");
  const ResolvedRecipe base = resolve_recipe(recipe, model_);
  return finish(recipe, base, weight_settings(base, true), nullptr);
}

Recipe Proposals::weight_only() const {
  const Recipe recipe = built_in_recipe("weight_only_wi8_afp32");
  const ResolvedRecipe base = resolve_recipe(recipe, model_);
  return finish(recipe, base, weight_settings(base, false), nullptr);
}

Recipe Proposals::float16() const {
  const Recipe recipe = built_in_recipe("float16");
  const ResolvedRecipe base = resolve_recipe(recipe, model_);
  ResolvedRecipe settings = base;
  for (const OpRef layer : layers_) settings[layer].setting = smallest_float(model_, layer);
  return finish(recipe, base, std::move(settings), nullptr);
}

}  // namespace bitpress
