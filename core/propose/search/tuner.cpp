#include "core/propose/search/tuner.h"

#include <algorithm>
#include <cmath>

#include "core/fit/fit.h"
#include "core/fit/layers.h"
#include "core/propose/search/activation_ranges.h"
#include "core/propose/search/float_graph.h"
#include "core/propose/search/lstm_rounding.h"
#include "core/propose/search/tables.h"
#include "core/propose/search/trials.h"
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
/// A larger model fits only the best of about this many.
constexpr size_t kStartsOfCostlyModel = 2;

/// Up to this many, that one is fitted under each clipping weight. Before the fit, errors that it
/// will cancel hide which is best.
constexpr double kModestPassCost = 2e10;

/// Fitting does not make up for a lead of this much.
constexpr double kDecisiveLeadDb = 6;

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

double pass_cost(const Model& model, size_t samples) {
  return inference_cost(model) * static_cast<double>(samples);
}

struct Way {
  const FloatGraph* graph = nullptr;
  std::optional<Balance> balance;
  bool balances_attention = false;
};

/// A candidate on its way through the methods.
struct Start {
  const FloatGraph* graph = nullptr;
  Candidate candidate;
  Methods methods;
  Merit merit;
};

}  // namespace

bool has_coarse_layers(const ResolvedRecipe& settings) {
  return any_setting(settings, [](const OpSetting& setting) {
    return is_static(setting) || setting.weights.bits < 8;
  });
}

bool is_cheap_to_tune(const Model& model, size_t samples) {
  return pass_cost(model, samples) <= kCheapPassCost;
}

/// The tuning of one recipe.
class Tuner::Run {
 public:
  Run(const Tuner& tuner, const Recipe& recipe)
      : tuner_(tuner),
        request_(tuner.request_),
        allowed_(request_.options.methods),
        plain_{tuner.model_, tuner.profile_, recipe, resolve_recipe(recipe, tuner.model_)},
        trials_(request_, tuner.scorer_) {}

  Tuned tune(const ProgressRange& progress) && {
    fast_ = trials_.add({request_.model, plain_.recipe, request_.statistics}, {},
                        progress.part(0, 0.04));
    const std::optional<FloatGraph> opened =
        rewritten(plain_, allowed_, request_.statistics, tuner_.fitted_, progress.part(0.04, 0.1));
    const double cost =
        request_.options.is_brief ? INFINITY : pass_cost(plain_.model, tuner_.fitted_.size());
    const bool is_cheap = cost <= kCheapPassCost;
    std::vector<Start> starts = starts_from(opened, is_cheap, progress.part(0.1, 0.4));
    for (size_t number = 0; number < starts.size() && !progress.is_out_of_time(); ++number) {
      const ProgressRange part = progress.part(0.4, 1).step(number, starts.size());
      if (is_cheap) {
        refine_fully(starts[number], part);
      } else {
        refine_briefly(starts[number], cost <= kModestPassCost, part);
      }
    }
    return std::move(trials_).choose();
  }

  Candidate starting_point(const ProgressRange& progress) const {
    const std::optional<FloatGraph> opened =
        rewritten(plain_, allowed_, request_.statistics, tuner_.fitted_, progress.part(0, 0.5));
    for (const Way& way : ways_from(opened)) {
      if (std::optional<Start> start = ranged(way, progress.part(0.5, 1)))
        return std::move(start->candidate);
    }
    return {request_.model, plain_.recipe, request_.statistics};
  }

 private:
  /// The most promising first.
  std::vector<Way> ways_from(const std::optional<FloatGraph>& opened) const {
    const auto balances = balances_for(plain_.settings, allowed_);
    const FloatGraph* first = opened ? &*opened : &plain_;
    std::vector<Way> ways;
    if (allowed_.has(Method::Attention) && !has_weight_transforms(plain_.settings)) {
      ways.push_back({first, balances.front(), true});
    }
    if (opened) ways.push_back({first, balances.front()});
    for (const auto& balance : balances) ways.push_back({&plain_, balance});
    return ways;
  }

