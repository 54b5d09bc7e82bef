#include "core/propose/search/mixed.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "core/fit/layers.h"
#include "core/format/model/writer.h"
#include "core/graph/firmware/footprint.h"
#include "core/propose/search/plain_recipes.h"
#include "core/propose/search/sensitivity.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {
namespace {

/// The multiplications that measuring all units may take, and the bounds on the units and samples.
constexpr double kProbeCost = 1.5e11;
constexpr size_t kMostUnits = 32;
constexpr double kFewestProbeSamples = 6;
constexpr double kMostProbeSamples = 48;
/// A language model's run gives many answers. This many tell as much as one sample of another
/// model.
constexpr double kTokensASample = 32;
constexpr size_t kFewestWindows = 4;

constexpr size_t kMostGoalSteps = 8;
constexpr size_t kMostTunedGoalSteps = 5;

/// The search for a goal ends when at most this share of the size could still be saved.
constexpr double kCloseEnough = 0.015;

/// A built-in recipe that is this far behind on this many samples would not catch up on all.
constexpr size_t kScreeningSamples = 8;
constexpr double kScreeningSlackDb = 4;

/// Where the curve's points lie besides the smallest: the noise, in dB from that of plain int8.
constexpr double kCurveOffsetsDb[] = {-12, -6, 0, 6, 12, 24};

/// One model that was built and run.
struct Point {
  std::optional<Allocation> allocation;  ///< None for a recipe that the search did not make.
  CurvePoint figures;
  double surplus_db = 0;
  double expense = 0;
  bool fits_arena = true;
};

double worth_of_sample(const Model& model) {
  return std::max(static_cast<double>(scored_tokens(model)) / kTokensASample, 1.0);
}

std::span<const Sample> enough_of(std::span<const Sample> samples, const Model& model) {
  const auto count =
      static_cast<size_t>(static_cast<double>(samples.size()) / worth_of_sample(model));
  return samples.first(std::min(std::max(count, kFewestWindows), samples.size()));
}

std::vector<Sample> with_fill_ins(std::span<const Sample> samples, const SearchRequest& request) {
  std::vector<Sample> all(request.fill_ins.begin(), request.fill_ins.end());
  all.append_range(samples);
  return all;
}

class Mixer {
 public:
  Mixer(const SearchRequest& request, std::span<const Sample> samples, const Tuner* tuner,
        const ProgressRange& progress)
      : request_(request),
        options_(request.options),
        tuner_(tuner),
        space_(request.model, request.recipe, request.target, kMostUnits, options_.widens),
        samples_(with_fill_ins(enough_of(samples, request.model), request)),
        scorer_(request.original, samples_, request.state, request.thresholds.kinds,
                ticks_of(progress.part(0, 0.05))) {
    if (space_.unit_count() == 0) {
      fail(ErrorKind::Unchanged,
           "The recipe quantizes no op, so there are no precisions to choose among.");
    }
    const Candidate start = tuner ? tuner->starting_point(request.recipe, progress.part(0.05, 0.15))
                                  : Candidate{request.model, request.recipe, request.statistics};
    const double one_sample =
        2 * static_cast<double>(space_.unit_count()) * inference_cost(request.model);
    const double sample_limit = std::clamp(
        kProbeCost / one_sample, std::ceil(kFewestProbeSamples / worth_of_sample(request.model)),
        kMostProbeSamples);
    const LevelOptions all = measure_levels(
        space_, start, request, scorer_,
        static_cast<size_t>(sample_limit) + request.fill_ins.size(), progress.part(0.15, 1));
    // Time comes before bytes, unless no fast model can be as small as it must.
    levels_ = options_.widens ? all : fast_levels(all);
    if (options_.max_bytes && size_of(allocate(levels_, 0)) > *options_.max_bytes) levels_ = all;
    // A model with no quantized op is no answer, so the largest choice stops short of it.
    largest_ = allocate(levels_, INFINITY);
    if (space_.is_all_float(largest_.assignment)) largest_ = allocate(levels_, largest_.cost - 1);
  }

