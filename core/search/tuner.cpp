#include "core/search/tuner.h"

#include <algorithm>

#include "core/calibrate/calibrator.h"
#include "core/fit/fit.h"
#include "core/fit/layers.h"
#include "core/search/activation_ranges.h"
#include "core/weights/transforms.h"

namespace bitpress {
namespace {

/// Rounding errors average out in the layers that follow, while clipping errors all point one way,
/// so the first weight tried counts clipping several times over. The others are close to plain
/// extremes and to plain least error.
constexpr double kFirstClippingWeight = 8;
constexpr double kOtherClippingWeights[] = {1000, 1};

/// Up to this many multiplications for one pass over the samples, every balance is tried.
constexpr double kCheapPassCost = 6e9;

/// A larger model goes on to the next balance only while it has gained less than this.
constexpr double kClearGainDb = 2;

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

/// The ways to equalize, the most promising first. Nothing stands for leaving the model as it is.
std::vector<std::optional<Balance>> balances_for(const ResolvedRecipe& settings, Methods methods) {
  if (!methods.has(Method::Equalization) || has_weight_transforms(settings)) return {std::nullopt};
  std::vector<std::optional<Balance>> balances = {Balance::Activations, Balance::Halfway,
                                                  std::nullopt};
  if (any_setting(settings, [](const OpSetting& setting) { return setting.weights.bits < 8; })) {
    std::swap(balances[0], balances[1]);
  }
  if (any_setting(settings, [](const OpSetting& setting) {
        return setting.weights.granularity == Granularity::Tensor && !setting.weights.is_float;
      })) {
    balances.insert(balances.end() - 1, Balance::Weights);
  }
  return balances;
}

}  // namespace

/// The tuning of one recipe.
class Tuner::Run {
 public:
  Run(const Tuner& tuner, const Recipe& recipe)
      : tuner_(tuner),
        request_(tuner.request_),
        allowed_(request_.options.methods),
        recipe_(recipe),
        settings_(resolve_recipe(recipe, tuner.model_)) {}

  Tuned tune(const ProgressRange& progress) {
    consider({request_.model, recipe_, request_.statistics}, {}, progress.part(0, 0.05));
    best_.fast_snr_db = best_.score.mean_db;
    const auto balances = balances_for(settings_, allowed_);
    const bool is_cheap =
        inference_cost(tuner_.model_) * static_cast<double>(tuner_.fitted_.size()) <=
        kCheapPassCost;
    for (size_t number = 0; number < balances.size(); ++number) {
      const bool has_gained = best_.score.mean_db >= best_.fast_snr_db + kClearGainDb;
      if ((has_gained && !is_cheap) || progress.is_out_of_time()) break;
      const ProgressRange rest =
          is_cheap || number == 0 ? progress.part(0.05, 0.9) : progress.part(0.9, 1);
      try_balance(balances[number],
                  is_cheap || number > 0 ? rest.step(number, balances.size()) : rest);
    }
    best_.trials[kept_trial_].kept = true;
    return std::move(best_);
  }

  Candidate starting_point(const ProgressRange& progress) const {
    const auto candidate = prepared(balances_for(settings_, allowed_).front(), progress);
    return candidate ? *candidate : Candidate{request_.model, recipe_, request_.statistics};
  }

 private:
  /// Nothing when this balance changes no channel, or time runs out.
  std::optional<Candidate> prepared(std::optional<Balance> balance,
                                    const ProgressRange& progress) const {
    Candidate candidate{tuner_.model_, recipe_, request_.statistics};
    if (balance &&
        !equalize(candidate.model, tuner_.profile_, settings_, request_.statistics, *balance)) {
      return std::nullopt;
    }
    if (!needs_calibration(recipe_)) return candidate;
    Statistics seen =
        calibrate_all(candidate.model, {.settings = &settings_, .all_histograms = true},
                      tuner_.fitted_, [&](double share) { return progress.proceed(share); });
    if (progress.is_out_of_time()) return std::nullopt;
    for (auto& [name, fresh] : seen.tensors) {
      TensorStatistics& entry = candidate.statistics.tensors[name];
      if (!entry.pinned) entry = std::move(fresh);
    }
    return candidate;
  }

