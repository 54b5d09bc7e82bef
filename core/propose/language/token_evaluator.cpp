#include "core/propose/language/token_evaluator.h"

#include <algorithm>

#include "core/base/tasks.h"
#include "core/propose/language/weight_views.h"
#include "core/propose/search/op_settings.h"
#include "core/propose/search/rounding_error.h"

namespace bitpress {
namespace {

constexpr size_t kProbeTokens = 64;

/// A task's probes go through the model together, and read its weights once.
constexpr size_t kProbesATask = 20;

/// A probe that gives no numbers counts as this much, so that errors can still be added up.
constexpr double kMostDivergence = 1e6;

struct SwappedWeight {
  size_t probe = 0;
  size_t first_stage = 0;
  WeightSwaps swaps;
};

class TokenEvaluator final : public Evaluator {
 public:
  TokenEvaluator(const LanguageRequest& request, Candidate start, RoundedWeights rounded,
                 DecoderFinisher finish)
      : request_(request),
        start_(std::move(start)),
        rounded_(std::move(rounded)),
        finish_(std::move(finish)) {}

  size_t most_units() const override { return SIZE_MAX; }
  bool is_costly() const override { return true; }
  const Candidate& start() const override { return start_; }

  std::vector<std::optional<double>> probe(const PrecisionSpace& space,
                                           std::span<const Probe> probes,
                                           const ProgressRange& progress) override {
    WindowRunner runner({start_.model, request_.original.companions}, {kProbeTokens});
    const WindowGraph& graph = runner.graph();
    // The last window is one that nothing was fitted to.
    const std::vector<int32_t>& last = request_.windows.back();
    const auto ids = std::span(last).first(std::min(last.size(), kProbeTokens));
    const std::vector<SwappedWeight> swapped = swaps_for(space, probes, graph);

    std::vector<std::optional<double>> errors(probes.size());
    const size_t count = (swapped.size() + kProbesATask - 1) / kProbesATask;
    const auto run = [&](size_t task) {
      const size_t first = task * kProbesATask;
      const auto own =
          std::span(swapped).subspan(first, std::min(kProbesATask, swapped.size() - first));
      // Each probe branches off the exact window at its own weight.
      std::vector<Window> windows{runner.start(ids)};
      for (const SwappedWeight& weight : own) {
        runner.advance(windows, weight.first_stage);
        windows.emplace_back(Window(windows.front())).swaps = &weight.swaps;
      }
      runner.advance(windows, graph.head());
      const auto expected = runner.logits(windows.front());
      for (size_t at = 0; at < own.size(); ++at) {
        TokenSums sums;
        sums.add(ids, expected->as<float>(), runner.logits(windows[at + 1])->as<float>());
        errors[own[at].probe] = std::min(sums.mean_divergence(), kMostDivergence);
      }
      progress.tell(static_cast<double>(task + 1) / static_cast<double>(count));
    };
    for_each_task(
        count, run,
        {.thread_bytes = kProbeTokens * (kProbesATask * graph.waiting_bytes() +
                                         uint64_t{2} * graph.vocabulary() * sizeof(float))});
    rounded_.clear();
    return errors;
  }

  /// Only a size is ever the goal, so the one model that fits is left for the verdict to score.
  Measured measure(const Recipe& recipe, const ProgressRange& /*progress*/) override {
    Candidate candidate = finish_(recipe);
    Model model = request_.build(candidate, false);
    return {{std::move(candidate)}, std::move(model)};
  }

 private:
  /// In the order in which decoding meets the weights. Those that only prefill reads are left out.
  std::vector<SwappedWeight> swaps_for(const PrecisionSpace& space, std::span<const Probe> probes,
                                       const WindowGraph& graph) const {
    std::map<BufferIndex, size_t> first_stages;
    for (size_t number = 0; number < graph.stages().size(); ++number) {
      if (!graph.stages()[number].reads_weights()) continue;
      for (const OpIndex op : graph.stages()[number].ops)
        first_stages.try_emplace(graph[graph.weights_of(op)].buffer, number);
    }
    const Model& model = start_.model;
    std::vector<SwappedWeight> swapped;
    for (size_t number = 0; number < probes.size(); ++number) {
      const auto [unit, form] = probes[number];
      const auto layer = std::ranges::find_if(space.ops_of(unit), [&](OpRef op) {
        return weight_count(model, op) > 0 && first_stages.contains(weights_of(model, op).buffer);
      });
      if (layer == space.ops_of(unit).end()) continue;
      const Tensor& weights = weights_of(model, *layer);
      const OpSetting setting = space.setting_at(*layer, form);
      const bool is_fitted = rounded_.contains(weights.buffer) &&
                             setting.weights == space.setting_at(*layer, {Storage::Given}).weights;
      const auto round = [format = setting.weights](size_t, std::span<float> row) {
        if (!format.is_float) round_row(row, format, false);
      };
      const Data values =
          is_fitted ? rounded_.at(weights.buffer)
                    : with_changed_rows(model.buffers[weights.buffer], weights.shape.back(), round);
      swapped.push_back({number,
                         first_stages.at(weights.buffer),
                         {{weights.buffer, {values, setting.mode() == Mode::Dynamic}}}});
    }
    std::ranges::stable_sort(swapped, {}, &SwappedWeight::first_stage);
    return swapped;
  }

  const LanguageRequest& request_;
  Candidate start_;
  RoundedWeights rounded_;
  DecoderFinisher finish_;
};

}  // namespace

std::unique_ptr<Evaluator> token_evaluator(const LanguageRequest& request, Candidate start,
                                           RoundedWeights rounded, DecoderFinisher finish) {
  return std::make_unique<TokenEvaluator>(request, std::move(start), std::move(rounded),
                                          std::move(finish));
}

}  // namespace bitpress
