#include "core/pipeline/language.h"

#include <cmath>
#include <random>

#include "core/pipeline/assemble.h"
#include "core/pipeline/gates.h"
#include "core/pipeline/statistics_use.h"
#include "core/propose/language/choose.h"
#include "core/propose/language/tune.h"
#include "core/rules/recipe/parse.h"
#include "core/validate/prefill_check.h"

namespace bitpress {
namespace {

constexpr size_t kSyntheticWindows = 2;
constexpr size_t kSyntheticTokens = 64;

/// Tokenizers number the common tokens first, so low ids are drawn more often.
TokenWindows synthetic_windows(const WindowGraph& graph) {
  std::mt19937 random;  // With its default seed, so every run gives the same.
  TokenWindows windows(kSyntheticWindows);
  for (std::vector<int32_t>& ids : windows) {
    while (ids.size() < std::min(kSyntheticTokens, graph.context())) {
      const double unit = std::ldexp(random(), -32);
      ids.push_back(
          static_cast<int32_t>(std::pow(unit, 4) * static_cast<double>(graph.vocabulary())));
    }
  }
  return windows;
}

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

Quantized quantize_decoder(const LanguageModel& original, const std::optional<Model>& embedder,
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
  TokenScorer scorer(original, has_text ? token_windows(job.validation_samples)
                                        : synthetic_windows(WindowGraph(original)));
  const auto measure = [&](const Model& result) {
    const auto total = static_cast<double>(scorer.windows().size());
    const auto tick = [&](double share) {
      job.progress("validate", std::round(share * total), total);
    };
    return scorer.score({result, embedder}, tick).validation();
  };
  const auto basis = [&](bool is_fitted) {
    return has_text ? basis_of(job, is_fitted) : Basis::Synthetic;
  };
  const TokenWindows windows = token_windows(job.search_samples);
  const LanguageRequest request{
      original,
      embedder,
      windows,
      options.target,
      [&](const Candidate& candidate, bool sizes_only) {
        return build(candidate, options, sizes_only ? BuildDetail::SizesOnly : BuildDetail::Model)
            .model;
      },
      job.progress};

  AutoChoice choice{.was_searched = options.search.is_wanted()};
  if (recipe) {
    choice.result = tune_decoder(request, start, options.search);
  } else {
    choice = choose_for_decoder(request, normalized.model, options.search, basis,
                                options.thresholds, measure);
    report.automatic = std::move(choice.report);
    report.suggests_four_bits = !options.search.max_bytes;
  }
  if (choice.was_searched) report.search = std::move(choice.result.report);
  report.warnings.append_range(choice.result.warnings);
  const Candidate& chosen = choice.result.chosen;
  Quantized result = assemble(original.decoder, normalized, chosen, job, std::move(report));

  const bool is_fitted = choice.was_searched || needs_calibration(chosen.recipe);
  std::vector<PartVerdict> parts{
      {"", judge(choice.measurement ? *choice.measurement->validation : measure(result.as_judged),
                 {basis(is_fitted)}, options.thresholds)}};
  parts.append_range(
      check_prefill({result.as_judged, embedder}, scorer.windows().front(), has_text));
  result.report.verdict = combine(parts).first;
  result.refusal =
      refuse_or_warn(result.report.verdict, remedy_for(options.search, result.report),
                     {options.allow_degraded, !result.report.automatic}, result.report.warnings);
  return result;
}

}  // namespace bitpress
