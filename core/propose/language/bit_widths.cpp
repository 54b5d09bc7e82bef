// Each weight is rounded alone, and the KL that follows is measured on a short text. That KL grows
// with the rounding's squared error, which prices the other formats. Errors of different weights
// add up, so bytes go where they remove the most.

#include "core/propose/language/bit_widths.h"

#include <algorithm>

#include "core/base/tasks.h"
#include "core/fit/rounding.h"
#include "core/format/model/writer.h"
#include "core/propose/language/weight_views.h"
#include "core/propose/search/op_settings.h"
#include "core/quantize/weights/groups.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

constexpr size_t kProbeTokens = 64;
/// A task's probes go through the model together, and read its weights once.
constexpr size_t kProbesATask = 20;
constexpr size_t kPricedRows = 32;

/// A block size of 0 stands for one scale a row.
struct Format {
  int bits = 4;
  int block_size = 0;
};

/// From the smallest up. XNNPACK reads blocks only of int4.
constexpr Format kFormats[] = {{4, 0}, {4, 128}, {4, 64}, {4, 32}, {8, 0}};
constexpr double kBlockScaleBytes = 2;

struct PricedFormat {
  Format format;
  double bytes = 0;
  double divergence = 0;
};

struct MixedWeight {
  BufferIndex buffer{};
  size_t columns = 0;
  std::vector<OpRef> ops;
  size_t first_stage = 0;
  Format probed;
  Data rounded;  ///< In that format.
  std::vector<PricedFormat> formats;
};

/// Gives the squared error.
double round_row(std::span<float> row, Format format, bool searches_scales) {
  const size_t run = format.block_size > 0 ? format.block_size : row.size();
  const ScaleRules rules{code_limits(format.bits == 4 ? TensorType::Int4 : TensorType::Int8, true),
                         format.block_size > 0};
  std::vector<float> scales;
  if (searches_scales) scales = clipped_scales(row, run, {}, rules);
  for (size_t first = scales.size() * run; first < row.size(); first += run)
    scales.push_back(rules.for_peak(peak_magnitude(row.subspan(first, run))));
  std::vector<int8_t> codes(row.size());
  round_to_codes(row, run, scales.data(), nullptr, rules.limits, codes.data());
  double error = 0;
  for (size_t block = 0; block < scales.size(); ++block) {
    for (size_t at = block * run; at < (block + 1) * run; ++at) {
      const float rounded = scales[block] * static_cast<float>(codes[at]);
      error += (row[at] - rounded) * (row[at] - rounded);
      row[at] = rounded;
    }
  }
  return error;
}

double sampled_error(const Data& matrix, size_t columns, Format format, bool searches_scales) {
  const uint64_t rows = matrix.size() / sizeof(float) / columns;
  std::vector<float> row(columns);
  double error = 0;
  for (size_t pick = 0; pick < kPricedRows; ++pick) {
    matrix.read(rows * pick / kPricedRows * columns * sizeof(float), writable_bytes(row));
    error += round_row(row, format, searches_scales);
  }
  return error;
}

/// In the order in which decoding meets them.
std::vector<MixedWeight> find_mixed_weights(const Model& model, const ResolvedRecipe& settings,
                                            const RoundedWeights& rounded,
                                            const WindowGraph& graph) {
  std::map<BufferIndex, std::vector<OpRef>> readers;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
      const OpRef op{subgraph, index};
      const OpSetting& setting = settings[op].setting;
      if (weight_count(model, op) == 0 || setting.mode() == Mode::Float || setting.weights.is_float)
        continue;
      const TensorIndex weights = model[op].input(op_row(model[op].code)->weights.input);
      readers[model[TensorRef{subgraph, weights}].buffer].push_back(op);
    }
  }
  std::vector<MixedWeight> weights;
  for (size_t number = 0; number < graph.stages().size(); ++number) {
    const Stage& stage = graph.stages()[number];
    if (!stage.reads_weights()) continue;
    for (const OpIndex op : stage.ops) {
      const Tensor& tensor = graph[graph.weights_of(op)];
      auto entry = readers.extract(tensor.buffer);
      if (!entry) continue;
      MixedWeight& weight = weights.emplace_back(
          tensor.buffer, static_cast<size_t>(tensor.shape[1]), std::move(entry.mapped()), number);
      const TensorConfig& config = settings[weight.ops.back()].setting.weights;
      const bool is_fitted = rounded.contains(weight.buffer) && config.bits == 4;
      const int block_size = is_fitted ? config.block_size : 32;
      weight.probed = {4, block_size > 0 && weight.columns % block_size == 0 ? block_size : 0};
      const auto round = [format = weight.probed](size_t, std::span<float> row) {
        round_row(row, format, false);
      };
      weight.rounded = is_fitted
                           ? rounded.at(weight.buffer)
                           : with_changed_rows(model.buffers[weight.buffer], weight.columns, round);
    }
  }
  return weights;
}

class Pricer {
 public:
  Pricer(const LanguageRequest& request, const Model& model, bool searches_scales)
      : model_(model),
        runner_({model, request.original.companions}, {kProbeTokens}),
        searches_scales_(searches_scales) {
    // The last window is one that nothing was fitted to.
    const std::vector<int32_t>& last = request.windows.back();
    ids_.assign_range(std::span(last).first(std::min(last.size(), kProbeTokens)));
  }

  const WindowGraph& graph() const { return runner_.graph(); }

