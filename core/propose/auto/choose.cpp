#include "core/propose/auto/choose.h"

#include <algorithm>
#include <exception>

#include "core/fit/layers.h"
#include "core/format/model/writer.h"
#include "core/graph/firmware/footprint.h"
#include "core/propose/auto/proposals.h"
#include "core/propose/search/tuner.h"
#include "core/rules/recipe/parse.h"
#include "core/validate/synthetic.h"

namespace bitpress {
namespace {

/// A result that is larger than this share of the original is not worth its error.
constexpr double kLargestShare = 0.9;
/// Past this share of the work, converting around float ops takes the time that integers save.
constexpr double kMostConversionShare = 0.15;
/// A candidate that misses the verdict by this much on its first samples is not run on the rest.
constexpr double kHopelessDb = 3;
/// How far inside the aim the two mixes lie.
constexpr double kMixMarginDb = 1;
constexpr double kWiderMixMarginDb = 8;

constexpr const char* kSafestStep = "float16";

enum class Requirement : uint8_t {
  Aim,
  /// The search already aimed for a margin on its own samples, so this candidate only has to pass.
  Pass,
};

struct Step {
  std::string name;
  std::string description;
  std::function<Recipe()> recipe;
  Requirement requirement = Requirement::Aim;
  SearchOptions search;
  /// Tuning or mixing takes several times as long as all the rest. That pays only where the step
  /// before it already kept the limits, and lacked nothing but room.
  bool needs_near_miss = false;
  bool is_static = false;
};

double conversion_cost(const Model& model) {
  double cost = 0;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
      const Operator& op = model[OpRef{subgraph, index}];
      if ((op.code == OpCode::Quantize || op.code == OpCode::Dequantize) &&
          !model.is_constant(model[TensorRef{subgraph, op.input(0)}])) {
        cost += op_cost(model, {subgraph, index});
      }
    }
  }
  return cost;
}

/// The entry subgraphs that no real sample judges.
std::vector<SubgraphIndex> unsampled_parts(const Check& check) {
  const auto real = is_real(check.basis()) ? check.samples().subspan(check.fill_ins().size())
                                           : std::span<const Sample>();
  return unsampled_entries(check.original(), real);
}

class Chooser {
 public:
  explicit Chooser(const AutoRequest& request)
      : request_(request),
        check_(request.check),
        proposals_(request.model, request.target, unsampled_parts(request.check)),
        must_shrink_(!requires_integers(request.target) && !request.integer_inputs &&
                     !request.integer_outputs),
        largest_bytes_(static_cast<uint64_t>(kLargestShare * request.original_bytes)) {
    // With a goal, the steps only find the recipe that the search starts from.
    tuning_ = request.options;
    tuning_.min_snr_db.reset();
    tuning_.max_bytes.reset();
    tuning_.curve = false;
    tuning_.best = tuning_.best && !request.options.mixes_precisions() && !has_flaws();
  }

  AutoChoice run() && {
    for (const Step& step : requires_integers(request_.target) ? integer_steps() : usual_steps()) {
      if (step.needs_near_miss && !was_near_miss_) continue;
      was_near_miss_ = false;
      if (attempt(step)) break;
    }
    if (!best_) refuse();
    AutoChoice choice = std::move(best_->choice);
    candidates_[best_->number].chosen = true;
    choice.report = {summary(), std::move(candidates_), best_->is_tuned};
    return choice;
  }

 private:
  struct Kept {
    AutoChoice choice;
    size_t number = 0;
    std::string description;
    bool is_tuned = false;
    std::pair<Standing, double> rank;  ///< Higher is better. The second is the margin in dB.
  };

  SearchOptions mixing(double margin_db) const {
    SearchOptions options = tuning_;
    options.aim_margin_db = margin_db;
    if (must_shrink_) options.max_bytes = largest_bytes_;
    return options;
  }

  bool has_flaws() const { return !request_.flaws.text().empty(); }

  bool has_goal() const { return request_.options.mixes_precisions(); }

  /// Under a goal, a metric is for the search's result alone.
  Thresholds step_thresholds() const {
    return has_goal() ? Thresholds{.max_accuracy_drop = request_.thresholds.max_accuracy_drop,
                                   .kinds = request_.thresholds.kinds}
                      : request_.thresholds;
  }

  std::vector<Step> integer_steps() const {
    // Ranges from a handful of samples would clip the inputs that take a rare branch in use.
    const auto int8 = [this] {
      return proposals_.all_integer(request_.target.avoids_float() ? std::vector<SubgraphIndex>()
                                                                   : check_.rare_branches());
    };
    std::vector<Step> steps;
    if (!tuning_.best) steps.push_back({"static", "static int8", int8, Requirement::Aim, tuning_});
    if (!is_real(check_.basis()) || has_goal() || has_flaws()) {
      return steps.empty() ? std::vector<Step>{{"static", "static int8", int8}} : steps;
    }
    SearchOptions tuned = tuning_;
    tuned.best = true;
    steps.push_back(
        {"static-tuned", "static int8, tuned on the samples", int8, Requirement::Pass, tuned});
    tuned.aim_margin_db = kMixMarginDb;
    steps.push_back({"static-mixed", "static int8, with wider types in its most sensitive layers",
                     int8, Requirement::Pass, tuned});
    return steps;
  }

  std::vector<Step> static_steps() const {
    const auto step = [this](const char* name, const char* description,
                             const SearchOptions& options) {
      const bool opens_gates = options.best && options.methods.has(Method::Gates);
      const auto recipe = [this, opens_gates] {
        return proposals_.static_int8(request_.statistics, !request_.integer_outputs, opens_gates);
      };
      return Step{name, description, recipe, Requirement::Aim, options, false, true};
    };
    std::vector<Step> steps{step("static", "static int8", tuning_)};
    if (!tuning_.best && !has_goal() && check_.can_prove()) {
      SearchOptions tuned = tuning_;
      tuned.best = tuned.is_brief = true;
      steps.push_back(step("static-tuned", "static int8, tuned on the samples", tuned));
      steps.back().needs_near_miss =
          !is_cheap_to_tune(request_.model, request_.search_sample_count);
    }
    return steps;
  }