  void run(const ProgressRange& progress) {
    const ProgressRange for_goal = progress.part(0, options_.curve ? 0.4 : 1);
    if (options_.has_quality_goal()) {
      reach_quality(for_goal.part(0, 0.85));
    } else if (options_.max_bytes) {
      fill_bytes(for_goal.part(0, 0.85));
    }
    // The estimates can mislead, so the recipe as given gets its chance too. `auto` has tried it.
    const bool is_answer = !options_.has_quality_goal() && !options_.max_bytes;
    if (is_answer || (!options_.aim_margin_db && !progress.is_out_of_time())) {
      measure(request_.recipe, std::nullopt, for_goal.part(0.85, 0.9));
    }
    if (options_.tries_plain_recipes && !is_answer) try_plain_recipes(for_goal.part(0.9, 1));
    if (options_.curve) trace_curve(progress.part(0.4, 1));
  }

  std::optional<Tuned> finish(SearchResult& result, const ProgressRange& progress) {
    if (!chosen_) choose_nearest(result, progress);
    points_[*chosen_].figures.chosen = true;
    std::ranges::stable_sort(points_, {}, [](const Point& point) { return point.figures.bytes; });
    for (Point& point : points_) result.report.curve.push_back(std::move(point.figures));
    result.chosen = std::move(chosen_candidate_.candidate);
    return tuner_ ? std::optional(std::move(chosen_candidate_)) : std::nullopt;
  }

 private:
  Point measure(const Allocation& allocation, const ProgressRange& progress) {
    for (const Point& known : points_) {
      if (known.allocation && known.allocation->assignment == allocation.assignment) return known;
    }
    return measure(space_.recipe_of(allocation.assignment), allocation, progress);
  }

  /// Runs in full those that could be the answer, by their size and a look at a few samples.
  void try_plain_recipes(const ProgressRange& progress) {
    const std::vector<Recipe> recipes = plain_recipes(request_);
    std::set<std::pair<uint64_t, double>> seen;
    for (size_t number = 0; number < recipes.size() && !progress.is_out_of_time(); ++number) {
      const ProgressRange part = progress.step(number, recipes.size());
      const Candidate plain{request_.model, recipes[number], request_.statistics};
      const uint64_t bytes = shipped_size(request_.build(plain, true), request_.target.runtime);
      const bool is_met = chosen_ && points_[*chosen_].surplus_db >= 0;
      if (options_.has_quality_goal() && is_met && bytes >= points_[*chosen_].figures.bytes)
        continue;
      // With nothing that fits, the smallest is wanted for the refusal's figures.
      const auto is_no_larger = [&](const Point& point) { return point.figures.bytes <= bytes; };
      if (bytes > options_.max_bytes.value_or(UINT64_MAX) &&
          std::ranges::any_of(points_, is_no_larger))
        continue;
      const Score first =
          score_of(request_.build(plain, false), scorer_, request_, part.part(0, 0.2),
                   {kScreeningSamples + request_.fill_ins.size()});
      const double bar_db =
          options_.min_snr_db.value_or(chosen_ ? points_[*chosen_].figures.snr_db : -INFINITY);
      // On many models two recipes give the same file.
      if (first.mean_db > bar_db - kScreeningSlackDb && seen.emplace(bytes, first.mean_db).second)
        measure(recipes[number], std::nullopt, part.part(0.2, 1));
    }
  }

  Point measure(const Recipe& recipe, const std::optional<Allocation>& allocation,
                const ProgressRange& progress) {
    Tuned tuned = tuner_ ? tuner_->tune(recipe, progress.part(0, 0.85))
                         : Tuned{{request_.model, recipe, request_.statistics}};
    const Model model = request_.build(tuned.candidate, false);
    const Score score = score_of(model, scorer_, request_, progress.part(tuner_ ? 0.85 : 0, 1));
    // Tuning flatters the samples that it saw, so the held-out ones have their own say.
    points_.push_back(
        {allocation,
         {shipped_size(model, request_.target.runtime), score.mean_db, score.worst_db,
          count_slowed_ops(request_.model, model, request_.target),
          count_precisions(request_.model, resolve_recipe(recipe, request_.model)), recipe},
         tuner_ ? std::min(score.surplus_db, tuned.score.surplus_db) : score.surplus_db,
         expense_of(model, request_),
         !arena_obstacle(model, request_.target)});
    if (is_better_answer(points_.back())) {
      chosen_ = points_.size() - 1;
      chosen_candidate_ = std::move(tuned);
    }
    return points_.back();
  }