  std::vector<std::vector<PricedFormat>> price(std::span<const MixedWeight> weights) {
    std::vector<WeightSwaps> swaps(weights.size());
    std::vector<Window> windows{runner_.start(ids_)};
    for (size_t at = 0; at < weights.size(); ++at) {
      const MixedWeight& weight = weights[at];
      swaps[at][weight.buffer] = {weight.rounded};
      runner_.advance(windows, weight.first_stage);
      windows.emplace_back(Window(windows.front())).swaps = &swaps[at];
    }
    runner_.advance(windows, graph().head());
    const auto expected = runner_.logits(windows.front());
    std::vector<std::vector<PricedFormat>> prices;
    for (size_t at = 0; at < weights.size(); ++at) {
      TokenSums sums;
      sums.add(ids_, expected->as<float>(), runner_.logits(windows[at + 1])->as<float>());
      prices.push_back(priced_formats(weights[at], sums.mean_divergence()));
    }
    return prices;
  }

 private:
  std::vector<PricedFormat> priced_formats(const MixedWeight& weight, double divergence) const {
    const Data& matrix = model_.buffers[weight.buffer];
    const double probed = sampled_error(matrix, weight.columns, weight.probed, false);
    const auto count = static_cast<double>(matrix.size()) / sizeof(float);
    std::vector<PricedFormat> formats;
    for (const Format format : kFormats) {
      if (weight.columns % std::max(format.block_size, 8 / format.bits) != 0) continue;
      const double scale_bytes = format.block_size > 0
                                     ? kBlockScaleBytes / format.block_size
                                     : kChannelBytes / static_cast<double>(weight.columns);
      const double error = sampled_error(matrix, weight.columns, format, searches_scales_);
      formats.push_back({format, count * (format.bits / 8.0 + scale_bytes),
                         probed > 0 ? std::min(divergence, 1e6) * error / probed : 0});
    }
    std::ranges::stable_sort(formats, {}, &PricedFormat::bytes);
    return formats;
  }

  const Model& model_;
  WindowRunner runner_;
  bool searches_scales_;
  std::vector<int32_t> ids_;
};

/// By weight, the format that it gets when `spare` bytes are spent beyond the smallest ones.
std::vector<size_t> spend(std::span<const MixedWeight> weights, double spare) {
  std::vector<size_t> chosen(weights.size());
  for (;;) {
    std::pair<size_t, size_t> best;
    double best_gain = 0;
    for (size_t at = 0; at < weights.size(); ++at) {
      const std::vector<PricedFormat>& formats = weights[at].formats;
      for (size_t next = chosen[at] + 1; next < formats.size(); ++next) {
        const double cost = formats[next].bytes - formats[chosen[at]].bytes;
        const double gain =
            (formats[chosen[at]].divergence - formats[next].divergence) / (cost + 1);
        if (cost > spare || gain <= best_gain) continue;
        best = {at, next};
        best_gain = gain;
      }
    }
    if (best_gain == 0) return chosen;
    const auto [at, next] = best;
    spare -= weights[at].formats[next].bytes -
             weights[at].formats[std::exchange(chosen[at], next)].bytes;
  }
}

void set_format(OpSetting& setting, Format format) {
  setting.weights = {
      .bits = format.bits,
      .granularity = format.block_size > 0 ? Granularity::Block : Granularity::Channel,
      .block_size = format.block_size};
  setting.integer_compute = true;
  setting.explicit_dequantize = false;
}

}  // namespace

Recipe choose_bit_widths(const LanguageRequest& request, const Candidate& candidate,
                         const RoundedWeights& rounded, const SearchOptions& options,
                         const ProgressRange& progress) {
  const ResolvedRecipe base = resolve_recipe(candidate.recipe, candidate.model);
  Pricer pricer(request, candidate.model, options.best && options.methods.has(Method::Clipping));
  std::vector<MixedWeight> weights =
      find_mixed_weights(candidate.model, base, rounded, pricer.graph());
  const size_t count = (weights.size() + kProbesATask - 1) / kProbesATask;
  const auto part = [&](size_t task) {
    const size_t first = task * kProbesATask;
    return std::span(weights).subspan(first, std::min(kProbesATask, weights.size() - first));
  };
  run_tasks(
      count, [&](size_t task) { return pricer.price(part(task)); },
      [&](size_t task, std::vector<std::vector<PricedFormat>> prices) {
        for (size_t at = 0; at < prices.size(); ++at)
          part(task)[at].formats = std::move(prices[at]);
        progress.tell(static_cast<double>(task + 1) / static_cast<double>(count));
      },
      {.thread_bytes = kProbeTokens * (kProbesATask * pricer.graph().waiting_bytes() +
                                       uint64_t{2} * pricer.graph().vocabulary() * sizeof(float))});

  Candidate mixed = candidate;
  const auto size_with = [&](double spare) {
    const std::vector<size_t> chosen = spend(weights, spare);
    ResolvedRecipe wanted = base;
    for (size_t at = 0; at < weights.size(); ++at) {
      for (const OpRef op : weights[at].ops)
        set_format(wanted[op].setting, weights[at].formats[chosen[at]].format);
    }
    mixed.recipe = recipe_with_exceptions(candidate.model, candidate.recipe, base, wanted);
    return static_cast<double>(written_size(request.build(mixed, true)));
  };
  const auto most = static_cast<double>(*options.max_bytes);
  const double smallest = size_with(0);
  if (smallest > most) {
    fail(ErrorKind::GoalNotMet, "No model is as small as ", *options.max_bytes,
         " bytes: with int4 throughout, it has ", static_cast<uint64_t>(smallest), ".");
  }
  // The prices leave out the tensors that describe the scales.
  double spare = most - smallest;
  for (int tries = 1;; ++tries) {
    const double excess = size_with(spare) - most;
    if (excess <= 0) return mixed.recipe;
    spare = std::max(spare - tries * excess, 0.0);
  }
}

}  // namespace bitpress