  std::vector<Step> usual_steps() const {
    const Step dynamic{"dynamic", "dynamic int8", [this] { return proposals_.dynamic(); },
                       Requirement::Aim, tuning_};
    const Step float16{kSafestStep, "float16 weights", [this] { return proposals_.float16(); },
                       Requirement::Pass};
    // Large models bear int8 well, and would not fit in memory with their weights widened.
    if (!check_.can_run())
      return {check_.is_too_large() || request_.target.is_litert_lm ? dynamic : float16};

    std::vector<Step> steps;
    // The GPU computes in floats whatever is stored, and takes int8 weights only in dynamic ops.
    const bool is_gpu = request_.target.runtime == Runtime::Gpu;
    const bool wants_static = request_.integer_inputs || request_.integer_outputs ||
                              (!is_gpu && is_convolutional(request_.model) && check_.can_prove());
    if (wants_static && !request_.statistics.tensors.empty() &&
        !request_.statistics.from_random_samples) {
      steps = static_steps();
    }
    const bool may_run_on_gpu = request_.target.may_run_on_gpu();
    if (may_run_on_gpu || proposals_.gains_from_dynamic()) steps.push_back(dynamic);
    if (!may_run_on_gpu && proposals_.gains_from_dynamic() && !has_goal()) {
      steps.push_back({"dynamic-mixed",
                       "dynamic int8, with wider types in the most sensitive layers",
                       dynamic.recipe, Requirement::Pass, mixing(kMixMarginDb), true});
    }
    if (!may_run_on_gpu) {
      steps.push_back({"weight-only", "int8 weights with float arithmetic",
                       [this] { return proposals_.weight_only(); }, Requirement::Aim, tuning_});
    }
    const auto plain = steps.back().recipe;
    if (has_goal()) return steps;
    const std::string mix = "int8 weights, with wider ones in the most sensitive layers";
    steps.push_back({"mixed", mix, plain, Requirement::Pass, mixing(kMixMarginDb)});
    steps.push_back({"mixed-wider", mix, plain, Requirement::Pass, mixing(kWiderMixMarginDb)});
    steps.push_back(float16);
    return steps;
  }

  /// Why a model is no candidate, whatever its quality; empty if it is one.
  std::string objection_to(const Step& step, const Model& model, uint64_t bytes) const {
    if (must_shrink_ && !has_goal() && bytes > largest_bytes_) {
      return concat("it takes ", 100 * bytes / request_.original_bytes, "% of the original's size");
    }
    if (requires_integers(request_.target)) return {};
    if (const size_t count = count_slowed_ops(request_.model, model, request_.target)) {
      return concat(count, count == 1 ? " op" : " ops", " would leave the target's fast path");
    }
    if (step.is_static && must_shrink_ &&
        conversion_cost(model) - conversion_cost(request_.model) >
            kMostConversionShare * inference_cost(request_.model)) {
      return "converting around its float ops would make it slow";
    }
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
        // The caller's own search must work. Ours may lack the samples, the memory or the room.
        const bool is_ours = step.search.aim_margin_db || !request_.options.best;
        if (!is_ours || error.kind() == ErrorKind::OutOfMemory ||
            error.kind() == ErrorKind::Internal) {
          throw;
        }
        entry.finding = concat("it could not be made. ", error.what());
        return false;
      }
    }
    Model model;
    try {
      model = request_.build(choice.result.chosen);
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
    entry.finding = objection_to(step, model, *entry.bytes);
    if (!entry.finding.empty()) return false;

    const auto& scores = request_.feedback.metric_scores;
    if (!has_goal() && scores.contains(step.name)) choice.thresholds.metric = scores.at(step.name);
    const auto is_hopeless = [&](const Validation& first) {
      return judge(first, check_.grounds(), step_thresholds()).margin_db.value_or(0) < -kHopelessDb;
    };
    choice.measurement = remembered(request_.earlier, &EarlierRuns::measurements, step.name,
                                    [&] { return check_.measure(model, is_hopeless); });
    const Verdict verdict = check_.verdict(*choice.measurement, choice.thresholds);
    if (!verdict.margin_db && check_.can_run() && must_shrink_ && step.name != kSafestStep) {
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
                                     ? "on the samples"
                                     : evidence_text(check_.basis(), check_.sample_count());
    if (has_flaws() && must_shrink_) {
      return concat(first, ", which takes no ranges from the samples. ", request_.flaws.text());
    }
    if (others.empty())
      return concat(first, ", the fastest candidate, which holds up ", evidence, ".");
    return concat(first, ", which holds up ", evidence, ", after trying ", others, ".");
  }

  [[noreturn]] void refuse() const {
    if (refusal_) std::rethrow_exception(refusal_);
    fail(request_.feedback.ruled_out.empty() ? ErrorKind::Unchanged : ErrorKind::Degraded,
         "Nothing is both good and smaller than this model.",
         check_.can_run() ? "" : concat(" Narrower types cannot be checked. ", check_.obstacle()),
         " Name a recipe to quantize it all the same.", candidate_lines(candidates_));
  }

  const AutoRequest& request_;
  const Check& check_;
  Proposals proposals_;
  bool must_shrink_;
  uint64_t largest_bytes_;
  SearchOptions tuning_;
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

AutoChoice choose_automatically(const AutoRequest& request) { return Chooser(request).run(); }

}  // namespace bitpress