  /// Those that are worth fitting, the best first.
  std::vector<Start> starts_from(const std::optional<FloatGraph>& opened, bool is_cheap,
                                 const ProgressRange& progress) {
    const std::vector<Way> ways = ways_from(opened);
    const auto settles_it = [&](const Start& start) {
      return start.graph == &plain_ || start.merit.db > fast_.db + kDecisiveLeadDb;
    };
    std::vector<Start> starts;
    for (const Way& way : ways) {
      const size_t wanted = has_coarse_layers(plain_.settings) ? kStartsOfCostlyModel : 1;
      const bool has_enough =
          !is_cheap && starts.size() >= wanted && std::ranges::any_of(starts, settles_it);
      if (has_enough || progress.is_out_of_time()) break;
      const size_t expected = is_cheap ? ways.size() : kStartsOfCostlyModel + 1;
      auto start = started(way, progress.step(starts.size(), expected));
      if (start) starts.push_back(std::move(*start));
    }
    if (starts.empty()) return starts;
    std::ranges::stable_sort(starts, std::greater(),
                             [](const Start& start) { return start.merit.db; });
    if (!is_cheap) starts.resize(1);
    std::erase_if(starts, [least = starts.front().merit.db - kDecisiveLeadDb](const Start& start) {
      return start.merit.db < least;
    });
    return starts;
  }

  /// Gives gains, and calibrates. Nothing when that would repeat another way, or time runs out.
  std::optional<Start> prepared(const Way& way, const ProgressRange& progress) const {
    const FloatGraph& graph = *way.graph;
    Start start{&graph, {graph.model, graph.recipe, request_.statistics}};
    Candidate& candidate = start.candidate;
    const bool is_equalized =
        way.balance &&
        equalize(candidate.model, graph.profile, graph.settings, request_.statistics, *way.balance);
    if (way.balances_attention ? !balance_attention(candidate.model, graph.profile, graph.settings,
                                                    request_.statistics)
                               : way.balance && !is_equalized && &graph == &plain_) {
      return std::nullopt;
    }
    start.methods = graph.methods.with(Method::Equalization, is_equalized)
                        .with(Method::Attention, way.balances_attention);
    if (!needs_calibration(graph.recipe)) return start;
    Calibrator calibrator(candidate.model, {.settings = &graph.settings, .all_histograms = true});
    calibrator.add(tuner_.fitted_, [&](double share) { return progress.proceed(share); });
    if (progress.is_out_of_time()) return std::nullopt;
    Statistics seen = calibrator.take_statistics();
    for (auto& [name, fresh] : seen.tensors) {
      TensorStatistics& entry = candidate.statistics.tensors[name];
      if (!entry.pinned) entry = std::move(fresh);
    }
    return start;
  }

  /// Also chooses ranges.
  std::optional<Start> ranged(const Way& way, const ProgressRange& progress) const {
    std::optional<Start> start = prepared(way, progress);
    if (!start) return std::nullopt;
    if (any_setting(way.graph->settings, is_static)) {
      for (const Method method : {Method::ConsumerRanges, Method::Ranges}) {
        start->methods = start->methods.with(method, allowed_.has(method));
      }
    }
    set_ranges(*start, kFirstClippingWeight);
    return start;
  }

  /// Also makes a trial of it.
  std::optional<Start> started(const Way& way, const ProgressRange& progress) {
    std::optional<Start> start = ranged(way, progress.part(0, 0.75));
    if (!start) return std::nullopt;
    start->merit = trials_.add(start->candidate, start->methods, progress.part(0.75, 1));
    if (std::isinf(start->merit.db)) return std::nullopt;
    return start;
  }

  /// Refit and bias correction can learn the samples' noise.
  Methods plainer_fit() const {
    return allowed_.with(Method::Refit, false).with(Method::BiasCorrection, false);
  }

  void refine_fully(const Start& start, const ProgressRange& progress) {
    Start best = better_of(start, fitted(start, plainer_fit(), progress.part(0, 0.35)));
    if (plainer_fit() != allowed_)
      best = better_of(best, fitted(start, allowed_, progress.part(0.35, 0.85)));
    with_best_ranges(best, progress.part(0.85, 1));
  }

  /// Fits without refit and bias correction only if the full fit fails to help.
  void refine_briefly(const Start& first, bool fits_all_ranges, const ProgressRange& progress) {
    const Start start = fits_all_ranges ? first : with_best_ranges(first, progress.part(0, 0.1));
    const double middle = fits_all_ranges ? 0.35 : 0.8;
    // Following the float model doubles the time of a fit, and makes up for coarse inputs alone.
    if (!has_coarse_layers(plain_.settings)) {
      fitted(start, plainer_fit(), progress.part(0.1, 1));
      return;
    }
    Start best = fitted(start, allowed_, progress.part(0.1, middle));
    if (fits_all_ranges) {
      best = better_of(best, with_best_ranges(start, progress.part(middle, 0.8), allowed_));
    }
    if (!best.merit.beats(start.merit) && plainer_fit() != allowed_) {
      fitted(start, plainer_fit(), progress.part(0.8, 1));
    }
  }

