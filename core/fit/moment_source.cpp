#include "core/fit/moment_source.h"

#include <algorithm>

#include "core/fit/whole_runs.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

/// An initializer list would copy the Gram matrix.
MeasuredWeight measured(const WeightReaders* weight, Moments moments, bool is_saved) {
  MeasuredWeight result{weight, {}, is_saved};
  result.groups.emplace_back(std::move(moments));
  return result;
}

class SavedMoments final : public MomentSource {
 public:
  SavedMoments(MomentRequest request, const Statistics& saved)
      : request_(std::move(request)), saved_(saved) {}

  std::optional<MeasuredWeight> next() override {
    if (next_ == request_.weights.size()) return std::nullopt;
    const WeightReaders* weight = request_.weights[next_++];
    Moments sum;
    for (const Layer& layer : weight->layers) sum.merge(of_input(layer));
    return measured(weight, std::move(sum), true);
  }

 private:
  Moments of_input(const Layer& layer) const {
    const Model& model = request_.model;
    const TensorStatistics* seen = saved_.find(model[layer.input].name);
    if (seen == nullptr || !seen->hessian) return {};
    const uint64_t columns = layer.columns();
    if (seen->hessian->size() != columns * columns) {
      fail(ErrorKind::BadData, "The Hessian for weight ", quoted_name(model[layer.weights].name),
           " has ", seen->hessian->size(), " entries, but the weight's rows of ", columns, " need ",
           columns * columns);
    }
    Moments moments{.rows = 1, .gram = *seen->hessian};
    for (size_t column = 0; column < columns; ++column)
      moments.squares.push_back(moments.gram[column * (layer.columns() + 1)]);
    return moments;
  }

  MomentRequest request_;
  const Statistics& saved_;
  size_t next_ = 0;
};

/// All subgraphs go along side by side, so that a weight's readers come up together.
class SweptMoments final : public MomentSource {
 public:
  SweptMoments(MomentRequest request, std::span<const Sample> samples)
      : request_(std::move(request)) {
    for (const WeightReaders* weight : request_.weights) {
      for (const Layer& layer : weight->layers) {
        waiting_[layer.op] = {weight, &layer};
        order_.push_back(layer.op);
      }
    }
    for (auto last = waiting_.rbegin(); last != waiting_.rend(); ++last) {
      sweeps_.try_emplace(last->first.subgraph, request_.model, request_.plan, request_.fitted,
                          last->first, samples, request_.follows_float);
    }
  }

  std::optional<MeasuredWeight> next() override {
    while (goal_ < order_.size()) {
      if (!waiting_.contains(order_[goal_])) {
        ++goal_;
        continue;
      }
      // A sweep cannot go back, so the layers before the goal are measured first.
      const auto [weight, layer] =
          waiting_.extract(waiting_.lower_bound({order_[goal_].subgraph, OpIndex{0}})).mapped();
      Sweep& sweep = sweeps_.at(layer->op.subgraph);
      Partial& partial = partials_[weight];
      if (partial.readers == 0) {
        const uint64_t positions = element_count(request_.model[layer->output].shape) / layer->rows;
        partial = {
            request_.wanted(*weight, positions * sweep.sample_count() * weight->layers.size()),
            std::vector<GroupMoments>(layer->groups)};
      }
      sweep.measure(*layer,
                    partial.wanted.outputs > 0 ? matrix_data(request_.model, *layer) : Data(),
                    partial.wanted, partial.groups);
      if (++partial.readers == weight->layers.size())
        return MeasuredWeight{weight, std::move(partials_.extract(weight).mapped().groups)};
    }
    return std::nullopt;
  }

 private:
  /// A weight of which some readers have been measured.
  struct Partial {
    Moments::Wanted wanted;
    std::vector<GroupMoments> groups;
    size_t readers = 0;
  };

  MomentRequest request_;
  std::vector<OpRef> order_;
  size_t goal_ = 0;
  std::map<SubgraphIndex, Sweep> sweeps_;
  std::map<OpRef, std::pair<const WeightReaders*, const Layer*>> waiting_;
  std::map<const WeightReaders*, Partial> partials_;
};

class WholeRunMoments final : public MomentSource {
 public:
  WholeRunMoments(MomentRequest request, std::span<const Sample> samples)
      : weights_(std::move(request.weights)) {
    std::erase_if(weights_, [&](const WeightReaders* weight) {
      return weight->layers.front().groups > 1 || !request.wanted(*weight, 0).gram;
    });
    std::vector<Layer> layers;
    for (const WeightReaders* weight : weights_) layers.append_range(weight->layers);
    runs_.emplace(request.model, std::move(layers), samples, ignore_progress);
  }

  std::optional<MeasuredWeight> next() override {
    if (next_ == weights_.size()) return std::nullopt;
    const WeightReaders* weight = weights_[next_++];
    Moments sum;
    for (const Layer& layer : weight->layers) sum.merge(runs_->take(layer.op));
    return measured(weight, std::move(sum), false);
  }

 private:
  std::vector<const WeightReaders*> weights_;
  std::optional<WholeRuns> runs_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<MomentSource> saved_moments(MomentRequest request, const Statistics& saved) {
  return std::make_unique<SavedMoments>(std::move(request), saved);
}

std::unique_ptr<MomentSource> swept_moments(MomentRequest request,
                                            std::span<const Sample> samples) {
  return std::make_unique<SweptMoments>(std::move(request), samples);
}

std::unique_ptr<MomentSource> whole_run_moments(MomentRequest request,
                                                std::span<const Sample> samples) {
  return std::make_unique<WholeRunMoments>(std::move(request), samples);
}

}  // namespace bitpress
