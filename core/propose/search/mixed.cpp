#include "core/propose/search/mixed.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "core/format/model/writer.h"
#include "core/graph/firmware/footprint.h"
#include "core/propose/search/allocate.h"
#include "core/propose/search/op_settings.h"
#include "core/propose/search/prices.h"

namespace bitpress {
namespace {

/// A model's expense is its size plus a price on its time. The time of its slowest form counts for
/// this many times its size in int8. A search that saves bytes counts a little time too, so that it
/// gives up no speed for nothing.
constexpr double kTimeWeightOfSize = 0.02;
constexpr double kTimeWeightOfSpeed = 3;

constexpr size_t kMostGoalSteps = 8;
constexpr size_t kMostBriefGoalSteps = 5;

/// The search for a goal ends when at most this share of the expense could still be saved.
constexpr double kCloseEnough = 0.015;

/// A built-in recipe that is this far behind at a glance would not catch up.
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

class Mixer {
 public:
  Mixer(const MixRequest& request, Evaluator& evaluator, const ProgressRange& progress)
      : request_(request),
        model_(request.start.model),
        options_(request.options),
        evaluator_(evaluator),
        space_(model_, request.start.recipe, request.target, evaluator.most_units(),
               options_.widening.has_value()) {
    if (space_.unit_count() == 0) {
      fail(ErrorKind::Unchanged,
           "The recipe quantizes no op, so there are no precisions to choose among.");
    }
    const bool needs_int4 = options_.max_bytes && !options_.widening &&
                            size_of(space_.uniform({})) > *options_.max_bytes;
    prices_ = price_forms(space_, evaluator.start(), request, needs_int4);
    // Time comes before bytes, unless no fast model can be as small as it must.
    const Prices all = prices_;
    if (!options_.widening) keep_fast_forms(prices_);
    time_rate_ = time_rate();
    if (!fits(cheapest())) prices_ = all;
    if (evaluator.is_costly() && !fits(cheapest())) {
      fail(ErrorKind::GoalNotMet, "No model is as small as ", *options_.max_bytes,
           " bytes: with int4 throughout, it has ", size_of(cheapest()), ".");
    }
    measure_errors(space_, evaluator, options_, progress, prices_);
    allocator_.emplace(parts());
    // A model with no quantized op is no answer, so the largest choice stops short of it.
    largest_ = allocator_->within(INFINITY);
    if (space_.is_all_float(forms_of(largest_)))
      largest_ = allocator_->within(largest_.expense - 1);
  }

  void run(const ProgressRange& progress) {
    const ProgressRange for_goal = progress.part(0, options_.curve ? 0.4 : 1);
    const bool has_goal = options_.has_quality_goal() || options_.max_bytes;
    if (options_.has_quality_goal()) {
      reach_quality(for_goal.part(0, 0.85));
    } else if (options_.max_bytes) {
      fill_bytes(for_goal.part(0, evaluator_.is_costly() ? 1 : 0.85));
    }
    // The estimates can mislead, so the recipe as given gets its chance too, and so do its rivals.
    // A recipe is widened only because it fails.
    if (!has_goal) {
      measure(request_.start.recipe, std::nullopt, for_goal);
    } else if (!evaluator_.is_costly() && !options_.widening) {
      if (!progress.is_out_of_time() && could_be_answer(size_of(request_.start.recipe)))
        measure(request_.start.recipe, std::nullopt, for_goal.part(0.85, 0.9));
      try_rivals(for_goal.part(0.9, 1));
    }
    if (options_.curve) trace_curve(progress.part(0.4, 1));
  }

  Tuned finish(SearchResult& result, const ProgressRange& progress) {
    if (!chosen_) choose_nearest(result, progress);
    Point& chosen = points_[*chosen_];
    chosen.figures.chosen = true;
    if (options_.widening) result.report.summary = widening_text(*chosen.allocation);
    std::ranges::stable_sort(points_, {}, [](const Point& point) { return point.figures.bytes; });
    for (Point& point : points_) result.report.curve.push_back(std::move(point.figures));
    result.chosen = std::move(chosen_candidate_.candidate);
    return std::move(chosen_candidate_);
  }

 private:
  double time_rate() const {
    double bytes = 1;
    double time = 1;
    for (const UnitPrices& unit : prices_) {
      bytes += unit.forms.front().bytes;
      double slowest = 0;
      for (const FormPrice& price : unit.forms)
        slowest = std::max(slowest, price.is_slow ? 0 : price.time);
      time += slowest;
    }
    const bool saves_bytes = !options_.widening || options_.widening->saving == Saving::Bytes;
    return (saves_bytes ? kTimeWeightOfSize : kTimeWeightOfSpeed) * bytes / time;
  }

  double expense_of(double bytes, double time) const { return bytes + time_rate_ * time; }

