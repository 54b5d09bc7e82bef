#include "core/pipeline/language.h"

#include <cmath>
#include <random>

#include "core/pipeline/assemble.h"
#include "core/pipeline/build.h"
#include "core/pipeline/statistics_use.h"
#include "core/propose/language/steps.h"
#include "core/propose/language/tune.h"
#include "core/rules/recipe/parse.h"
#include "core/validate/prefill_check.h"
#include "core/validate/text_check.h"

namespace bitpress {
namespace {

std::string remedy_for(const SearchOptions& search, const Report& report) {
  if (search.max_bytes) return " Allow it more bytes.";
  if (report.automatic) return concat(" ", report.automatic->summary);
  if (!search.best && !needs_ranges(*report.recipe))
    return " --effort best fits the weights to the text.";
  return " --recipe auto keeps it nearly lossless.";
}

}  // namespace

bool is_language_job(const LanguageModel& original, const std::optional<Recipe>& recipe,
                     const QuantizeJob& job) {
  if (are_windows(job.search_samples) || are_windows(job.validation_samples)) return true;
  if (!job.validation_samples.empty() || needs_statistics(recipe, job.options)) return false;
  // Without text, only saved statistics could give a recipe's algorithm what it needs.
  if (recipe && (needs_calibration(*recipe) || job.options.search.is_wanted())) return false;
  return is_decoder(original.decoder) && window_graph_of(original).has_value();
}

Quantized quantize_decoder(const LanguageModel& original, const Companions& companions,
                           uint64_t original_bytes, std::optional<Recipe> recipe, QuantizeJob job) {
  QuantizeOptions& options = job.options;
  if (options.thresholds.has_metric)
    fail(ErrorKind::BadArgument, "A language model is judged by its next tokens, not by a metric.");
  refuse_if_quantized(original.decoder);
  const Normalized normalized = normalize(original.decoder);
  Report report{.original_bytes = original_bytes, .warnings = normalized.warnings};
  if (!recipe && needs_statistics(recipe, options)) recipe = built_in_recipe("static_wi8_ai8");
  Candidate start{normalized.model, recipe.value_or(Recipe()), job.statistics};
  if (needs_ranges(start.recipe) || has_integer_ports(options)) {
    // A cache passes from each run to the next, so it must keep one scale.
    options.align = true;
    prepare_statistics(start, options);
  }
  options.fitting_samples = {};

  const bool has_text = !job.validation_samples.empty();
  const TextCheck check(original, companions, token_windows(job.validation_samples),
                        job.grounds.basis, job.progress);
  const TokenWindows windows = token_windows(job.search_samples);
  const LanguageRequest request{original,       companions,           windows,
                                options.target, builder_for(options), job.progress};
  AutoChoice choice{.was_searched = options.search.is_wanted()};
  if (recipe) {
    choice.result = tune_decoder(request, start, options.search);
  } else {
    const auto search = [&](const Recipe& own, const SearchOptions& search_options) {
      return tune_decoder(request, {normalized.model, own}, search_options);
    };
    choice = choose_automatically({.model = normalized.model,
                                   .statistics = job.statistics,
                                   .original_bytes = original_bytes,
                                   .target = options.target,
                                   .thresholds = options.thresholds,
                                   .examiner = check,
                                   .evidence = "text",
                                   .build = request.build,
                                   .search = search},
                                  decoder_steps(request, options.search));
    report.automatic = std::move(choice.report);
    report.suggests_four_bits = !options.search.max_bytes;
  }
  if (choice.was_searched) report.search = std::move(choice.result.report);
  report.warnings.append_range(choice.result.warnings);
  const Candidate& chosen = choice.result.chosen;
  Quantized result = assemble(original.decoder, normalized, chosen, job, std::move(report));

  const bool is_fitted = choice.was_searched || needs_calibration(chosen.recipe);
  const Measurement measurement =
      choice.measurement ? *choice.measurement : check.measure(result.as_judged, nullptr);
  const Basis basis = has_text ? basis_of(job, is_fitted) : Basis::Synthetic;
  std::vector<PartVerdict> parts{{"", judge(*measurement.validation, {basis}, options.thresholds)}};
  parts.append_range(
      check_prefill({result.as_judged, companions}, check.windows().front(), has_text));
  if (const auto ids = has_text ? long_window(original, check.windows()) : std::nullopt) {
    const Verdict alone = judge(TokenScorer(original, {*ids})
                                    .score({result.as_judged, companions}, [](double) {})
                                    .validation(),
                                {basis}, options.thresholds);
    // One window cannot prove a result, but it can fail it.
    const std::string name = concat("On one window of ", ids->size(), " tokens");
    if (alone.fails())
      parts.push_back({name, alone});
    else
      parts.front().verdict.summary += concat(" ", name, ", ", alone.finding, ".");
  }
  result.report.verdict = combine(parts).first;
  result.refusal =
      refuse_or_warn(result.report.verdict, remedy_for(options.search, result.report),
                     {options.allow_degraded, !result.report.automatic}, result.report.warnings);
  return result;
}

}  // namespace bitpress
