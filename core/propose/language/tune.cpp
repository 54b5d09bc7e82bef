#include "core/propose/language/tune.h"

#include <algorithm>

#include "core/fit/fit.h"
#include "core/fit/rounding.h"
#include "core/propose/language/column_scales.h"
#include "core/propose/language/rotation.h"
#include "core/propose/language/token_evaluator.h"
#include "core/propose/search/mixed.h"
#include "core/propose/search/op_settings.h"
#include "core/propose/search/tables.h"
#include "core/quantize/weights/transforms.h"

namespace bitpress {
namespace {

/// Trials are judged on the first tokens of a few windows that nothing is fitted to.
constexpr size_t kMostJudgingWindows = 4;
constexpr size_t kJudgingTokens = 128;
/// A trial fits on this many. With fewer, a transform's gain drowns in chance, and none is tried.
constexpr size_t kTrialWindows = 8;
constexpr size_t kWindowsAJudgingOne = 8;

struct DecoderFit {
  std::span<const std::vector<int32_t>> windows;
  FitMethods methods;
  bool only_fitted_algorithms = false;
  decltype(FitRequest::on_fitted) on_fitted;
  decltype(FitRequest::proceed) proceed;
};

void fit_decoder(const LanguageRequest& request, Candidate& candidate, const DecoderFit& fit) {
  const ResolvedRecipe settings = resolve_recipe(candidate.recipe, candidate.model);
  const Plan plan = make_plan({candidate.model, settings, candidate.statistics, request.target});
  const PlanOverrides none;
  auto& weights = candidate.overrides.weights;
  weights = fit_weights({.model = candidate.model,
                         .settings = settings,
                         .plan = plan,
                         .methods = fit.methods,
                         .windows = fit.windows,
                         .companions = &request.companions,
                         .known = fit.only_fitted_algorithms ? &none : nullptr,
                         .proceed = fit.proceed,
                         .on_fitted = fit.on_fitted})
                .weights;
  // A table that is tied to the head has been fitted with it.
  if (fit.methods.clipping && !fit.only_fitted_algorithms)
    weights.merge(clipped_tables(candidate.model, settings, plan, weights));
}

/// Gives each weight int8, or int4 and a block size, so that the file fits with the least KL.
void mix_bit_widths(const LanguageRequest& request, const Candidate& start, RoundedWeights rounded,
                    const SearchOptions& options, DecoderFinisher finish,
                    const ProgressRange& progress, SearchResult& result) {
  // The search keeps each op's arithmetic, and only dynamic ops read blocks.
  Candidate dynamic = start;
  for (Rule& rule : dynamic.recipe.rules) {
    OpSetting& setting = rule.setting;
    if (setting.mode() != Mode::WeightOnly || setting.weights.is_float) continue;
    setting = dynamic_setting(setting, OpCode::FullyConnected);
    setting.weights.symmetric = true;
  }
  const auto evaluator = token_evaluator(request, dynamic, std::move(rounded), std::move(finish));
  mix_precisions({dynamic, request.target, options, request.build}, *evaluator, progress, result);
  // The search measured one model, which makes no curve.
  result.report.curve.clear();
}

auto layer_progress(const LanguageRequest& request) {
  return [&request](size_t done, size_t total) {
    request.progress("fit", static_cast<double>(done), static_cast<double>(total));
    return true;
  };
}

TokenWindows judging_windows(const TokenWindows& all) {
  const size_t count = std::clamp<size_t>(all.size() / kWindowsAJudgingOne, 1, kMostJudgingWindows);
  TokenWindows windows(all.end() - static_cast<ptrdiff_t>(count), all.end());
  for (std::vector<int32_t>& ids : windows) ids.resize(std::min(ids.size(), kJudgingTokens));
  return windows;
}

class DecoderTuner {
 public:
  DecoderTuner(const LanguageRequest& request, const Candidate& start, const SearchOptions& options,
               const ProgressRange& progress, SearchResult& result)
      : request_(request),
        options_(options),
        progress_(progress),
        result_(result),
        report_(result.report),
        scorer_(request.original, judging_windows(request.windows)),
        fitted_(
            std::span(request.windows).first(request.windows.size() - scorer_.windows().size())),
        best_(start) {
    // The tuner fits every weight itself.
    for (Rule& rule : best_.recipe.rules) {
      if (algorithm_row(rule.setting.algorithm).is_fitted)
        rule.setting.algorithm = Algorithm::MinMax;
    }
    report_.fitted_samples = fitted_.size();
    report_.held_out_samples = scorer_.windows().size();
  }

