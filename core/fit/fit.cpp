#include "core/fit/fit.h"

#include <algorithm>
#include <utility>

#include "core/fit/readers.h"
#include "core/fit/rounding.h"
#include "core/fit/whole_runs.h"
#include "core/fit/window_sweep.h"
#include "core/format/model/decode.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

/// Up to this width a Gram matrix is cheap. A search takes a wider one only if the samples can
/// fill a fair part of it.
constexpr size_t kCheapGramColumns = 4096;
constexpr size_t kColumnsARow = 8;
/// A regression holds seven square matrices.
constexpr size_t kMostRefitColumns = 6144;

/// Compensation trades error in the weights for less in the product. A lookup reads the weights
/// themselves, and stands in the Gram matrix as a multiple of the identity.
constexpr float kLookupDamping = 0.05F;

/// With few rows, a direction that looks unused may only be unseen.
float damping_for(const GroupMoments& moments, size_t columns) {
  const auto rows = static_cast<float>(moments.fitted.rows + moments.checked.rows);
  return 0.003F + 0.05F * std::min(static_cast<float>(columns) / rows, 8.0F);
}

bool is_measured(std::span<const GroupMoments> groups) {
  return !groups.empty() && std::ranges::all_of(groups, [](const GroupMoments& group) {
    return group.fitted.rows + group.checked.rows > 0 && group.fitted.is_finite() &&
           group.checked.is_finite();
  });
}

class Fitter {
 public:
  /// `is_asked_for` says that the recipe names the method, so that its cost is no reason to skip
  /// it.
  Fitter(const FitRequest& request, FitMethods methods, bool is_asked_for)
      : request_(request),
        model_(request.model),
        methods_(methods),
        is_asked_for_(is_asked_for),
        uses_(use_counts(model_)) {}

  /// Takes all subgraphs along side by side, so that a weight's readers come up together. Gives the
  /// weights that it could not measure.
  std::vector<const WeightReaders*> sweep(std::span<const WeightReaders> weights,
                                          const std::function<bool(size_t done)>& proceed) {
    for (const WeightReaders& weight : weights) {
      for (const Layer& layer : weight.layers) waiting_[layer.op] = {&weight, &layer};
    }
    for (auto last = waiting_.rbegin(); last != waiting_.rend(); ++last) {
      sweeps_.try_emplace(last->first.subgraph, model_, request_.plan, fitted_, last->first,
                          request_.samples, methods_.follows_float());
    }
    for (size_t done = 0; done < weights.size() && proceed(done); ++done) {
      for (const Layer& layer : weights[done].layers) measure_up_to(layer.op);
    }
    sweeps_.clear();
    return std::move(unmeasured_);
  }

  void fit(const WeightReaders& weight, std::span<const GroupMoments> groups, float damping) {
    const Layer& layer = weight.layers.front();
    const OpPlan& form = request_.plan[layer.op];
    const StoredConstant& planned =
        request_.plan.constants[form.inputs[layer.weights_position].constant];
    const auto& operands = model_[layer.op].inputs;
    const Encoding& input =
        form.inputs[std::ranges::find(operands, layer.input.tensor) - operands.begin()].encoding;
    std::optional<FittedLayer> result =
        fit_layer({.layer = layer,
                   .matrix = matrix_of(layer),
                   .bias = corrects_bias(weight) && layer.bias ? real_values(model_, *layer.bias)
                                                               : std::vector<float>(),
                   .format = weight.format,
                   .planned = {planned.quantization.scales, planned.quantization.zero_points,
                               planned.block_scales},
                   .scale_floors = weight.scale_floors,
                   .input_scale = form.is_static() ? input.scale : 0,
                   .methods = methods_,
                   .damping = damping + (weight.has_other_readers ? kLookupDamping : 0)},
                  groups);
    if (!result) return;
    for (const TensorRef tensor : weight.tensors)
      fitted_.weights[tensor] = {weight.format, result->choice};
    if (layer.bias && !result->bias.empty()) fitted_.biases[*layer.bias] = std::move(result->bias);
  }

  const Fitted& fitted() const { return fitted_; }
  Fitted finish() && { return std::move(fitted_); }

 private:
  /// A weight of which some readers have been measured.
  struct Partial {
    Moments::Wanted wanted;
    std::vector<GroupMoments> groups;
    size_t readers = 0;
  };

  Data matrix_of(const Layer& layer) const {
    return layer.is_depthwise ? Data::copy_of(bytes_of(weight_matrix(model_, layer)))
                              : dense_data(model_, model_[layer.weights]);
  }

