#include "core/propose/search/tuner.h"

#include <algorithm>
#include <cmath>
#include <exception>

#include "core/fit/fit.h"
#include "core/fit/layers.h"
#include "core/propose/gains/open_graph.h"
#include "core/propose/search/activation_ranges.h"
#include "core/propose/search/op_settings.h"
#include "core/quantize/weights/transforms.h"
#include "core/rules/recipe/parse.h"
#include "core/run/calibrate/calibrator.h"

namespace bitpress {
namespace {

/// Rounding errors average out in the layers that follow, while clipping errors all point one way,
/// so the first weight tried counts clipping several times over. The others are close to plain
/// extremes and to plain least error.
constexpr double kFirstClippingWeight = 8;
constexpr double kOtherClippingWeights[] = {1000, 1};

/// Up to this many multiplications for one pass over the samples, every start is fitted.
constexpr double kCheapPassCost = 6e9;
/// A larger model fits only the better of this many.
constexpr size_t kStartsOfCostlyModel = 2;

/// By how much a trial with added ops must lead. Less is within the held-out samples' noise.
constexpr double kAddedOpsLeadDb = 0.5;

constexpr Method kWeightMethods[] = {Method::Clipping, Method::Rounding, Method::Refit,
                                     Method::BiasCorrection};

template <class Predicate>
bool any_setting(const ResolvedRecipe& settings, const Predicate& holds) {
  return std::ranges::any_of(settings.subgraphs, [&](const SubgraphSettings& subgraph) {
    return std::ranges::any_of(subgraph.operators, [&](const ResolvedSetting& resolved) {
      return resolved.setting.mode() != Mode::Float && holds(resolved.setting);
    });
  });
}

bool is_static(const OpSetting& setting) { return setting.mode() == Mode::Static; }

/// The ways to equalize, the most promising first. Nothing stands for leaving the model as it is.
std::vector<std::optional<Balance>> balances_for(const ResolvedRecipe& settings, Methods methods) {
  if (!methods.has(Method::Equalization) || has_weight_transforms(settings)) return {std::nullopt};
  std::vector<std::optional<Balance>> balances = {Balance::Activations, Balance::Halfway,
                                                  std::nullopt};
  if (any_setting(settings, [](const OpSetting& setting) { return setting.weights.bits < 8; })) {
    std::swap(balances[0], balances[1]);
  }
  if (any_setting(settings, is_static)) balances.insert(balances.begin(), Balance::Joint);
  if (any_setting(settings, [](const OpSetting& setting) {
        return setting.weights.granularity == Granularity::Tensor && !setting.weights.is_float;
      })) {
    balances.insert(balances.begin() + 1, Balance::Weights);
  }
  return balances;
}

/// A float model that computes the original's function, with what tuning must know of it.
struct Graph {
  Model model;
  Profile profile;
  Recipe recipe;
  ResolvedRecipe settings;
  Methods methods;
};

/// A candidate on its way through the methods.
struct Start {
  const Graph* graph = nullptr;
  Candidate candidate;
  Methods methods;
  double merit_db = 0;
};

/// The new ops compute in int8, and the old ones as they did.
ResolvedRecipe settings_after(const OpenedGraph& opened, ResolvedRecipe settings) {
  const OpSetting int8 = built_in_recipe("static_wi8_ai8").rules.front().setting;
  for (const SubgraphIndex index : opened.model.subgraphs.indices()) {
    const Subgraph& subgraph = opened.model.subgraphs[index];
    for (const OpIndex op : subgraph.operators.indices()) {
      const auto& outputs = subgraph.operators[op].outputs;
      OpSetting& setting = settings[OpRef{index, op}].setting;
      if (!outputs.empty() && opened.added.contains({index, outputs[0]})) setting = int8;
    }
  }
  return settings;
}

}  // namespace

/// The tuning of one recipe.
class Tuner::Run {
 public:
  Run(const Tuner& tuner, const Recipe& recipe)
      : tuner_(tuner),
        request_(tuner.request_),
        allowed_(request_.options.methods),
        plain_{tuner.model_, tuner.profile_, recipe, resolve_recipe(recipe, tuner.model_)} {}