  void run() && {
    const double transforms_end = options_.max_bytes ? 0.6 : 1;
    if (fitted_.size() >= kTrialWindows) choose_transforms(progress_.part(0, transforms_end));
    if (options_.max_bytes) {
      const auto finish = [&](const Recipe& recipe) { return finished(recipe); };
      mix_bit_widths(request_, best_, std::exchange(rounded_, {}), options_, finish,
                     progress_.part(transforms_end, 1), result_);
    } else {
      result_.chosen = finished(best_.recipe);
    }
    report_.methods = methods_;
  }

 private:
  Methods allowed(Methods methods) const {
    for (const Method method : {Method::Rounding, Method::Clipping, Method::Refit})
      methods = methods.with(method, methods.has(method) && options_.methods.has(method));
    return methods;
  }

  /// The last fit, on all the windows.
  Candidate finished(const Recipe& recipe) {
    progress_.tell(1);
    Candidate rounded{best_.model, recipe, best_.statistics};
    // The bar that the last fit must pass: the same model, rounded to nearest.
    const Methods transforms = Methods()
                                   .with(Method::Rotation, methods_.has(Method::Rotation))
                                   .with(Method::Awq, methods_.has(Method::Awq));
    least_ = INFINITY;
    keeps(rounded, transforms);
    const Methods all =
        allowed(transforms.with(Method::Rounding)
                    .with(Method::Clipping)
                    .with(Method::Refit, has_coarse_layers(resolve_recipe(recipe, rounded.model))));
    if (all == transforms || progress_.is_out_of_time()) return rounded;
    Candidate fitted = rounded;
    fit_decoder(
        request_, fitted,
        {.windows = fitted_,
         .methods = {all.has(Method::Clipping), all.has(Method::Rounding), all.has(Method::Refit)},
         .proceed = [&](size_t done, size_t total) {
           return layer_progress(request_)(done, total) &&
                  (done == total || !progress_.is_out_of_time());
         }});
    return keeps(fitted, all) ? fitted : rounded;
  }

  bool keeps(const Candidate& candidate, Methods methods) {
    const TokenSums sums =
        scorer_.score({request_.build(candidate, false), request_.companions}, [](double) {});
    const double divergence = sums.mean_divergence();
    const bool is_better = divergence < least_ || least_ == INFINITY;
    report_.trials.push_back({methods, sums.validation().snr_db, is_better, divergence});
    if (!is_better) return false;
    least_ = divergence;
    methods_ = methods;
    return true;
  }

  /// What helps plain rounding often harms GPTQ, so a transform is tried under a quick GPTQ.
  void try_transform(const std::optional<Candidate>& candidate, Methods methods,
                     const ProgressRange& progress) {
    if (!candidate || progress.is_out_of_time()) return;
    ColumnCosts costs;
    RoundedWeights rounded;
    Candidate fitted = *candidate;
    fit_decoder(request_, fitted,
                {.windows = fitted_.first(kTrialWindows),
                 .methods = {.rounding = methods.has(Method::Rounding)},
                 .on_fitted =
                     [&](BufferIndex weights, const Moments& moments, const Data& values) {
                       if (options_.max_bytes) rounded[weights] = values;
                       if (methods.has(Method::Awq) || !options_.methods.has(Method::Awq)) return;
                       const Rounder rounder(moments, kUsualDamping);
                       costs[weights] = methods.has(Method::Rounding) && rounder.compensates()
                                            ? rounder.residual_powers()
                                            : std::vector(std::from_range, rounder.powers());
                     },
                 .proceed =
                     [&](size_t done, size_t total) {
                       progress.tell(static_cast<double>(done) / static_cast<double>(total));
                       return true;
                     }});
    if (!keeps(fitted, methods)) return;
    best_ = *candidate;
    costs_ = std::move(costs);
    rounded_ = std::move(rounded);
  }

