#include "core/pipeline/quantize.h"

#include "core/format/model/writer.h"
#include "core/pipeline/assemble.h"
#include "core/pipeline/gates.h"
#include "core/pipeline/statistics_use.h"

namespace bitpress {
namespace {

bool is_integer_port(std::optional<TensorType> type) {
  return type.value_or(TensorType::Float32) != TensorType::Float32;
}

CheckRequest check_request(const QuantizeJob& job, bool is_fitted, uint64_t limit_bytes) {
  return {job.validation_samples,
          basis_of(job, is_fitted),
          job.options.state,
          &job.statistics,
          limit_bytes,
          job.progress};
}

SearchResult search_from(const Candidate& start, const Model& original, const QuantizeJob& job,
                         const SearchOptions& search_options, std::span<const Sample> samples) {
  const QuantizeOptions& options = job.options;
  const bool is_made_up = job.search_samples.empty() || job.basis == Basis::Random;
  return search(
      {start.model, start.recipe, start.statistics, samples, options.target, search_options,
       original, options.state, is_made_up ? Basis::Synthetic : Basis::Calibration,
       Thresholds{.max_accuracy_drop = options.thresholds.max_accuracy_drop},
       [&](const Candidate& candidate, bool sizes_only) {
         return build(candidate, options, sizes_only ? BuildDetail::SizesOnly : BuildDetail::Model)
             .model;
       },
       job.progress});
}

AutoChoice choose_for(const Candidate& start, uint64_t original_bytes, const Check& check,
                      const QuantizeJob& job) {
  const QuantizeOptions& options = job.options;
  return choose_automatically(
      {start.model, start.statistics, original_bytes, options.target,
       is_integer_port(options.input_type), is_integer_port(options.output_type), job.is_section,
       options.search, options.thresholds, options.feedback, check,
       [&](const Candidate& candidate) {
         return build(candidate, options, BuildDetail::Model).model;
       },
       [&](const Recipe& recipe, const SearchOptions& search_options) {
         const bool has_own = !job.search_samples.empty() || check.basis() != Basis::Synthetic;
         return search_from({start.model, recipe, start.statistics}, check.original(), job,
                            search_options, has_own ? job.search_samples : check.samples());
       },
       job.search_samples.size()});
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
  refuse_if_quantized(original);
  const Normalized normalized = normalize(original);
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
  if (!recipe) {
    check.emplace(original, check_request(job, true, kAutoProbeLimitBytes));
    choice = choose_for(start, original_bytes, *check, job);
    report.automatic = std::move(choice.report);
  } else if (options.search.is_wanted()) {
    choice.result = search_from(start, original, job, options.search, job.search_samples);
    choice.was_searched = true;
  }
  if (choice.was_searched) report.search = std::move(choice.result.report);
  report.warnings.append_range(choice.result.warnings);
  const Candidate& candidate = choice.result.chosen;
  const bool is_fitted = choice.was_searched || needs_calibration(candidate.recipe) ||
                         needs_statistics(candidate.recipe, options);
  Quantized result = assemble(original, normalized, candidate, job, std::move(report));
  if (!check) check.emplace(original, check_request(job, is_fitted, job.probe_limit_bytes));
  check->set_sample_basis(basis_of(job, is_fitted));
  result.refusal = judge_quality({*check, std::move(choice.measurement), choice.thresholds, start,
                                  original_bytes, !job.validation_samples.empty()},
                                 result.as_judged, options, result.report);
  return result;
}

uint64_t estimate_size(const Model& original, const Recipe& recipe,
                       const QuantizeOptions& options) {
  refuse_if_quantized(original);
  return written_size(
      build({normalize(original).model, recipe}, options, BuildDetail::SizesOnly).model);
}

}  // namespace bitpress