  Tuned tune(const ProgressRange& progress) {
    consider({request_.model, plain_.recipe, request_.statistics}, {}, progress.part(0, 0.04));
    if (!best_.trials.empty()) best_.fast_snr_db = best_.score.mean_db;

    const auto balances = balances_for(plain_.settings, allowed_);
    std::vector<std::pair<const Graph*, std::optional<Balance>>> ways;
    const std::optional<Graph> opened = opened_graph(progress.part(0.04, 0.1));
    if (opened) ways.emplace_back(&*opened, balances.front());
    for (const auto& balance : balances) ways.emplace_back(&plain_, balance);

    const bool is_cheap =
        inference_cost(plain_.model) * static_cast<double>(tuner_.fitted_.size()) <= kCheapPassCost;
    const size_t wanted = is_cheap ? ways.size() : kStartsOfCostlyModel;
    std::vector<Start> starts;
    for (const auto& [graph, balance] : ways) {
      if (starts.size() == wanted || progress.is_out_of_time()) break;
      auto start = started(*graph, balance, progress.part(0.1, 0.4).step(starts.size(), wanted));
      if (start) starts.push_back(std::move(*start));
    }
    std::ranges::stable_sort(starts, std::greater(), &Start::merit_db);
    if (!is_cheap && starts.size() > 1) starts.resize(1);
    for (size_t number = 0; number < starts.size() && !progress.is_out_of_time(); ++number) {
      refine(starts[number], is_cheap, progress.part(0.4, 1).step(number, starts.size()));
    }
    if (best_.trials.empty()) std::rethrow_exception(refusal_);
    best_.trials[kept_trial_].kept = true;
    return std::move(best_);
  }

  Candidate starting_point(const ProgressRange& progress) const {
    const auto balance = balances_for(plain_.settings, allowed_).front();
    return prepared(plain_, balance, progress)
        .value_or(Candidate{request_.model, plain_.recipe, request_.statistics});
  }

 private:
  /// Nothing when no rewrite applies.
  std::optional<Graph> opened_graph(const ProgressRange& progress) const {
    if (has_weight_transforms(plain_.settings)) return std::nullopt;
    OpenedGraph opened =
        open_graph(plain_.model, plain_.settings, plain_.profile, request_.statistics,
                   {.gates = allowed_.has(Method::Gates),
                    .norms = allowed_.has(Method::Norms),
                    .masks = allowed_.has(Method::Masks)});
    const auto [gates, norms, masks] = opened.done;
    if (!gates && !norms && !masks) return std::nullopt;
    const ResolvedRecipe given = resolve_recipe(plain_.recipe, opened.model);
    Recipe recipe =
        recipe_with_exceptions(opened.model, plain_.recipe, given, settings_after(opened, given));
    ResolvedRecipe settings = resolve_recipe(recipe, opened.model);
    Profile profile = profile_model(opened.model, tuner_.fitted_, progress);
    opened.complete(profile);
    return Graph{
        std::move(opened.model), std::move(profile), std::move(recipe), std::move(settings),
        Methods().with(Method::Gates, gates).with(Method::Norms, norms).with(Method::Masks, masks)};
  }

  /// Nothing when this balance changes no channel of the plain graph, or time runs out.
  std::optional<Candidate> prepared(const Graph& graph, std::optional<Balance> balance,
                                    const ProgressRange& progress) const {
    Candidate candidate{graph.model, graph.recipe, request_.statistics};
    if (balance &&
        !equalize(candidate.model, graph.profile, graph.settings, request_.statistics, *balance) &&
        &graph == &plain_) {
      return std::nullopt;
    }
    if (!needs_calibration(graph.recipe)) return candidate;
    Statistics seen =
        calibrate_all(candidate.model, {.settings = &graph.settings, .all_histograms = true},
                      tuner_.fitted_, [&](double share) { return progress.proceed(share); });
    if (progress.is_out_of_time()) return std::nullopt;
    for (auto& [name, fresh] : seen.tensors) {
      TensorStatistics& entry = candidate.statistics.tensors[name];
      if (!entry.pinned) entry = std::move(fresh);
    }
    return candidate;
  }

  /// Equalizes, and chooses ranges.
  std::optional<Start> started(const Graph& graph, std::optional<Balance> balance,
                               const ProgressRange& progress) {
    std::optional<Candidate> candidate = prepared(graph, balance, progress.part(0, 0.75));
    if (!candidate) return std::nullopt;
    Start start{&graph, std::move(*candidate),
                graph.methods.with(Method::Equalization, balance.has_value())};
    if (any_setting(graph.settings, is_static)) {
      for (const Method method : {Method::ConsumerRanges, Method::Ranges}) {
        start.methods = start.methods.with(method, allowed_.has(method));
      }
    }
    set_ranges(start, kFirstClippingWeight);
    start.merit_db = consider(start.candidate, start.methods, progress.part(0.75, 1));
    return std::isinf(start.merit_db) ? std::nullopt : std::optional(std::move(start));
  }

