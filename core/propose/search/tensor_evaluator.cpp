#include "core/propose/search/tensor_evaluator.h"

#include <algorithm>
#include <cmath>

#include "core/base/tasks.h"
#include "core/fit/layers.h"
#include "core/run/runtime/memory_plan.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {
namespace {

/// The multiplications that all probes together should and may take, and the bounds on their units
/// and samples.
constexpr double kProbeCost = 1.5e11;
constexpr double kMostProbeCost = 4 * kProbeCost;
constexpr double kFewestUnits = 16;
constexpr double kMostUnits = 32;
constexpr double kFewestProbeSamples = 6;
constexpr double kMostProbeSamples = 48;

/// A language model's run gives many answers. This many tell as much as one sample of another
/// model.
constexpr double kTokensASample = 32;
constexpr size_t kFewestWindows = 4;

constexpr double kGlanceSamples = 8;

double worth_of_sample(const Model& model) {
  return std::max(static_cast<double>(scored_tokens(model)) / kTokensASample, 1.0);
}

/// The fill-ins, and then as many of the samples as tell enough.
std::vector<Sample> judged_samples(std::span<const Sample> samples, const SearchRequest& request) {
  const auto count =
      static_cast<size_t>(static_cast<double>(samples.size()) / worth_of_sample(request.model));
  std::vector<Sample> all(request.fill_ins.begin(), request.fill_ins.end());
  all.append_range(samples.first(std::min(std::max(count, kFewestWindows), samples.size())));
  return all;
}

class TensorEvaluator final : public Evaluator {
 public:
  TensorEvaluator(const SearchRequest& request, std::span<const Sample> samples, const Tuner* tuner,
                  const ProgressRange& progress)
      : request_(request),
        tuner_(tuner),
        samples_(judged_samples(samples, request)),
        scorer_(request.original, samples_, request.state, request.thresholds.kinds,
                ticks_of(progress.part(0, 0.3))),
        start_(tuner ? tuner->starting_point(request.recipe, progress.part(0.3, 1))
                     : plain(request.recipe)) {}

  /// A model that is too costly for the budget even on the fewest samples gets larger units.
  size_t most_units() const override {
    const double each =
        static_cast<double>(first_samples(kFewestProbeSamples)) * inference_cost(request_.model);
    return static_cast<size_t>(std::clamp(kMostProbeCost / (each + 1), kFewestUnits, kMostUnits));
  }

  bool is_costly() const override { return false; }
  const Candidate& start() const override { return start_; }

  std::vector<std::optional<double>> probe(const PrecisionSpace& space,
                                           std::span<const Probe> probes,
                                           const ProgressRange& progress) override {
    const double affordable =
        kProbeCost / (static_cast<double>(probes.size()) * inference_cost(request_.model));
    const size_t samples = std::max(
        first_samples(kFewestProbeSamples),
        static_cast<size_t>(std::min(affordable, kMostProbeSamples)) + request_.fill_ins.size());
    std::vector<std::optional<double>> errors(probes.size());
    const auto run = [&](size_t number) {
      if (progress.is_out_of_time()) return;
      errors[number] = score_of(alone(space, probes[number]), scorer_, request_,
                                progress.step(number, probes.size()),
                                {.most_samples = samples, .is_brief = true})
                           .relative_noise;
    };
    for_each_task(probes.size(), run, {.thread_bytes = run_bytes(start_.model)});
    return errors;
  }

  Measured measure(const Recipe& recipe, const ProgressRange& progress) override {
    Tuned tuned = tuner_ ? tuner_->tune(recipe, progress.part(0, 0.85)) : Tuned{plain(recipe)};
    Model model = request_.build(tuned.candidate, false);
    Score score = score_of(model, scorer_, request_, progress.part(tuner_ ? 0.85 : 0, 1));
    // Tuning flatters the samples that it saw, so the held-out ones have their own say. They are
    // too few for the verdict's worst columns and counts, so for those they only tell how much it
    // does.
    if (tuner_ && request_.options.min_snr_db) {
      score.surplus_db = std::min(score.surplus_db, tuned.score.surplus_db);
    } else if (tuner_) {
      score.surplus_db -= std::max(score.mean_db - tuned.score.mean_db, 0.0);
    }
    return {std::move(tuned), std::move(model), score};
  }

  double glance(const Recipe& recipe, const ProgressRange& progress) override {
    return score_of(request_.build(plain(recipe), false), scorer_, request_, progress,
                    {.most_samples = first_samples(kGlanceSamples), .is_brief = true})
        .mean_db;
  }

 private:
  Candidate plain(const Recipe& recipe) const {
    return {request_.model, recipe, request_.statistics};
  }

  /// How many of the scorer's samples tell as much as `count` ordinary ones.
  size_t first_samples(double count) const {
    return static_cast<size_t>(std::ceil(count / worth_of_sample(request_.model))) +
           request_.fill_ins.size();
  }

  Model alone(const PrecisionSpace& space, Probe probe) const {
    Assignment assignment = space.uniform(kExact);
    assignment[probe.unit] = probe.form;
    ResolvedRecipe settings = space.settings_in(start_, assignment);
    for (SubgraphSettings& subgraph : settings.subgraphs) subgraph.input = subgraph.output = {};
    // The rest of a probe is in float, whatever the result must be.
    Target target = request_.target;
    target.integer_only = false;
    // The tuned ranges are for int8, and would clip wider activations for nothing.
    const PlanOverrides* ranges =
        probe.form.arithmetic == Arithmetic::Given ? &start_.overrides : nullptr;
    return rewrite(start_.model,
                   make_plan({start_.model, settings, start_.statistics, target, ranges}))
        .model;
  }

  const SearchRequest& request_;
  const Tuner* tuner_;
  std::vector<Sample> samples_;
  Scorer scorer_;
  Candidate start_;
};

}  // namespace

std::unique_ptr<Evaluator> tensor_evaluator(const SearchRequest& request,
                                            std::span<const Sample> samples, const Tuner* tuner,
                                            const ProgressRange& progress) {
  return std::make_unique<TensorEvaluator>(request, samples, tuner, progress);
}

}  // namespace bitpress
