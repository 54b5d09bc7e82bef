#include "core/propose/auto/choose.h"

#include <algorithm>
#include <exception>

#include "core/format/model/writer.h"
#include "core/graph/firmware/footprint.h"
#include "core/propose/search/fast_path.h"

namespace bitpress {
namespace {

/// No result may run slower than 0.8 of the original. This leaves room for the time table's error.
constexpr double kLeastExpectedSpeed = 0.85;

/// Losing less than this many nanoseconds is lost in the cost of calling the runtime at all.
constexpr double kUnnoticedTime = 10'000;

/// A candidate that misses the verdict by this much on its first samples is not run on the rest.
constexpr double kHopelessDb = 3;
class Chooser {
 public:
  explicit Chooser(const AutoRequest& request) : request_(request), check_(request.examiner) {}

  AutoChoice run(std::span<const Step> steps) && {
    for (const Step& step : steps) {
      if (step.needs_near_miss && !was_near_miss_) continue;
      was_near_miss_ = false;
      if (attempt(step)) break;
    }
    if (!best_) refuse();
    candidates_[best_->number].chosen = true;
    best_->choice.report = {summary(), std::move(candidates_), best_->is_tuned};
    return std::move(best_->choice);
  }

 private:
  struct Kept {
    AutoChoice choice;
    size_t number = 0;
    std::string description;
    bool is_tuned = false;
    std::pair<Standing, double> rank;  ///< Higher is better. The second is the margin in dB.
  };

  bool has_goal() const { return request_.seeks_start; }

  /// Under a goal, a metric is for the search's result alone.
  Thresholds step_thresholds() const {
    return has_goal() ? Thresholds{.max_accuracy_drop = request_.thresholds.max_accuracy_drop,
                                   .kinds = request_.thresholds.kinds}
                      : request_.thresholds;
  }

  /// Why a model is no candidate, whatever its quality; empty if it is one.
  std::string objection_to(const Step& step, const Model& model, const AutoCandidate& entry) const {
    // A size that the caller asked for outranks our own demands.
    if (step.is_asked_for && step.search.max_bytes) return {};
    if (request_.must_shrink && !has_goal() &&
        *entry.bytes > largest_result(request_.original_bytes)) {
      return concat("it takes ", 100 * *entry.bytes / request_.original_bytes,
                    "% of the original's size");
    }
    if (requires_integers(request_.target)) return {};
    if (const size_t count = count_slowed_ops(request_.model, model, request_.target)) {
      return concat(count, count == 1 ? " op" : " ops", " would leave the target's fast path");
    }
    if (!request_.must_shrink) return {};
    const auto [native, in_browser] = entry.speed.value_or(ExpectedSpeed());
    for (const auto& [platform, speed] :
         {std::pair(Platform::Native, native), std::pair(Platform::WebAssembly, in_browser)}) {
      if (speed >= kLeastExpectedSpeed ||
          (1 - speed) * run_time(model, request_.target, platform) < kUnnoticedTime) {
        continue;
      }
      return concat("it should run at only ", decimal_text(speed, 2), " times the original's speed",
                    platform == Platform::Native ? "" : " on LiteRT.js");
    }
    if (!std::isinf(step.most_time) && run_time(model, request_.target) > step.most_time)
      return "a form that needs no ranges should be faster";
    return {};
  }

  /// Whether the step's candidate ends the search.
  bool attempt(const Step& step) {
    AutoCandidate& entry = candidates_.emplace_back(step.name);
    if (std::ranges::contains(request_.feedback.ruled_out, step.name)) {
      entry.finding = "LiteRT does not run it correctly";
      return false;
    }
    AutoChoice choice{.result = {{request_.model, step.recipe(), request_.statistics}},
                      .was_searched = step.search.is_wanted(),
                      .thresholds = step_thresholds()};
    if (choice.was_searched) {
      try {
        choice.result = remembered(request_.earlier, &EarlierRuns::searches, step.name, [&] {
          return request_.search(choice.result.chosen.recipe, step.search);
        });
        if (const auto& miss = choice.result.missed_goal) fail(ErrorKind::GoalNotMet, *miss);
      } catch (const Error& error) {
        if (step.is_asked_for || error.kind() == ErrorKind::OutOfMemory ||
            error.kind() == ErrorKind::Internal) {
          throw;
        }
        entry.finding = concat("it could not be made. ", error.what());
        return false;
      }
    }
    Model model;
    try {
      model = request_.build(choice.result.chosen, false);
      require_arena(model, request_.target);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::GoalNotMet) {
        refusal_ = std::current_exception();
        entry.finding = "its arena is past the limit";
        // Plain int8 needs the least, so no later candidate fits where that does not.
        return !choice.was_searched;
      }
      // Tuning may rewrite the ops that have no integer form.
      if (error.kind() != ErrorKind::Unsupported || !request_.target.integer_only) throw;
      refusal_ = std::current_exception();
      entry.finding = "some of its ops have no integer form";
      return false;
    }
    entry.bytes = written_size(model);
    entry.speed = expected_speed(request_.model, model, request_.target);
    entry.recipe = choice.result.chosen.recipe;
    entry.is_tuned = step.search.best;
    entry.finding = objection_to(step, model, entry);
    if (!entry.finding.empty()) return false;