  void choose_transforms(const ProgressRange& progress) {
    const bool rotates = options_.methods.has(Method::Rotation);
    if (!rotates && !options_.methods.has(Method::Awq) && !options_.max_bytes) return;
    try_transform(best_, allowed(Methods().with(Method::Rounding)), progress.step(0, 3));
    if (rotates)
      try_transform(with_rotated_stream(best_), methods_.with(Method::Rotation),
                    progress.step(1, 3));
    if (auto model = with_scaled_columns(best_.model, costs_))
      try_transform(Candidate{std::move(*model), best_.recipe}, methods_.with(Method::Awq),
                    progress.step(2, 3));
  }

  const LanguageRequest& request_;
  const SearchOptions& options_;
  ProgressRange progress_;
  SearchResult& result_;
  SearchReport& report_;
  TokenScorer scorer_;
  std::span<const std::vector<int32_t>> fitted_;
  Candidate best_;  ///< Without fitted weights.
  Methods methods_;
  ColumnCosts costs_;
  RoundedWeights rounded_;
  double least_ = INFINITY;
};

/// Why the methods do not apply to the recipe; empty if they do.
std::string obstacle_to_tuning(const Candidate& start) {
  if (needs_ranges(start.recipe)) return "the recipe quantizes activations by fixed ranges";
  if (has_weight_transforms(resolve_recipe(start.recipe, start.model)))
    return "the recipe's algorithm transforms the weights in its own way";
  return {};
}

}  // namespace

SearchResult tune_decoder(const LanguageRequest& request, const Candidate& start,
                          const SearchOptions& options) {
  if (options.widening)
    fail(ErrorKind::BadArgument,
         "A language model is widened up to a size. Give that as the goal (--max-bytes).");
  if (options.min_snr_db || options.curve) {
    fail(ErrorKind::BadArgument,
         "A language model is judged by its next-token KL, not by an SNR or its curve. Give a size "
         "as the goal (--max-bytes).");
  }
  SearchResult result{.chosen = start};
  ProgressRange::Clock clock(request.progress, options.time_budget_seconds);
  const ProgressRange progress(clock);
  if (const std::string obstacle = obstacle_to_tuning(start);
      options.is_wanted() && !obstacle.empty()) {
    const std::string reason =
        concat(obstacle,
               ". Language models are tuned under dynamic recipes, such as dynamic_wi4b32_afp32.");
    if (options.max_bytes) fail(ErrorKind::Unsupported, "Precisions cannot be chosen, as ", reason);
    result.warnings.push_back(
        {"search-skipped", concat("This is the fast effort's result, as ", reason)});
  } else if (options.best) {
    if (request.windows.size() < 2)
      fail(ErrorKind::BadData, "The best effort needs text for at least 2 windows; there is ",
           request.windows.size(), ".");
    DecoderTuner(request, start, options, progress, result).run();
  } else if (options.max_bytes) {
    const auto finish = [&](const Recipe& recipe) {
      return Candidate{start.model, recipe, start.statistics};
    };
    mix_bit_widths(request, start, {}, options, finish, progress, result);
  }
  Candidate& chosen = result.chosen;
  if (!request.windows.empty() &&
      has_unfitted_weights(chosen.model, resolve_recipe(chosen.recipe, chosen.model),
                           chosen.overrides)) {
    fit_decoder(request, chosen,
                {.windows = request.windows,
                 .methods = {.clipping = true, .rounding = true},
                 .only_fitted_algorithms = true,
                 .proceed = layer_progress(request)});
  }
  if (clock.cut_something_short()) note_time_out(result);
  return result;
}

}  // namespace bitpress