  bool fits(const Point& point) const {
    return point.figures.bytes <= options_.max_bytes.value_or(UINT64_MAX);
  }

  bool is_better_answer(const Point& point) const {
    if (!options_.has_quality_goal() && !options_.max_bytes) return !point.allocation;
    if (!fits(point) || point.figures.worst_snr_db < options_.min_snr_db.value_or(-INFINITY))
      return false;
    if (!chosen_) return true;
    const Point& held = points_[*chosen_];
    // One that is past the arena limit is kept only so that the refusal can give its figures.
    if (point.fits_arena != held.fits_arena) return point.fits_arena;
    if (!options_.has_quality_goal()) {
      const auto rank = [](const Point& one) {
        return std::tuple(one.surplus_db < 0, one.figures.slow_ops > 0, -one.figures.snr_db);
      };
      return rank(point) < rank(held);
    }
    // Among those that meet the goal with room for other data, the fast and small; else the safest.
    if (held.surplus_db < 0) return point.surplus_db > held.surplus_db;
    return point.surplus_db >= 0 && std::pair(point.figures.slow_ops, point.expense) <
                                        std::pair(held.figures.slow_ops, held.expense);
  }

  Allocation allocation_for(double budget) const {
    return budget >= largest_.cost ? largest_ : allocate(levels_, budget);
  }

  uint64_t size_of(const Allocation& allocation) const {
    return written_size(
        request_.build({request_.model, space_.recipe_of(allocation.assignment)}, true));
  }

  /// The largest choice whose file, by its size without tuning, takes at most `bytes`.
  Allocation largest_within(double bytes) const {
    if (static_cast<double>(size_of(largest_)) <= bytes) return largest_;
    double within = 0;
    for (double beyond = largest_.cost; beyond - within > std::max(bytes / 4096, 16.0);) {
      const double middle = (within + beyond) / 2;
      (static_cast<double>(size_of(allocation_for(middle))) <= bytes ? within : beyond) = middle;
    }
    return allocation_for(within);
  }

  /// Noises only roughly add up, so each measurement corrects the estimate for the next, between
  /// the largest budget that failed and the smallest that passed.
  void reach_quality(const ProgressRange& progress) {
    const Allocation top =
        options_.max_bytes ? largest_within(static_cast<double>(*options_.max_bytes)) : largest_;
    const size_t steps = tuner_ ? kMostTunedGoalSteps : kMostGoalSteps;
    double failed = -1;
    double passed = INFINITY;
    double budget = budget_for(levels_, 1);
    for (size_t step = 0; step < steps; ++step) {
      const bool is_last_chance =
          std::isinf(passed) && (step + 1 == steps || progress.is_out_of_time());
      budget = is_last_chance ? top.cost : std::min(budget, top.cost);
      const Point point =
          measure(budget == top.cost ? top : allocation_for(budget), progress.step(step, steps));
      const double surplus_db = point.surplus_db;
      if (surplus_db >= 0) {
        passed = point.allocation->cost;
      } else {
        failed = budget;
      }
      const double gap = std::min(passed, top.cost) - failed;
      if (failed >= top.cost || passed == 0) break;
      if (!std::isinf(passed) && (gap <= kCloseEnough * point.expense || progress.is_out_of_time()))
        break;
      // Until one passes, each miss aims further past the goal.
      const double caution_db = std::isinf(passed) ? 0.5 * std::pow(2.0, step) : 0.2;
      budget = budget_for(levels_,
                          point.allocation->noise * std::pow(10, (surplus_db - caution_db) / 10));
      if (std::isinf(passed)) {
        budget = std::max(budget, failed + gap / 64);
      } else if (budget < failed + gap / 8 || budget > passed - gap / 8) {
        budget = failed < 0 && budget == 0 ? 0 : failed + gap / 2;
      }
    }
  }

