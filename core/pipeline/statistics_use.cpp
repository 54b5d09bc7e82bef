#include "core/pipeline/statistics_use.h"

#include <algorithm>

#include "core/format/model/short_names.h"
#include "core/graph/inspect/task_metadata.h"
#include "core/rules/recipe/names.h"
#include "core/run/statistics/align.h"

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

/// Every range would be that of one blank sample, and held-out samples like it would pass them.
void require_varied_input(const Model& model, const Statistics& statistics) {
  const Subgraph& main = model.subgraphs[kMainSubgraph];
  if (model.signatures.size() > 1 || main.inputs.size() != 1 || statistics.sample_count < 2) return;
  const std::string& name = main.tensors[main.inputs[0]].name;
  const TensorStatistics* seen = statistics.find(name);
  if (seen == nullptr || seen->range.min != seen->range.max) return;
  fail(ErrorKind::BadData, "The input ", quoted_name(name), " is ", seen->range.max,
       " throughout all ", statistics.sample_count,
       " samples, so they tell nothing of the model's ranges. Calibrate on real ones.");
}

void align(Candidate& candidate, const QuantizeOptions& options) {
  std::vector<LinkedPair> links;
  const StateFeedback feedback(candidate.model, options.state.links);
  for (const StateFeedback::Pair& pair : feedback.pairs())
    links.emplace_back(pair.output, pair.input);
  align_automatically(candidate.model, links, options.align, candidate.statistics);
}

/// Libraries that read the metadata hand a uint8 input its pixels as they are, so the input's scale
/// and zero point must do the normalization.
void pin_pixel_ranges(Candidate& candidate) {
  const Subgraph& main = candidate.model.subgraphs[kMainSubgraph];
  const std::vector<PortMetadata> ports = read_task_metadata(candidate.model).inputs;
  for (size_t position = 0; position < std::min(ports.size(), main.inputs.size()); ++position) {
    const Tensor& input = main.tensors[main.inputs[position]];
    const std::vector<float>& mean = ports[position].mean;
    const std::vector<float>& deviation = ports[position].std;
    if (input.type != TensorType::Float32 || mean.empty() || deviation.empty()) continue;
    const auto is_uniform = [](const std::vector<float>& values) {
      return std::ranges::min(values) == std::ranges::max(values);
    };
    if (!is_uniform(mean) || !is_uniform(deviation) || !(deviation[0] > 0) ||
        !(mean[0] >= 0 && mean[0] <= 255)) {
      fail(ErrorKind::Unsupported, "The input ", quoted_name(input.name),
           " cannot take raw uint8 pixels: one scale and zero point cannot express the "
           "normalization in its metadata, such as one that differs by channel. Keep it float32.");
    }
    set_range(candidate.statistics, input.name,
              {-mean[0] / deviation[0], (255 - mean[0]) / deviation[0]},
              static_cast<int32_t>(input.shape.size()));
  }
}

bool has_uint8_inputs(const Candidate& candidate, const QuantizeOptions& options) {
  if (options.input_type) return options.input_type == TensorType::Uint8;
  return std::ranges::any_of(candidate.recipe.rules, [](const Rule& rule) {
    return rule.operation == kInputOperation && rule.setting.activations &&
           rule.setting.activations->is_unsigned;
  });
}

}  // namespace

void prepare_statistics(Candidate& candidate, const QuantizeOptions& options) {
  require_statistics(candidate.model, candidate.statistics);
  require_varied_input(candidate.model, candidate.statistics);
  align(candidate, options);
  if (has_uint8_inputs(candidate, options)) pin_pixel_ranges(candidate);
}

}  // namespace bitpress
