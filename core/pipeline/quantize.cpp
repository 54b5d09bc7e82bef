#include "core/pipeline/quantize.h"

#include <algorithm>

#include "core/model/writer.h"
#include "core/ops/versions.h"
#include "core/pipeline/batch_size.h"
#include "core/pipeline/gates.h"
#include "core/pipeline/layers.h"
#include "core/statistics/align.h"

namespace bitpress {
namespace {

void require_statistics(const Model& model, const Statistics& statistics) {
  if (statistics.tensors.empty()) {
    // Samples were run, yet met no float tensor: planning will say that nothing can change.
    if (statistics.sample_count > 0) return;
    fail(ErrorKind::BadArgument,
         "Integer activations and GPTQ need calibration samples or saved statistics.");
  }
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) {
      if (statistics.find(tensor.name) != nullptr) return;
    }
  }
  fail(ErrorKind::BadData,
       "The statistics belong to another model: this one has none of their tensors, such as ",
       in_quotes(statistics.tensors.begin()->first), ".");
}

void align(Candidate& candidate, const QuantizeOptions& options, Report& report) {
  std::vector<LinkedPair> links;
  const StateFeedback feedback(candidate.model, options.links);
  for (const StateFeedback::Pair& pair : feedback.pairs())
    links.emplace_back(pair.output, pair.input);
  align_automatically(candidate.model, links, options.align, candidate.statistics);
  if (options.align) return;
  for (const std::vector<PortName>& ports : suggest_alignments(candidate.model, {})) {
    const auto is_pinned = [&](TensorRef ref) {
      const TensorStatistics* seen = candidate.statistics.find(candidate.model[ref].name);
      return seen == nullptr || seen->pinned;
    };
    if (std::ranges::all_of(tensors_behind(candidate.model, ports), is_pinned)) continue;
    report.warnings.push_back(
        {"signatures-not-aligned",
         concat(in_quotes(ports[0].alias),
                " appears more than once among the signatures' inputs and outputs, and each has "
                "its own scale. If values pass from one to another, as a KV cache's do, turn on "
                "the option 'align'.")});
    return;
  }
}

Candidate search_from(const Candidate& start, const QuantizeJob& job, Report& report) {
  const std::vector<Sample> samples =
      with_linked_state(start.model, job.options.links, job.search_samples);
  SearchResult result = search(
      {start.model, start.recipe, start.statistics, samples, job.options.target, job.options.search,
       [&](const Candidate& candidate, bool sizes_only) {
         return build(candidate, job.options,
                      sizes_only ? BuildDetail::SizesOnly : BuildDetail::Model)
             .model;
       },
       job.progress});
  report.search = std::move(result.report);
  report.warnings.append_range(result.warnings);
  return std::move(result.chosen);
}

void warn_if_not_smaller(Report& report) {
  const bool quantizes_weights = std::ranges::any_of(
      report.layers, [](const LayerReport& layer) { return layer.weights.has_value(); });
  if (!quantizes_weights || report.bytes < report.original_bytes) return;
  report.warnings.push_back({"not-smaller", concat("The result, of ", report.bytes,
                                                   " bytes, is no smaller than the original, of ",
                                                   report.original_bytes, ".")});
}

}  // namespace

Quantized quantize(const Model& original, uint64_t original_bytes, const Recipe& recipe,
                   const QuantizeJob& job) {
  const QuantizeOptions& options = job.options;
  refuse_if_quantized(original);
  const Normalized normalized = normalize(original);
  if (needs_statistics(recipe, options)) require_statistics(normalized.model, job.statistics);
  Report report{.original_bytes = original_bytes, .warnings = normalized.warnings};

  Candidate candidate{normalized.model, recipe, job.statistics};
  if (needs_statistics(recipe, options)) align(candidate, options, report);
  if (options.search.is_wanted()) candidate = search_from(candidate, job, report);
  Built built = build(candidate, options, BuildDetail::Report, job.progress);
  refuse_if_unchanged(original, normalized, candidate.recipe, built);
  report.warnings.append_range(built.warnings);
  report.layers = std::move(built.layers);
  report.conversions = built.conversions;
  report.recipe = std::move(candidate.recipe);
  require_sound(normalized.model, built, report);

  // The samples have the original's batch size, so the model that runs them keeps it.
  Model result = built.model;
  if (options.target.batch_size) fix_batch_size(result, *options.target.batch_size);
  require_target(result, options.target, report);
  judge_quality(normalized.model, built.model, job.validation_samples, options, job.progress,
                report);

  report.bytes = written_size(result);
  report.min_runtime_version = min_runtime_version(result);
  describe_ports(result, report);
  warn_if_not_smaller(report);
  return {std::move(result), std::move(report)};
}

uint64_t estimate_size(const Model& original, const Recipe& recipe,
                       const QuantizeOptions& options) {
  refuse_if_quantized(original);
  return written_size(
      build({normalize(original).model, recipe}, options, BuildDetail::SizesOnly).model);
}

}  // namespace bitpress