  /// Static layers take a few more bytes for their scales. They are what the recipe asks for, so
  /// leaving them for wider arithmetic always counts as a little dearer.
  double expense_of(const FormPrice& price, const UnitPrices& unit) const {
    double expense = expense_of(price.bytes, price.time);
    for (const FormPrice& given : unit.forms) {
      const bool is_static =
          given.form.arithmetic == Arithmetic::Given && given.activation_bits > 0;
      if (is_static && !given.is_slow && given.activation_bits != price.activation_bits &&
          (given.form.storage == price.form.storage || price.form.storage >= Storage::Float16)) {
        expense = std::max(expense, expense_of(given.bytes + kAddedOpBytes, given.time));
      }
    }
    return expense;
  }

  std::vector<Part> parts() const {
    std::vector<Part> parts;
    for (const UnitPrices& unit : prices_) {
      Part& part = parts.emplace_back();
      part.conversion_expense = expense_of(kAddedOpBytes, unit.conversion_time);
      for (const FormPrice& price : unit.forms) {
        part.options.push_back({expense_of(price, unit), price.error, price.activation_bits});
      }
    }
    return parts;
  }

  Assignment forms_of(const Allocation& allocation) const {
    Assignment forms;
    for (size_t unit = 0; unit < prices_.size(); ++unit)
      forms.push_back(prices_[unit].forms[allocation.picks[unit]].form);
    return forms;
  }

  double total_of(const Allocation& allocation, double FormPrice::* figure) const {
    double total = 0;
    for (size_t unit = 0; unit < prices_.size(); ++unit)
      total += prices_[unit].forms[allocation.picks[unit]].*figure;
    return total;
  }

  Assignment cheapest() const { return forms_of(Allocator(parts()).within(0)); }

  Model sized(const Recipe& recipe) const {
    return request_.build({model_, recipe, request_.start.statistics}, true);
  }
  uint64_t size_of(const Recipe& recipe) const { return written_size(sized(recipe)); }
  uint64_t size_of(const Assignment& forms) const { return size_of(space_.recipe_of(forms)); }
  bool fits(const Assignment& forms) const {
    return !options_.max_bytes || size_of(forms) <= *options_.max_bytes;
  }

  std::string widening_text(const Allocation& chosen) const {
    const Assignment forms = forms_of(chosen);
    size_t layers = 0;
    size_t wider = 0;
    for (size_t unit = 0; unit < forms.size(); ++unit) {
      for (const OpRef op : space_.ops_of(unit)) {
        if (weight_count(model_, op) == 0) continue;
        ++layers;
        if (space_.setting_at(op, forms[unit]) != space_.setting_at(op, {Storage::Given})) ++wider;
      }
    }
    const Allocation given{std::vector<size_t>(forms.size())};
    const auto times = [&](double FormPrice::* figure) {
      return decimal_text((total_of(chosen, figure) + 1) / (total_of(given, figure) + 1), 2);
    };
    return concat(
        "It keeps ", wider, " of ", layers, " layers wider, which makes the weights ",
        times(&FormPrice::bytes), " times as large",
        options_.widening->saving == Saving::IntegerWork
            ? ""
            : concat(" and the expected time ", times(&FormPrice::time), " times as long"),
        ".");
  }

  Point measure(const Allocation& allocation, const ProgressRange& progress) {
    for (const Point& known : points_) {
      if (known.allocation && known.allocation->picks == allocation.picks) return known;
    }
    return measure(space_.recipe_of(forms_of(allocation)), allocation, progress);
  }

  /// By its size alone. With nothing that fits, the smallest is wanted for the refusal's figures.
  bool could_be_answer(uint64_t bytes) const {
    const auto is_no_larger = [&](const Point& point) { return point.figures.bytes <= bytes; };
    return bytes <= options_.max_bytes.value_or(UINT64_MAX) || is_ethos(request_.target.runtime) ||
           std::ranges::none_of(points_, is_no_larger);
  }

  /// Runs in full those that could be the answer, by their size and a glance.
  void try_rivals(const ProgressRange& progress) {
    const std::vector<Recipe>& recipes = request_.rivals;
    std::set<std::pair<uint64_t, double>> seen;
    for (size_t number = 0; number < recipes.size() && !progress.is_out_of_time(); ++number) {
      const ProgressRange part = progress.step(number, recipes.size());
      const uint64_t bytes = shipped_size(sized(recipes[number]), request_.target.runtime);
      const bool is_met = chosen_ && points_[*chosen_].surplus_db >= 0;
      if (options_.has_quality_goal() && is_met && bytes >= points_[*chosen_].figures.bytes)
        continue;
      if (!could_be_answer(bytes)) continue;
      const double first_db = evaluator_.glance(recipes[number], part.part(0, 0.2));
      const double bar_db =
          options_.min_snr_db.value_or(chosen_ ? points_[*chosen_].figures.snr_db : -INFINITY);
      // On many models two recipes give the same file.
      if (first_db > bar_db - kScreeningSlackDb && seen.emplace(bytes, first_db).second)
        measure(recipes[number], std::nullopt, part.part(0.2, 1));
    }
  }

