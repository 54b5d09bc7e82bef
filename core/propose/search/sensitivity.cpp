#include "core/propose/search/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/base/half.h"
#include "core/base/tasks.h"
#include "core/fit/layers.h"
#include "core/format/model/edit.h"
#include "core/format/model/writer.h"
#include "core/graph/firmware/footprint.h"
#include "core/quantize/rewrite/rewrite.h"
#include "core/rules/target/ethos_cost.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

/// The noise of other weights over that of int8 ones: the squares of their steps.
constexpr double kInt4NoiseRatio = (127.0 / 7) * (127.0 / 7);
constexpr double kFloat16NoiseRatio = 1e-3;

std::vector<LevelOption> from_smallest(std::vector<LevelOption> levels) {
  const double least = levels.front().cost;
  for (LevelOption& option : levels) option.cost -= least;
  return levels;
}

/// About how many times as long a layer takes in float or int16 as in int8.
constexpr double kWideSlowdown = 4;

double share_of_wide_work(const Model& model) {
  Share wide;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      const auto layer = matrix_at(model, {subgraph, op});
      if (!layer) continue;
      const double cost = op_cost(model, layer->op);
      wide.add(model[layer->weights].type == TensorType::Int8 &&
                       model[layer->input].type != TensorType::Int16
                   ? 0
                   : cost,
               cost);
    }
  }
  return wide.value();
}

class Prober {
 public:
  Prober(const PrecisionSpace& space, const Candidate& start, const SearchRequest& request)
      : space_(space),
        start_(start),
        request_(request),
        target_(request.target),
        integer_only_(target_.avoids_float()),
        narrowest_(request.options.aim_margin_db ? Level::Int8 : Level::Int4) {
    // The rest of a probe is in float, whatever the result must be.
    target_.integer_only = false;
    int8_float_ops_ = count_float_ops(plan_of(space.uniform(Level::Int8), true));
  }

  std::vector<LevelOption> sized_levels(size_t unit) const {
    std::vector<LevelOption> levels;
    for (auto number = static_cast<size_t>(narrowest_); number < kLevelCount; ++number) {
      const auto level = static_cast<Level>(number);
      if (is_repeat(unit, level)) continue;
      Assignment assignment = space_.uniform(Level::Int8);
      assignment[unit] = level;
      const Plan plan = plan_of(assignment, true);
      if (integer_only_ && count_float_ops(plan) > int8_float_ops_) continue;
      Rewritten rewritten = rewrite(start_.model, plan);
      const std::set<OpRef> slow = space_.fast_path().left_in(rewritten);
      compact(rewritten.model);
      if (level != Level::Int8 && arena_obstacle(rewritten.model, target_)) continue;
      levels.push_back({.level = level,
                        .cost = expense_of(rewritten.model, request_),
                        .is_slow = std::ranges::any_of(
                            space_.ops_of(unit), [&](OpRef op) { return slow.contains(op); })});
    }

    // A narrower level must save bytes, but for integer arithmetic, which saves time.
    std::vector<LevelOption> useful;
    for (LevelOption option : levels | std::views::reverse) {
      if (!useful.empty() && option.cost >= useful.back().cost) {
        const bool is_quicker = option.level >= Level::Int8 && space_.is_static(unit, option.level);
        if (!is_quicker && (option.is_slow || !useful.back().is_slow)) continue;
        option.cost = useful.back().cost - 1;
      }
      useful.push_back(option);
    }
    std::ranges::reverse(useful);
    return from_smallest(std::move(useful));
  }

  Model alone(size_t unit, Level level) const {
    Assignment assignment = space_.uniform(Level::Float32);
    assignment[unit] = level;
    ResolvedRecipe settings = space_.settings_of(assignment);
    for (SubgraphSettings& subgraph : settings.subgraphs) subgraph.input = subgraph.output = {};
    return rewrite(start_.model, make_plan({start_.model, settings, start_.statistics, target_}))
        .model;
  }

 private:
  /// Int8 is always an option, and another level only where it differs from those before.
  bool is_repeat(size_t unit, Level level) const {
    if (level == Level::Int8) return false;
    for (const Level other : {Level::Int8, Level::Int8Wide, Level::Int4, Level::Float32}) {
      if (other == level) return false;
      if (space_.are_alike(unit, level, other)) return true;
    }
    return false;
  }

  Plan plan_of(const Assignment& assignment, bool sizes_only) const {
    return make_plan({.model = start_.model,
                      .settings = space_.settings_of(assignment),
                      .statistics = start_.statistics,
                      .target = target_,
                      .sizes_only = sizes_only});
  }

  static size_t count_float_ops(const Plan& plan) {
    size_t count = 0;
    for (const SubgraphPlan& subgraph : plan.subgraphs) {
      count += std::ranges::count_if(subgraph.operators, [](const OpPlan& op) {
        return !op.is_static() && op.precision != OpPrecision::Other;
      });
    }
    return count;
  }

  const PrecisionSpace& space_;
  const Candidate& start_;
  const SearchRequest& request_;
  Target target_;
  bool integer_only_;
  Level narrowest_;
  size_t int8_float_ops_ = 0;
};