  /// Readers of one weight have different means, and one bias cannot serve two layers.
  bool corrects_bias(const WeightReaders& weight) const {
    const std::optional<TensorRef>& bias = weight.layers.front().bias;
    return methods_.bias_correction && weight.layers.size() == 1 && bias && uses_.at(*bias) == 1;
  }

  Moments::Wanted wanted_of(const WeightReaders& weight) const {
    const Layer& layer = weight.layers.front();
    const size_t columns = layer.columns();
    const uint64_t rows = sweeps_.at(layer.op.subgraph).sample_count() * weight.layers.size() *
                          static_cast<uint64_t>(element_count(model_[layer.output].shape)) /
                          layer.rows;
    const bool affords_gram = is_asked_for_ || columns <= kCheapGramColumns ||
                              (columns <= kMostGramColumns && rows * kColumnsARow >= columns);
    const bool refits =
        methods_.refit && affords_gram && columns <= kMostRefitColumns && !weight.has_other_readers;
    return {.columns = columns,
            .outputs = refits || corrects_bias(weight) ? layer.rows_a_group() : 0,
            .gram = refits || (methods_.rounding && affords_gram),
            .cross = refits,
            .centred = corrects_bias(weight)};
  }

  /// Measures the subgraph's layers that are still waiting, and fits each weight after its last.
  void measure_up_to(OpRef op) {
    auto next = waiting_.lower_bound({op.subgraph, OpIndex{0}});
    for (; next != waiting_.end() && next->first <= op; next = waiting_.erase(next)) {
      const auto [weight, layer] = next->second;
      Partial& partial = partials_[weight];
      if (partial.readers == 0)
        partial = {wanted_of(*weight), std::vector<GroupMoments>(layer->groups)};
      sweeps_.at(op.subgraph)
          .measure(*layer, partial.wanted.outputs > 0 ? matrix_of(*layer) : Data(), partial.wanted,
                   partial.groups);
      if (++partial.readers < weight->layers.size()) continue;
      if (is_measured(partial.groups)) {
        fit(*weight, partial.groups, damping_for(partial.groups.front(), layer->columns()));
      } else {
        unmeasured_.push_back(weight);
      }
      partials_.erase(weight);
    }
  }

  const FitRequest& request_;
  const Model& model_;
  FitMethods methods_;
  bool is_asked_for_;
  std::map<TensorRef, int> uses_;
  Fitted fitted_;
  std::map<SubgraphIndex, Sweep> sweeps_;
  std::map<OpRef, std::pair<const WeightReaders*, const Layer*>> waiting_;
  std::map<const WeightReaders*, Partial> partials_;
  std::vector<const WeightReaders*> unmeasured_;
};

bool is_left_to_fit(const ResolvedRecipe& settings, const PlanOverrides& known, OpRef op,
                    TensorRef weights) {
  return algorithm_row(settings[op].setting.algorithm).is_fitted &&
         !known.weights.contains(weights);
}

void require_finite(const Model& model, const WeightReaders& weight, const Moments& moments) {
  if (moments.is_finite()) return;
  fail(ErrorKind::BadData, "The Hessian for weight ",
       quoted_name(model[weight.tensors.front()].name),
       " holds NaN or infinity, so GPTQ cannot use it");
}

/// The sum of the Hessians of the weight's readers. It has no rows if there are none.
Moments saved_moments(const Model& model, const WeightReaders& weight, const Statistics& saved) {
  Moments sum;
  for (const Layer& layer : weight.layers) {
    const TensorStatistics* seen = saved.find(model[layer.input].name);
    if (seen == nullptr || !seen->hessian) continue;
    const uint64_t columns = layer.columns();
    if (seen->hessian->size() != columns * columns) {
      fail(ErrorKind::BadData, "The Hessian for weight ", quoted_name(model[layer.weights].name),
           " has ", seen->hessian->size(), " entries, but the weight's rows of ", columns, " need ",
           columns * columns);
    }
    Moments moments{.rows = 1, .gram = *seen->hessian};
    for (size_t column = 0; column < columns; ++column)
      moments.squares.push_back(moments.gram[column * (layer.columns() + 1)]);
    sum.merge(std::move(moments));
  }
  return sum;
}

}  // namespace

Fitted fit_layers(const FitRequest& request, FitMethods methods,
                  const std::function<bool(double share)>& proceed) {
  const std::vector<WeightReaders> weights = find_weights(
      request.model, request.settings, request.plan, [](OpRef, TensorRef) { return true; });
  Fitter fitter(request, methods, false);
  fitter.sweep(weights, [&](size_t done) {
    return proceed(static_cast<double>(done) / static_cast<double>(weights.size()));
  });
  return std::move(fitter).finish();
}