  Point measure(const Recipe& recipe, const std::optional<Allocation>& allocation,
                const ProgressRange& progress) {
    auto [tuned, model, score] = evaluator_.measure(recipe, progress);
    const Target& target = request_.target;
    points_.push_back(
        {allocation,
         {shipped_size(model, target.runtime), score.mean_db, score.worst_db,
          count_slowed_ops(model_, model, target), expected_speed(model_, model, target),
          count_precisions(model_, resolve_recipe(recipe, model_)), recipe, score.finding},
         score.surplus_db,
         expense_of(static_cast<double>(written_size(model)),
                    run_time(model, target, timed_platform(request_))),
         !arena_obstacle(model, target)});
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
    return budget >= largest_.expense ? largest_ : allocator_->within(budget);
  }

  /// The largest choice whose file, by its size without tuning, takes at most `bytes`. It also
  /// keeps any limit on the time.
  Allocation largest_within(double bytes) const {
    const double most_time = options_.widening ? options_.widening->most_time : INFINITY;
    const auto keeps_limits = [&](const Allocation& allocation) {
      if (std::isinf(bytes) && std::isinf(most_time)) return true;
      const Model model = sized(space_.recipe_of(forms_of(allocation)));
      return static_cast<double>(written_size(model)) <= bytes &&
             (std::isinf(most_time) || total_of(allocation, &FormPrice::time) <= most_time);
    };
    if (keeps_limits(largest_)) return largest_;
    double within = 0;
    const double step = std::max(std::min(bytes, largest_.expense) / 4096, 16.0);
    for (double beyond = largest_.expense; beyond - within > step;) {
      const double middle = (within + beyond) / 2;
      (keeps_limits(allocation_for(middle)) ? within : beyond) = middle;
    }
    return allocation_for(within);
  }

  /// Noises only roughly add up, so each measurement corrects the estimate for the next, between
  /// the largest budget that failed and the smallest that passed.
  void reach_quality(const ProgressRange& progress) {
    const Allocation top =
        largest_within(options_.max_bytes ? static_cast<double>(*options_.max_bytes) : INFINITY);
    const size_t steps = options_.is_brief ? kMostBriefGoalSteps : kMostGoalSteps;
    double failed = -1;
    double passed = INFINITY;
    double budget = allocator_->budget_for(1);
    for (size_t step = 0; step < steps; ++step) {
      const bool is_last_chance =
          std::isinf(passed) && (step + 1 == steps || progress.is_out_of_time());
      budget = is_last_chance ? top.expense : std::min(budget, top.expense);
      const Point point =
          measure(budget == top.expense ? top : allocation_for(budget), progress.step(step, steps));
      const double surplus_db = point.surplus_db;
      if (surplus_db >= 0) {
        passed = point.allocation->expense;
      } else {
        failed = budget;
      }
      const double gap = std::min(passed, top.expense) - failed;
      if (failed >= top.expense || passed == 0) break;
      if (!std::isinf(passed) && (gap <= kCloseEnough * point.expense || progress.is_out_of_time()))
        break;
      // Until one passes, each miss aims further past the goal.
      const double caution_db = std::isinf(passed) ? 0.5 * std::pow(2.0, step) : 0.2;
      budget = allocator_->budget_for(point.allocation->error *
                                      std::pow(10, (surplus_db - caution_db) / 10));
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
      const double extra = static_cast<double>(point.figures.bytes) -
                           static_cast<double>(size_of(forms_of(allocation)));
      room = std::min(limit - extra, static_cast<double>(size_of(forms_of(allocation))) - 1) -
             limit / 256 * step;
    }
    if (!chosen_) measure(allocation_for(0), progress.step(kSteps - 1, kSteps));
  }

  void trace_curve(const ProgressRange& progress) {
    const double int8_noise = total_of({std::vector<size_t>(prices_.size())}, &FormPrice::error);
    std::vector<double> budgets = {0};
    for (const double offset_db : kCurveOffsetsDb) {
      budgets.push_back(allocator_->budget_for(int8_noise * std::pow(10, -offset_db / 10)));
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
    chosen_candidate_ = evaluator_.measure(figures.recipe, progress).tuned;
  }

  const MixRequest& request_;
  const Model& model_;
  const SearchOptions& options_;
  Evaluator& evaluator_;
  PrecisionSpace space_;
  Prices prices_;
  double time_rate_ = 0;
  std::optional<Allocator> allocator_;
  Allocation largest_;
  std::vector<Point> points_;
  std::optional<size_t> chosen_;
  Tuned chosen_candidate_;
};

}  // namespace

Tuned mix_precisions(const MixRequest& request, Evaluator& evaluator, const ProgressRange& progress,
                     SearchResult& result) {
  const double probing_share = request.options.best ? 0.25 : 0.55;
  Mixer mixer(request, evaluator, progress.part(0, probing_share));
  mixer.run(progress.part(probing_share, 1));
  return mixer.finish(result, progress.part(1, 1));
}

}  // namespace bitpress