  static Start better_of(const Start& a, const Start& b) { return b.merit.db > a.merit.db ? b : a; }

  /// Each of the other ranges is tried after a fit by `methods`, if they have anything to fit.
  Start with_best_ranges(const Start& start, const ProgressRange& progress, Methods methods = {}) {
    Start best = start;
    for (size_t number = 0; number < std::size(kOtherClippingWeights); ++number) {
      if (!start.methods.has(Method::Ranges) || progress.is_out_of_time()) break;
      Start other = start;
      set_ranges(other, kOtherClippingWeights[number]);
      if (other.candidate.overrides.ranges == start.candidate.overrides.ranges) continue;
      const ProgressRange part = progress.step(number, std::size(kOtherClippingWeights));
      fit(other, methods, part.part(0, 0.9));
      other.merit = trials_.add(other.candidate, other.methods, part.part(0.9, 1));
      if (other.merit.db > best.merit.db) best = std::move(other);
    }
    return best;
  }

  /// The start itself if it has nothing to fit.
  Start fitted(const Start& start, Methods methods, const ProgressRange& progress) {
    Start result = start;
    if (progress.is_out_of_time() || !fit(result, methods, progress.part(0, 0.9))) return start;
    result.merit = trials_.add(result.candidate, result.methods, progress.part(0.9, 1));
    return result;
  }

  void set_ranges(Start& start, double clipping_weight) const {
    RangeChoice choice{.follows_consumers = start.methods.has(Method::ConsumerRanges)};
    if (start.methods.has(Method::Ranges)) choice.clipping_weight = clipping_weight;
    start.candidate.overrides.ranges = choose_activation_ranges(
        start.candidate, start.graph->settings, start.graph->profile, tuner_.fitted_, choice);
  }

  /// False if there is nothing to fit.
  bool fit(Start& start, Methods methods, const ProgressRange& progress) const {
    const ResolvedRecipe& settings = start.graph->settings;
    const auto is_wanted = [&](Method method) { return methods.has(method); };
    if (std::ranges::none_of(kWeightMethods, is_wanted) || has_weight_transforms(settings))
      return false;
    Candidate& candidate = start.candidate;
    const PlanRequest request{candidate.model, settings, candidate.statistics, request_.target,
                              &candidate.overrides};
    Plan plan = make_plan(request);
    if (is_wanted(Method::Clipping))
      candidate.overrides.weights = clipped_tables(candidate.model, settings, plan);
    const bool has_lstm = is_wanted(Method::Rounding) &&
                          round_lstm_weights(candidate.model, settings, plan, tuner_.fitted_);
    if (has_lstm || !candidate.overrides.weights.empty()) plan = make_plan(request);
    Fitted fitted =
        fit_weights({.model = candidate.model,
                     .settings = settings,
                     .plan = plan,
                     .methods = {is_wanted(Method::Clipping), is_wanted(Method::Rounding),
                                 is_wanted(Method::Refit), is_wanted(Method::BiasCorrection)},
                     .samples = tuner_.fitted_,
                     .proceed = [&](size_t done, size_t total) {
                       return done == total || progress.proceed(static_cast<double>(done) /
                                                                static_cast<double>(total));
                     }});
    fitted.weights.merge(candidate.overrides.weights);
    candidate.overrides.weights = std::move(fitted.weights);
    for (const auto& [tensor, bias] : fitted.biases) {
      replace_constant(candidate.model, tensor, bias);
    }
    if (!has_lstm && candidate.overrides.weights.empty()) return false;
    for (const Method method : kWeightMethods) {
      start.methods = start.methods.with(method, is_wanted(method));
    }
    return true;
  }

  const Tuner& tuner_;
  const SearchRequest& request_;
  Methods allowed_;
  FloatGraph plain_;
  Trials trials_;
  Merit fast_;
};

Tuner::Tuner(const SearchRequest& request, std::span<const Sample> fitted,
             std::span<const Sample> held_out, const ProgressRange& progress)
    : request_(request),
      fitted_(fitted),
      model_(request.model),
      profile_(profile_model(request.model, fitted, progress.part(0, 0.8))),
      scorer_(request, held_out, profile_, progress.part(0.8, 1)) {
  separate_biases(model_);
}

Tuned Tuner::tune(const Recipe& recipe, const ProgressRange& progress) const {
  return Run(*this, recipe).tune(progress);
}

Candidate Tuner::starting_point(const Recipe& recipe, const ProgressRange& progress) const {
  return Run(*this, recipe).starting_point(progress);
}

}  // namespace bitpress