  void try_balance(std::optional<Balance> balance, const ProgressRange& progress) {
    std::optional<Candidate> candidate = prepared(balance, progress.part(0, 0.2));
    if (!candidate) return;
    Methods methods = Methods().with(Method::Equalization, balance.has_value());
    if (any_setting(settings_,
                    [](const OpSetting& setting) { return setting.mode() == Mode::Static; })) {
      methods = methods.with(Method::ConsumerRanges, allowed_.has(Method::ConsumerRanges))
                    .with(Method::Ranges, allowed_.has(Method::Ranges));
    }
    set_ranges(*candidate, methods, kFirstClippingWeight);
    const double unfitted_db = consider(*candidate, methods, progress.part(0.2, 0.25));

    Candidate fitted = *candidate;
    const Methods fitted_methods = fit(fitted, methods, progress.part(0.25, 0.85));
    if (!fitted.overrides.weights.empty() &&
        consider(fitted, fitted_methods, progress.part(0.85, 0.9)) >= unfitted_db) {
      candidate = std::move(fitted);
      methods = fitted_methods;
    }
    if (!methods.has(Method::Ranges)) return;
    for (size_t number = 0; number < std::size(kOtherClippingWeights); ++number) {
      if (progress.is_out_of_time()) return;
      const auto before = candidate->overrides.ranges;
      set_ranges(*candidate, methods, kOtherClippingWeights[number]);
      if (candidate->overrides.ranges == before) continue;
      consider(*candidate, methods,
               progress.part(0.9, 1).step(number, std::size(kOtherClippingWeights)));
    }
  }

  void set_ranges(Candidate& candidate, Methods methods, double clipping_weight) const {
    RangeChoice choice{.follows_consumers = methods.has(Method::ConsumerRanges)};
    if (methods.has(Method::Ranges)) choice.clipping_weight = clipping_weight;
    candidate.overrides.ranges =
        choose_activation_ranges(candidate, settings_, tuner_.profile_, tuner_.fitted_, choice);
  }

  /// Returns `methods` with those that it used.
  Methods fit(Candidate& candidate, Methods methods, const ProgressRange& progress) const {
    const auto is_allowed = [&](Method method) { return allowed_.has(method); };
    if (std::ranges::none_of(kWeightMethods, is_allowed) || has_weight_transforms(settings_))
      return methods;
    const Plan plan = make_plan(
        {candidate.model, settings_, candidate.statistics, request_.target, &candidate.overrides});
    Fitted fitted = fit_layers({candidate.model, settings_, plan, tuner_.fitted_},
                               {is_allowed(Method::Clipping), is_allowed(Method::Rounding),
                                is_allowed(Method::Refit), is_allowed(Method::BiasCorrection)},
                               [&](double share) { return progress.proceed(share); });
    candidate.overrides.weights = std::move(fitted.weights);
    for (const auto& [tensor, bias] : fitted.biases)
      replace_constant(candidate.model, tensor, bias);
    for (const Method method : kWeightMethods) methods = methods.with(method, is_allowed(method));
    return methods;
  }

  double consider(const Candidate& candidate, Methods methods, const ProgressRange& progress) {
    const Score score =
        score_of(request_.build(candidate, false), tuner_.scorer_, request_, progress);
    if (best_.trials.empty() || score.mean_db > best_.score.mean_db) {
      best_.candidate = candidate;
      best_.score = score;
      best_.methods = methods;
      kept_trial_ = best_.trials.size();
    }
    best_.trials.push_back({methods, score.mean_db});
    return score.mean_db;
  }

  const Tuner& tuner_;
  const SearchRequest& request_;
  Methods allowed_;
  const Recipe& recipe_;
  ResolvedRecipe settings_;
  Tuned best_;
  size_t kept_trial_ = 0;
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
