#include "core/propose/auto/steps.h"

#include <memory>

#include "core/propose/auto/proposals.h"
#include "core/propose/search/tuner.h"
#include "core/validate/synthetic.h"

namespace bitpress {
namespace {

/// How far inside the aim the two mixes of weights lie.
constexpr double kMixMarginDb = 1;
constexpr double kWiderMixMarginDb = 8;

/// Static int8 may be expected to take this many times as long as the best form without ranges. The
/// time table is no finer than that.
constexpr double kTimeTolerance = 1.1;

/// Looking for static regions takes several times as long as all else. It is tried where whole
/// static int8 would take at most the first share of the fallback's time, and a mix must stay under
/// the second.
constexpr double kPromisingTimeShare = 0.6;
constexpr double kMixedTimeShare = 0.85;

/// The entry subgraphs that no real sample judges.
std::vector<SubgraphIndex> unsampled_parts(const Check& check) {
  const auto real = is_real(check.basis()) ? check.samples().subspan(check.fill_ins().size())
                                           : std::span<const Sample>();
  return unsampled_entries(check.original(), real);
}

class Ladder {
 public:
  explicit Ladder(const StepRequest& request)
      : request_(request),
        job_(request.job),
        check_(request.check),
        proposals_(std::make_shared<Proposals>(job_.model, job_.target, unsampled_parts(check_),
                                               !request.options.max_bytes)),
        tuning_(request.options) {
    // With a goal, the steps only find the recipe that the search starts from.
    tuning_.min_snr_db.reset();
    tuning_.max_bytes.reset();
    tuning_.curve = false;
    tuning_.best = tuning_.best && !job_.seeks_start && !has_flaws();
  }

  std::vector<Step> integer_steps() const {
    // Ranges from a handful of samples would clip the inputs that take a rare branch in use.
    const auto int8 = [proposals = proposals_, rare = job_.target.avoids_float()
                                                          ? std::vector<SubgraphIndex>()
                                                          : check_.rare_branches()] {
      return proposals->all_integer(rare);
    };
    const Step plain{"static", "static int8", int8};
    if (!is_real(check_.basis()) || job_.seeks_start || has_flaws()) return {plain};
    std::vector<Step> steps;
    if (!tuning_.best) steps.push_back(plain);
    SearchOptions tuned = tuning_;
    tuned.best = true;
    steps.push_back({"static-tuned", "static int8, tuned on the samples", int8, Requirement::Pass,
                     tuned, tuning_.best});
    const char* mix = "static int8, with wider types in its most sensitive layers";
    tuned.widening = {kPassLimits, kWideningMarginDb, Saving::Time};
    steps.push_back({"static-mixed", mix, int8, Requirement::Pass, tuned});
    tuned.widening = {kAimLimits, kMixMarginDb, Saving::Time};
    steps.push_back({"static-mixed-wider", mix, int8, Requirement::Pass, tuned});
    return steps;
  }

  std::vector<Step> usual_steps() const {
    const Step dynamic = plain_step("dynamic", "dynamic int8", &Proposals::dynamic);
    const Step weight_only =
        plain_step("weight-only", "int8 weights with float arithmetic", &Proposals::weight_only);
    const Step float16{kSafestStep, "float16 weights",
                       [proposals = proposals_] { return proposals->float16(); },
                       Requirement::Pass};
    // Large models bear int8 well, and would not fit in memory with their weights widened.
    if (!check_.can_run())
      return {check_.is_too_large() || job_.target.is_litert_lm ? dynamic : float16};

    const bool may_run_on_gpu = job_.target.may_run_on_gpu();
    const bool gains = proposals_->gains_from_dynamic();
    std::vector<Step> steps = static_steps(may_run_on_gpu || gains ? dynamic : weight_only);
    if (may_run_on_gpu || gains) steps.push_back(dynamic);
    if (!may_run_on_gpu && gains && !job_.seeks_start) {
      steps.push_back({.name = "dynamic-mixed",
                       .description = "dynamic int8, with wider types in the most sensitive layers",
                       .recipe = dynamic.recipe,
                       .requirement = Requirement::Pass,
                       .search = mixing({kAimLimits, kMixMarginDb, Saving::Time}),
                       .needs_near_miss = true});
    }
    if (!may_run_on_gpu) steps.push_back(weight_only);
    if (job_.seeks_start) return steps;
    const auto plain = steps.back().recipe;
    const char* mix = "int8 weights, with wider ones in the most sensitive layers";
    steps.push_back({"mixed", mix, plain, Requirement::Pass, mixing({kAimLimits, kMixMarginDb})});
    steps.push_back(
        {"mixed-wider", mix, plain, Requirement::Pass, mixing({kAimLimits, kWiderMixMarginDb})});
    steps.push_back(float16);
    return steps;
  }