Fitted fit_decoder(const FitRequest& request, const Companions& companions, const DecoderFit& fit) {
  const Model& model = request.model;
  const std::vector<WeightReaders> weights =
      find_weights(model, request.settings, request.plan, [&](OpRef op, TensorRef tensor) {
        return !fit.only_fitted_algorithms || is_left_to_fit(request.settings, {}, op, tensor);
      });
  std::map<BufferIndex, const WeightReaders*> waiting;
  for (const WeightReaders& weight : weights)
    waiting[model[weight.tensors.front()].buffer] = &weight;

  Fitter fitter(request, fit.methods, true);
  WindowSweep sweep({model, companions}, fit.windows);
  const WindowGraph& graph = sweep.graph();
  for (size_t stage = 0; stage < graph.stages().size(); ++stage) {
    if (graph.stages()[stage].kind != Stage::Kind::Layers) continue;
    GroupMoments moments;
    for (const OpIndex op : graph.stages()[stage].ops) {
      const BufferIndex buffer = graph[graph.weights_of(op)].buffer;
      if (!waiting.contains(buffer)) continue;
      if (!fit.proceed(weights.size() - waiting.size(), weights.size()))
        return std::move(fitter).finish();
      const WeightReaders& weight = *waiting.extract(buffer).mapped();
      const Layer& layer = weight.layers.front();
      // Past the limit a search still clips, and a recipe that names GPTQ is refused.
      const bool affords_gram = fit.only_fitted_algorithms || layer.columns() <= kMostGramColumns;
      if (moments.fitted.rows == 0)
        moments.fitted = sweep.measure(stage, fit.methods.rounding && affords_gram);
      require_finite(model, weight, moments.fitted);
      fitter.fit(weight, {&moments, 1}, damping_for(moments, layer.columns()));
      const Data rounded =
          rounded_constant(model, request.plan, fitter.fitted(), layer.op, layer.weights_position);
      if (fit.on_fitted) fit.on_fitted(buffer, moments.fitted, rounded);
      sweep.set_weights(buffer,
                        {rounded, request.plan[layer.op].precision == OpPrecision::Dynamic});
    }
  }
  fit.proceed(weights.size(), weights.size());
  return std::move(fitter).finish();
}

bool has_unfitted_weights(const Model& model, const ResolvedRecipe& settings,
                          const PlanOverrides& known) {
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      const std::optional<Layer> layer = matrix_at(model, {subgraph, op});
      if (layer && is_left_to_fit(settings, known, layer->op, layer->weights)) return true;
    }
  }
  return false;
}

Fitted fit_recipe_weights(const FitRequest& request, const PlanOverrides& known,
                          const Statistics& saved, const Progress& progress) {
  const Model& model = request.model;
  std::vector<WeightReaders> weights =
      find_weights(model, request.settings, request.plan, [&](OpRef op, TensorRef tensor) {
        return is_left_to_fit(request.settings, known, op, tensor);
      });
  const auto total = static_cast<double>(weights.size());
  Fitter fitter(request, {.clipping = true, .rounding = true}, true);

  double done = 0;
  std::vector<WeightReaders> unsaved;
  for (WeightReaders& weight : weights) {
    const GroupMoments moments{saved_moments(model, weight, saved)};
    if (moments.fitted.rows == 0) {
      unsaved.push_back(std::move(weight));
      continue;
    }
    progress("fit", done++, total);
    require_finite(model, weight, moments.fitted);
    fitter.fit(weight, {&moments, 1}, kUsualDamping);
  }
  const std::vector<const WeightReaders*> unmeasured = fitter.sweep(unsaved, [&](size_t swept) {
    progress("fit", done + static_cast<double>(swept), total);
    return true;
  });

  std::vector<Layer> layers;
  for (const WeightReaders* weight : unmeasured) layers.append_range(weight->layers);
  WholeRuns runs(model, std::move(layers), request.samples, progress);
  for (const WeightReaders* weight : unmeasured) {
    GroupMoments moments;
    for (const Layer& layer : weight->layers) moments.fitted.merge(runs.take(layer.op));
    if (moments.fitted.rows == 0) {
      fail(ErrorKind::BadData, "GPTQ needs the Hessian of the input that meets weight ",
           quoted_name(model[weight->tensors.front()].name),
           ". The statistics have none, and no sample reaches it. Calibrate with the GPTQ recipe, "
           "or give samples");
    }
    require_finite(model, *weight, moments.fitted);
    fitter.fit(*weight, {&moments, 1}, damping_for(moments, moments.fitted.columns()));
  }
  progress("fit", total, total);
  return std::move(fitter).finish();
}

}  // namespace bitpress
