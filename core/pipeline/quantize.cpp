#include "core/pipeline/quantize.h"

#include <algorithm>

#include "core/model/writer.h"
#include "core/ops/versions.h"
#include "core/pipeline/batch_size.h"
#include "core/pipeline/gates.h"
#include "core/pipeline/layers.h"

namespace bitpress {
namespace {

void require_statistics(const Model& model, const Statistics& statistics) {
  if (statistics.tensors.empty()) {
    fail(ErrorKind::BadArgument,
         "Integer activations, GPTQ and OSCAR need calibration samples or saved statistics.");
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