 private:
  bool has_flaws() const { return !job_.flaws.text().empty(); }

  Step plain_step(const char* name, const char* description,
                  Recipe (Proposals::*recipe)() const) const {
    return {name,
            description,
            [proposals = proposals_, recipe] { return (*proposals.*recipe)(); },
            Requirement::Aim,
            tuning_,
            tuning_.best};
  }

  SearchOptions mixing(const Widening& widening) const {
    SearchOptions options = tuning_;
    options.widening = widening;
    if (job_.must_shrink) options.max_bytes = largest_result(job_.original_bytes);
    return options;
  }

  double time_of(const Step& step) const {
    return run_time(job_.build({job_.model, step.recipe(), job_.statistics}, true), job_.target);
  }

  Step static_step(const char* name, const char* description, const SearchOptions& options) const {
    const auto recipe = [proposals = proposals_, &statistics = job_.statistics,
                         has_integer_ports = !job_.must_shrink,
                         wide_outputs = !request_.integer_outputs,
                         opens_gates = options.best && options.methods.has(Method::Gates)] {
      return proposals->static_int8(statistics, has_integer_ports, wide_outputs, opens_gates);
    };
    return {
        name, description, recipe, Requirement::Aim, options, tuning_.best && !options.widening};
  }

  /// `fallback` is the first step that needs no ranges.
  std::vector<Step> static_steps(const Step& fallback) const {
    // The GPU computes in floats whatever is stored, and takes int8 weights only in dynamic ops.
    const bool is_wanted =
        request_.integer_inputs || request_.integer_outputs ||
        (job_.target.runtime != Runtime::Gpu && is_convolutional(job_.model) && check_.can_prove());
    if (!is_wanted || job_.statistics.tensors.empty() || job_.statistics.from_random_samples)
      return {};
    const double fallback_time = job_.must_shrink ? time_of(fallback) : INFINITY;
    std::vector<Step> steps{static_step("static", "static int8", tuning_)};
    const bool is_costly = !is_cheap_to_tune(job_.model, request_.search_sample_count);
    const bool may_tune = !job_.seeks_start && check_.can_prove();
    SearchOptions tuned = tuning_;
    tuned.is_brief = !tuned.best;
    tuned.best = true;
    if (may_tune && !tuning_.best) {
      steps.push_back(static_step("static-tuned", "static int8, tuned on the samples", tuned));
      steps.back().needs_near_miss = is_costly;
    }
    for (Step& step : steps) step.most_time = kTimeTolerance * fallback_time;
    if (may_tune && job_.must_shrink && time_of(steps[0]) < kPromisingTimeShare * fallback_time) {
      tuned.widening = {kAimLimits, 0, Saving::Time, kMixedTimeShare * fallback_time};
      steps.push_back(static_step(
          "static-mixed", "static int8, with wider types in its most sensitive layers", tuned));
      steps.back().needs_near_miss = true;
      steps.back().most_time = fallback_time;
    }
    return steps;
  }

  const StepRequest& request_;
  const AutoRequest& job_;
  const Check& check_;
  std::shared_ptr<const Proposals> proposals_;
  SearchOptions tuning_;
};

}  // namespace

std::vector<Step> steps_for(const StepRequest& request) {
  const Ladder ladder(request);
  return requires_integers(request.job.target) ? ladder.integer_steps() : ladder.usual_steps();
}

}  // namespace bitpress