/// As in a model that was shipped in float16.
bool is_exact_in_float16(const Model& model, const std::vector<OpRef>& ops) {
  const auto survives = [](float value) {
    return float16_to_float(float_to_float16(value)) == value;
  };
  bool has_layer = false;
  for (const OpRef op : ops) {
    const auto layer = layer_at(model, op);
    if (layer && !std::ranges::all_of(weight_matrix(model, *layer), survives)) return false;
    has_layer |= layer.has_value();
  }
  return has_layer;
}

/// A unit's noise in int8, and with wide activations, where only its weights' share is left.
struct UnitNoise {
  double narrow = 0;
  double wide = 0;

  double at(Level level) const {
    switch (level) {
      case Level::Int4: return narrow + wide * (kInt4NoiseRatio - 1);
      case Level::Int4Wide: return wide * kInt4NoiseRatio;
      case Level::Int8: return narrow;
      case Level::Int8Wide: return wide;
      case Level::Float16: return wide * kFloat16NoiseRatio;
      case Level::Float32: break;
    }
    return 0;
  }
};

}  // namespace

double expense_of(const Model& model, const SearchRequest& request) {
  const Runtime runtime = request.target.runtime;
  const SearchOptions& options = request.options;
  if (is_ethos(runtime) && options.aim_margin_db && !options.max_bytes)
    return ethos_cycles(model, runtime);
  const auto bytes = static_cast<double>(written_size(model));
  return options.widens ? bytes * (1 + (kWideSlowdown - 1) * share_of_wide_work(model)) : bytes;
}

LevelOptions measure_levels(const PrecisionSpace& space, const Candidate& start,
                            const SearchRequest& request, const Scorer& scorer, size_t sample_limit,
                            const ProgressRange& progress) {
  const Prober prober(space, start, request);
  // Nothing stands for a noise that there was no time to measure.
  using Probed = std::pair<std::vector<LevelOption>, std::optional<UnitNoise>>;
  const auto probe = [&](size_t unit) {
    Probed probed{prober.sized_levels(unit), std::nullopt};
    if (progress.is_out_of_time()) return probed;
    const ProgressRange part = progress.step(unit, space.unit_count());
    const auto measure = [&](Level level, const ProgressRange& half) {
      // A unit that rounds to the float results exactly on these samples is still not free.
      return score_of(prober.alone(unit, level), scorer, request, half, {sample_limit})
                 .relative_noise +
             1e-12;
    };
    const double narrow = measure(Level::Int8, part.part(0, 0.5));
    const bool is_wider = !space.are_alike(unit, Level::Int8, Level::Int8Wide);
    probed.second = {
        narrow,
        is_wider ? std::min(measure(Level::Int8Wide, part.part(0.5, 1)), narrow * 0.9) : narrow};
    return probed;
  };
  LevelOptions levels;
  UnitNoise mean{1, 0.25};
  const auto merge = [&](size_t unit, Probed probed) {
    // Out of time, the remaining units are taken to be like those before.
    const UnitNoise noise = probed.second.value_or(mean);
    mean.narrow += (noise.narrow - mean.narrow) / static_cast<double>(unit + 1);
    mean.wide += (noise.wide - mean.wide) / static_cast<double>(unit + 1);
    const bool is_exact = is_exact_in_float16(start.model, space.ops_of(unit));
    for (LevelOption& option : levels.emplace_back(std::move(probed.first))) {
      option.noise = is_exact && option.level == Level::Float16 ? 0 : noise.at(option.level);
    }
  };
  run_tasks(space.unit_count(), probe, merge, {.thread_bytes = run_bytes(start.model)});
  return levels;
}

LevelOptions fast_levels(LevelOptions levels) {
  for (std::vector<LevelOption>& unit : levels) {
    if (std::ranges::all_of(unit, &LevelOption::is_slow)) continue;
    std::erase_if(unit, [](const LevelOption& option) { return option.is_slow; });
    unit = from_smallest(std::move(unit));
  }
  return levels;
}

Allocation allocate(const LevelOptions& levels, double budget) {
  std::vector<const LevelOption*> held;
  for (const auto& unit : levels) held.push_back(&unit.front());
  Allocation allocation;
  while (true) {
    const LevelOption* best = nullptr;
    size_t best_unit = 0;
    double best_rate = 0;
    for (size_t unit = 0; unit < levels.size(); ++unit) {
      for (const LevelOption& option : levels[unit]) {
        const double added_bytes = option.cost - held[unit]->cost;
        if (added_bytes <= 0 || allocation.cost + added_bytes > budget) continue;
        const double rate = (held[unit]->noise - option.noise) / added_bytes;
        if (rate <= best_rate) continue;
        best = &option;
        best_unit = unit;
        best_rate = rate;
      }
    }
    if (!best) break;
    allocation.cost += best->cost - held[best_unit]->cost;
    held[best_unit] = best;
  }
  for (const LevelOption* option : held) {
    allocation.assignment.push_back(option->level);
    allocation.noise += option->noise;
  }
  return allocation;
}

double budget_for(const LevelOptions& levels, double noise) {
  double enough = allocate(levels, INFINITY).cost;
  if (allocate(levels, 0).noise <= noise) return 0;
  for (double short_of = 0; enough - short_of > 1;) {
    const double middle = (short_of + enough) / 2;
    (allocate(levels, middle).noise <= noise ? enough : short_of) = middle;
  }
  return enough;
}

}  // namespace bitpress