    const auto& scores = request_.feedback.metric_scores;
    if (!has_goal() && scores.contains(step.name)) choice.thresholds.metric = scores.at(step.name);
    const auto is_hopeless = [&](const Validation& first) {
      return judge(first, check_.grounds(), step_thresholds()).margin_db.value_or(0) < -kHopelessDb;
    };
    choice.measurement = remembered(request_.earlier, &EarlierRuns::measurements, step.name,
                                    [&] { return check_.measure(model, is_hopeless); });
    const Verdict verdict = check_.verdict(*choice.measurement, choice.thresholds);
    if (verdict.margin_db && choice.measurement->validation)
      entry.snr_db = choice.measurement->validation->worst_snr_db;
    if (!verdict.margin_db && check_.can_run() && request_.must_shrink &&
        step.name != kSafestStep) {
      entry.finding = "no output shows how much it loses";
      return false;
    }
    const Verdict aimed = judged_by(step.requirement, verdict, choice);
    const bool is_within = verdict.standing > Standing::Over;
    const bool is_good = is_within && !aimed.fails();
    was_near_miss_ = is_within;
    entry.finding = !is_within || is_good
                        ? verdict.finding
                        : concat("it leaves too little room for other data: ", aimed.finding);
    const std::pair rank(std::min(verdict.standing, Standing::Thin), verdict.margin_db.value_or(0));
    if (is_good || !best_ || rank > best_->rank) {
      best_ = {std::move(choice), candidates_.size() - 1, step.description, step.search.best, rank};
    }
    return is_good;
  }

  Verdict judged_by(Requirement requirement, const Verdict& verdict,
                    const AutoChoice& choice) const {
    const std::optional<Validation>& validation = choice.measurement->validation;
    if (requirement == Requirement::Pass || !validation) return verdict;
    return judge(*validation, check_.grounds(), choice.thresholds, kAimLimits);
  }

  std::string summary() const {
    const std::string& description = best_->description;
    if (best_->rank.first == Standing::Beyond) {
      return concat("Nothing is both good and smaller. The nearest is ", description, ".");
    }
    std::string others;
    for (const AutoCandidate& other : candidates_) {
      if (!other.chosen) others += concat(others.empty() ? "" : ", ", other.name);
    }
    const std::string first = concat("Chose ", description);
    if (!check_.can_run())
      return concat(first, ", as the safest choice for a model that was not run.");
    // Whether the samples count as set aside depends on the choice, so the verdict says that.
    const std::string evidence = is_real(check_.basis())
                                     ? concat("on the ", request_.evidence)
                                     : evidence_text(check_.basis(), check_.sample_count());
    if (!request_.flaws.text().empty() && request_.must_shrink) {
      return concat(first, ", which takes no ranges from the samples. ", request_.flaws.text());
    }
    const std::string& widened = best_->choice.result.report.summary;
    if (others.empty())
      return concat(first, ", the fastest candidate, which holds up ", evidence, ".");
    return concat(first, ", which holds up ", evidence, ", after trying ", others, ".",
                  widened.empty() ? "" : " ", widened);
  }

  [[noreturn]] void refuse() const {
    if (refusal_) std::rethrow_exception(refusal_);
    fail(request_.feedback.ruled_out.empty() ? ErrorKind::Unchanged : ErrorKind::Degraded,
         "Nothing is both good and smaller than this model.",
         check_.can_run() ? "" : concat(" Narrower types cannot be checked. ", check_.obstacle()),
         " Name a recipe to quantize it all the same.", candidate_lines(candidates_));
  }

  const AutoRequest& request_;
  const Examiner& check_;
  std::vector<AutoCandidate> candidates_;
  std::optional<Kept> best_;
  std::exception_ptr refusal_;
  bool was_near_miss_ = false;
};

}  // namespace

std::string candidate_lines(std::span<const AutoCandidate> candidates) {
  std::string text;
  for (const AutoCandidate& one : candidates) text += concat("\n  ", one.name, ": ", one.finding);
  return text;
}

AutoChoice choose_automatically(const AutoRequest& request, std::span<const Step> steps) {
  return Chooser(request).run(steps);
}

}  // namespace bitpress
