#include "core/pipeline/quantize.h"

#include "core/format/model/writer.h"
#include "core/graph/normalize/npu_forms.h"
#include "core/pipeline/assemble.h"
#include "core/pipeline/gates.h"
#include "core/pipeline/statistics_use.h"
#include "core/propose/auto/steps.h"

namespace bitpress {
namespace {

bool is_integer_port(std::optional<TensorType> type) {
  return type.value_or(TensorType::Float32) != TensorType::Float32;
}

/// A search that misses its quality on the held-out samples aims higher, this many times.
constexpr int kMostRetries = 2;
constexpr double kRetryMarginDb = 1;

Normalized normalized_for(const Model& original, const Target& target) {
  Normalized normalized = normalize(original);
  if (is_ethos(target.runtime)) use_npu_forms(normalized.model);
  return normalized;
}

CheckRequest check_request(const QuantizeJob& job, bool is_fitted) {
  return {job.validation_samples, {basis_of(job, is_fitted), job.grounds.flaws},
          job.options.state,      job.options.thresholds.kinds,
          &job.statistics,        job.progress};
}

SearchResult search_from(const Candidate& start, const Check& check, const QuantizeJob& job,
                         const SearchOptions& search_options) {
  const QuantizeOptions& options = job.options;
  const bool has_own = !job.search_samples.empty() || check.basis() != Basis::Synthetic;
  const std::span<const Sample> samples = has_own ? job.search_samples : check.samples();
  const bool is_made_up = job.search_samples.empty() || job.grounds.basis == Basis::Random;
  return search({start.model, start.recipe, start.statistics, samples, options.target,
                 search_options, check.original(), options.state,
                 is_made_up ? Basis::Synthetic : Basis::Calibration,
                 Thresholds{.max_accuracy_drop = options.thresholds.max_accuracy_drop,
                            .kinds = options.thresholds.kinds},
                 builder_for(options), job.progress, check.fill_ins(),
                 search_options.tries_plain_recipes && check.can_prove()});
}

/// By how many dB the result exceeds the quality that was asked for, on the check's samples.
double surplus_of(const Measurement& measurement, const Check& check,
                  const QuantizeOptions& options) {
  double surplus_db = INFINITY;
  if (!measurement.validation) return surplus_db;
  if (options.search.widening) {
    const Verdict verdict = check.verdict(measurement, options.thresholds);
    // A figure that is past its limit by no more than chance has a margin, yet does not pass.
    if (verdict.standing <= Standing::Over)
      surplus_db = std::min(verdict.margin_db.value_or(0), -kWideningMarginDb);
  }
  const double promised_db = options.search.min_snr_db.value_or(-INFINITY);
  for (const OutputFigures& figures : measurement.validation->figures) {
    if (figures.fidelity && figures.role == SampleRole::Ordinary &&
        figures.kind != OutputKind::Silent)
      surplus_db = std::min(surplus_db, figures.fidelity->snr_db - promised_db);
  }
  return surplus_db;
}

/// Searches from `start` for the caller's own goal or effort.
void search_as_asked(const Candidate& start, const Check& check, const QuantizeJob& job,
                     bool is_auto, AutoChoice& choice) {
  const QuantizeOptions& options = job.options;
  SearchOptions asked = options.search;
  asked.tries_plain_recipes = is_auto;
  const auto search_once = [&](int retries) {
    return remembered(job.earlier, &EarlierRuns::searches, concat("the caller's, retry ", retries),
                      [&] { return search_from(start, check, job, asked); });
  };
  choice.result = search_once(0);
  choice.was_searched = true;
  choice.thresholds = options.thresholds;
  choice.measurement.reset();
  for (int retries = 0;
       asked.has_quality_goal() && is_real(check.basis()) && !choice.result.missed_goal;
       ++retries) {
    choice.measurement = check.measure(builder_for(options)(choice.result.chosen, false), nullptr);
    const double surplus_db = surplus_of(*choice.measurement, check, options);
    if (surplus_db >= 0 || retries == kMostRetries || choice.result.report.out_of_time) return;
    if (asked.min_snr_db) *asked.min_snr_db += kRetryMarginDb - surplus_db;
    if (asked.widening) asked.widening->margin_db -= surplus_db;
    SearchResult higher = search_once(retries + 1);
    if (higher.missed_goal) return;
    choice.result = std::move(higher);
  }
}

AutoChoice choose_for(const Candidate& start, uint64_t original_bytes, const Check& check,
                      const SampleFlaws& flaws, const QuantizeJob& job) {
  const QuantizeOptions& options = job.options;
  const auto search = [&](const Recipe& recipe, const SearchOptions& search_options) {
    return search_from({start.model, recipe, start.statistics}, check, job, search_options);
  };
  const AutoRequest request{
      .model = start.model,
      .statistics = start.statistics,
      .original_bytes = original_bytes,
      .target = options.target,
      .must_shrink = !requires_integers(options.target) && !has_integer_ports(options),
      .seeks_start = options.search.mixes_precisions(),
      .thresholds = options.thresholds,
      .feedback = options.feedback,
      .examiner = check,
      .flaws = flaws,
      .build = builder_for(options),
      .search = search,
      .earlier = job.earlier};
  return choose_automatically(
      request, steps_for({request, check, options.search, is_integer_port(options.input_type),
                          is_integer_port(options.output_type), job.search_samples.size()}));
}

}  // namespace

bool needs_statistics(const std::optional<Recipe>& recipe, const QuantizeOptions& options) {
  return (recipe ? fails_without_statistics(*recipe) : requires_integers(options.target)) ||
         has_integer_ports(options);
}

bool has_integer_ports(const QuantizeOptions& options) {
  return is_integer_port(options.input_type) || is_integer_port(options.output_type);
}

Quantized quantize(const Model& original, uint64_t original_bytes,
                   const std::optional<Recipe>& recipe, const QuantizeJob& job) {
  const QuantizeOptions& options = job.options;
  if (options.search.widening && !recipe)
    fail(ErrorKind::BadArgument,
         "Widening starts from a recipe, so name one. The default widens by itself.");
  refuse_if_quantized(original);
  const Normalized normalized = normalized_for(original, options.target);
  Report report{.original_bytes = original_bytes, .warnings = normalized.warnings};
  Candidate start{normalized.model, recipe.value_or(Recipe()), job.statistics};
  const bool fits_to_samples = recipe && !needs_ranges(*recipe) && !options.fitting_samples.empty();
  const bool needs_any =
      fits_to_samples ? has_integer_ports(options) : needs_statistics(recipe, options);
  if (needs_any || (!recipe && !job.statistics.tensors.empty())) {
    prepare_statistics(start, options);
  }

  std::optional<Check> check;
  AutoChoice choice{.result = {start}, .thresholds = options.thresholds};
  std::string unfit_ranges;
  if (!recipe || options.search.is_wanted()) check.emplace(original, check_request(job, true));
  if (!recipe) {
    const SampleFlaws flaws = check->flaws_with(job.search_samples);
    if (needs_any) unfit_ranges = flaws.text();
    choice = choose_for(start, original_bytes, *check, flaws, job);
    report.automatic = std::move(choice.report);
    if (options.search.mixes_precisions()) {
      search_as_asked({start.model, choice.result.chosen.recipe, start.statistics}, *check, job,
                      true, choice);
      report.automatic->summary += " The search for the goal started from there.";
      report.automatic->is_tuned = options.search.best;
    }
  } else if (options.search.is_wanted()) {
    search_as_asked(start, *check, job, false, choice);
  }
  if (choice.was_searched) report.search = std::move(choice.result.report);
  report.warnings.append_range(choice.result.warnings);
  const Candidate& candidate = choice.result.chosen;
  const bool is_fitted = choice.was_searched || needs_calibration(candidate.recipe) ||
                         needs_statistics(candidate.recipe, options);
  Quantized result = assemble(original, normalized, candidate, job, std::move(report));
  if (!check) check.emplace(original, check_request(job, is_fitted));
  check->set_sample_basis(basis_of(job, is_fitted));
  result.refusal = judge_quality({*check, std::move(choice.measurement), choice.thresholds, start,
                                  original_bytes, !job.validation_samples.empty(), unfit_ranges},
                                 result.as_judged, options, result.report);
  if (choice.result.missed_goal) {
    result.refusal = choice.result.missed_goal;
    result.refusal_kind = ErrorKind::GoalNotMet;
  }
  return result;
}

uint64_t estimate_size(const Model& original, const Recipe& recipe,
                       const QuantizeOptions& options) {
  refuse_if_quantized(original);
  return written_size(build({normalized_for(original, options.target).model, recipe}, options,
                            BuildDetail::SizesOnly)
                          .model);
}

}  // namespace bitpress