  void fill_bytes(const ProgressRange& progress) {
    constexpr size_t kSteps = 4;
    const auto limit = static_cast<double>(*options_.max_bytes);
    double room = limit;
    for (size_t step = 0; step + 1 < kSteps && !chosen_; ++step) {
      const Allocation allocation = largest_within(room);
      const Point point = measure(allocation, progress.step(step, kSteps));
      // Tuning and the real weights add a little to the estimate.
      const double extra =
          static_cast<double>(point.figures.bytes) - static_cast<double>(size_of(allocation));
      room = std::min(limit - extra, static_cast<double>(size_of(allocation)) - 1) -
             limit / 256 * step;
    }
    if (!chosen_) measure(allocation_for(0), progress.step(kSteps - 1, kSteps));
  }

  void trace_curve(const ProgressRange& progress) {
    double int8_noise = 0;
    for (const auto& unit : levels_) {
      const auto int8 = std::ranges::lower_bound(unit, Level::Int8, {}, &LevelOption::level);
      if (int8 != unit.end()) int8_noise += int8->noise;
    }
    std::vector<double> budgets = {0};
    for (const double offset_db : kCurveOffsetsDb) {
      budgets.push_back(budget_for(levels_, int8_noise * std::pow(10, -offset_db / 10)));
    }
    for (size_t step = 0; step < budgets.size() && !progress.is_out_of_time(); ++step) {
      measure(allocation_for(budgets[step]), progress.step(step, budgets.size()));
    }
  }

  /// The report then describes that one, though it is never written.
  void choose_nearest(SearchResult& result, const ProgressRange& progress) {
    const auto nearness = [&](const Point& point) {
      return std::pair(fits(point), fits(point) ? point.figures.worst_snr_db
                                                : -static_cast<double>(point.figures.bytes));
    };
    const auto nearest = std::ranges::max_element(points_, {}, nearness);
    const CurvePoint& figures = nearest->figures;
    const std::string db = decimal_text(figures.worst_snr_db, 1);
    result.missed_goal =
        !fits(*nearest)
            ? concat("No model fits in ", *options_.max_bytes, " bytes. The smallest takes ",
                     figures.bytes, " bytes, with an SNR of ", db, " dB on its worst output.")
            : concat(
                  "No quantized model",
                  options_.max_bytes ? concat(" of at most ", *options_.max_bytes, " bytes") : "",
                  " reaches ", *options_.min_snr_db, " dB on every output. The nearest reaches ",
                  db, " dB, in ", figures.bytes, " bytes.");
    chosen_ = nearest - points_.begin();
    chosen_candidate_ = tuner_ ? tuner_->tune(figures.recipe, progress)
                               : Tuned{{request_.model, figures.recipe, request_.statistics}};
  }

  const SearchRequest& request_;
  const SearchOptions& options_;
  const Tuner* tuner_;
  PrecisionSpace space_;
  std::vector<Sample> samples_;
  Scorer scorer_;
  LevelOptions levels_;
  Allocation largest_;
  std::vector<Point> points_;
  std::optional<size_t> chosen_;
  Tuned chosen_candidate_;
};

}  // namespace

std::optional<Tuned> mix_precisions(const SearchRequest& request, std::span<const Sample> samples,
                                    const Tuner* tuner, const ProgressRange& progress,
                                    SearchResult& result) {
  const double probing_share = tuner ? 0.25 : 0.55;
  Mixer mixer(request, samples, tuner, progress.part(0, probing_share));
  mixer.run(progress.part(probing_share, 1));
  return mixer.finish(result, progress.part(1, 1));
}

}  // namespace bitpress