  /// Fits the weights, and then tries other ranges.
  void refine(Start start, bool is_cheap, const ProgressRange& progress) {
    std::vector<Methods> fits = {allowed_};
    // Refit and bias correction can learn the samples' noise, so they must beat doing without.
    const Methods plainer = allowed_.with(Method::Refit, false).with(Method::BiasCorrection, false);
    if (is_cheap && plainer != allowed_) fits.insert(fits.begin(), plainer);
    const Start unfitted = start;
    for (size_t number = 0; number < fits.size(); ++number) {
      const ProgressRange part = progress.part(0, 0.85).step(number, fits.size());
      Start fitted = unfitted;
      fit(fitted, fits[number], part.part(0, 0.9));
      if (fitted.candidate.overrides.weights.empty()) continue;
      fitted.merit_db = consider(fitted.candidate, fitted.methods, part.part(0.9, 1));
      if (fitted.merit_db >= start.merit_db) start = std::move(fitted);
    }
    try_other_ranges(start, progress.part(0.85, 1));
  }

  void try_other_ranges(const Start& start, const ProgressRange& progress) {
    if (!start.methods.has(Method::Ranges)) return;
    for (size_t number = 0; number < std::size(kOtherClippingWeights); ++number) {
      if (progress.is_out_of_time()) return;
      Start other = start;
      set_ranges(other, kOtherClippingWeights[number]);
      if (other.candidate.overrides.ranges == start.candidate.overrides.ranges) continue;
      consider(other.candidate, other.methods,
               progress.step(number, std::size(kOtherClippingWeights)));
    }
  }

  void set_ranges(Start& start, double clipping_weight) const {
    RangeChoice choice{.follows_consumers = start.methods.has(Method::ConsumerRanges)};
    if (start.methods.has(Method::Ranges)) choice.clipping_weight = clipping_weight;
    start.candidate.overrides.ranges = choose_activation_ranges(
        start.candidate, start.graph->settings, start.graph->profile, tuner_.fitted_, choice);
  }

  void fit(Start& start, Methods methods, const ProgressRange& progress) const {
    const ResolvedRecipe& settings = start.graph->settings;
    const auto is_wanted = [&](Method method) { return methods.has(method); };
    if (std::ranges::none_of(kWeightMethods, is_wanted) || has_weight_transforms(settings)) return;
    Candidate& candidate = start.candidate;
    const Plan plan = make_plan(
        {candidate.model, settings, candidate.statistics, request_.target, &candidate.overrides});
    Fitted fitted = fit_layers({candidate.model, settings, plan, tuner_.fitted_},
                               {is_wanted(Method::Clipping), is_wanted(Method::Rounding),
                                is_wanted(Method::Refit), is_wanted(Method::BiasCorrection)},
                               [&](double share) { return progress.proceed(share); });
    candidate.overrides.weights = std::move(fitted.weights);
    for (const auto& [tensor, bias] : fitted.biases) {
      replace_constant(candidate.model, tensor, bias);
    }
    for (const Method method : kWeightMethods) {
      start.methods = start.methods.with(method, is_wanted(method));
    }
  }

  /// Keeps the candidate if it is the best so far, and gives its merit.
  double consider(const Candidate& candidate, Methods methods, const ProgressRange& progress) {
    Model model;
    try {
      model = request_.build(candidate, false);
    } catch (const Error& error) {
      // An integer-only target may take the rewritten graph alone.
      if (error.kind() != ErrorKind::Unsupported) throw;
      if (!refusal_) refusal_ = std::current_exception();
      return -INFINITY;
    }
    const Score score = score_of(model, tuner_.scorer_, request_, progress);
    const bool adds_ops = methods.has(Method::Gates) || methods.has(Method::Norms);
    const double merit_db = score.mean_db - (adds_ops ? kAddedOpsLeadDb : 0);
    if (best_.trials.empty() || merit_db > best_merit_db_) {
      best_.candidate = candidate;
      best_.score = score;
      best_.methods = methods;
      best_merit_db_ = merit_db;
      kept_trial_ = best_.trials.size();
    }
    best_.trials.push_back({methods, score.mean_db});
    return merit_db;
  }

  const Tuner& tuner_;
  const SearchRequest& request_;
  Methods allowed_;
  Graph plain_;
  Tuned best_;
  double best_merit_db_ = 0;
  size_t kept_trial_ = 0;
  std::exception_ptr refusal_;
};

Tuner::Tuner(const SearchRequest& request, std::span<const Sample> fitted,
             std::span<const Sample> held_out, const ProgressRange& progress)
    : request_(request),
      fitted_(fitted),
      model_(request.model),
      scorer_(request.original, held_out, {.keep_state = false}, ticks_of(progress.part(0, 0.2))),
      profile_(profile_model(request.model, fitted, progress.part(0.2, 1))) {
  separate_biases(model_);
}

Tuned Tuner::tune(const Recipe& recipe, const ProgressRange& progress) const {
  return Run(*this, recipe).tune(progress);
}

Candidate Tuner::starting_point(const Recipe& recipe, const ProgressRange& progress) const {
  return Run(*this, recipe).starting_point(progress);
}

}  // namespace bitpress
