#include "core/fit/fit.h"

#include <algorithm>
#include <utility>

#include "core/fit/moment_source.h"
#include "core/fit/rounding.h"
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

/// It also holds two matrices of the layer's own size.
constexpr uint64_t kMostRefitWeights = uint64_t{1} << 25;

/// Compensation trades error in the weights for less in the product. A lookup reads the weights
/// themselves, and stands in the Gram matrix as a multiple of the identity.
constexpr float kLookupDamping = 0.05F;

/// With few rows, a direction that looks unused may only be unseen.
float damping_for(const GroupMoments& moments, size_t columns) {
  const auto rows = static_cast<float>(moments.fitted.rows + moments.checked.rows);
  return 0.003F + 0.05F * std::min(static_cast<float>(columns) / rows, 8.0F);
}

bool has_rows(std::span<const GroupMoments> groups) {
  return !groups.empty() && std::ranges::all_of(groups, [](const GroupMoments& group) {
    return group.fitted.rows + group.checked.rows > 0;
  });
}

bool are_finite(std::span<const GroupMoments> groups) {
  return std::ranges::all_of(groups, [](const GroupMoments& group) {
    return group.fitted.is_finite() && group.checked.is_finite();
  });
}

bool is_left_to_fit(const ResolvedRecipe& settings, const PlanOverrides& known, OpRef op,
                    TensorRef weights) {
  return algorithm_row(settings[op].setting.algorithm).is_fitted &&
         !known.weights.contains(weights);
}

class Fitter {
 public:
  explicit Fitter(const FitRequest& request)
      : request_(request),
        model_(request.model),
        methods_(request.methods),
        uses_(use_counts(model_)),
        weights_(
            find_weights(model_, request.settings, request.plan, [&](OpRef op, TensorRef tensor) {
              return !request.known || is_left_to_fit(request.settings, *request.known, op, tensor);
            })) {
    for (const WeightReaders& weight : weights_) waiting_.push_back(&weight);
  }

  /// Each source gets the weights that those before it could not measure.
  Fitted run() && {
    if (request_.companions) {
      fit_from(*window_moments(for_waiting(), *request_.companions, request_.windows));
    } else {
      if (request_.saved) fit_from(*saved_moments(for_waiting(), *request_.saved));
      fit_from(*swept_moments(for_waiting(), request_.samples));
      fit_from(*whole_run_moments(for_waiting(), request_.samples));
      if (request_.known && !waiting_.empty()) refuse_unmeasured(*waiting_.front());
    }
    if (!is_stopped_) request_.proceed(weights_.size(), weights_.size());
    return std::move(fitted_);
  }

 private:
  MomentRequest for_waiting() const {
    return {model_,
            request_.plan,
            fitted_,
            waiting_,
            methods_.follows_float(),
            [this](const WeightReaders& weight, uint64_t rows) { return wanted_of(weight, rows); }};
  }

  void fit_from(MomentSource& source) {
    while (!is_stopped_ && !waiting_.empty()) {
      is_stopped_ = !request_.proceed(weights_.size() - waiting_.size(), weights_.size());
      const std::optional<MeasuredWeight> measured = is_stopped_ ? std::nullopt : source.next();
      if (!measured) return;
      const auto& [weight, groups, is_saved] = *measured;
      if (!has_rows(groups)) continue;
      std::erase(waiting_, weight);
      if (!are_finite(groups)) {
        if (!request_.known && !request_.companions) continue;
        fail(ErrorKind::BadData, "The Hessian for weight ", name_of_weight(*weight),
             " holds NaN or infinity, so GPTQ cannot use it");
      }
      const Layer& layer = weight->layers.front();
      fit(*weight, groups, is_saved ? kUsualDamping : damping_for(groups.front(), layer.columns()));
      if (!request_.on_fitted) continue;
      request_.on_fitted(
          model_[layer.weights].buffer, groups.front().fitted,
          rounded_constant(model_, request_.plan, fitted_, layer.op, layer.weights_position));
    }
  }

  std::string name_of_weight(const WeightReaders& weight) const {
    return quoted_name(model_[weight.tensors.front()].name);
  }

  [[noreturn]] void refuse_unmeasured(const WeightReaders& weight) const {
    fail(ErrorKind::BadData, "GPTQ needs the Hessian of the input that meets weight ",
         name_of_weight(weight),
         ". The statistics have none, and no sample reaches it. Calibrate with the GPTQ recipe, "
         "or give samples");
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
                   .matrix = matrix_data(model_, layer),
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

  /// Readers of one weight have different means, and one bias cannot serve two layers.
  bool corrects_bias(const WeightReaders& weight) const {
    const std::optional<TensorRef>& bias = weight.layers.front().bias;
    return methods_.bias_correction && weight.layers.size() == 1 && bias && uses_.at(*bias) == 1;
  }

  Moments::Wanted wanted_of(const WeightReaders& weight, uint64_t rows) const {
    const Layer& layer = weight.layers.front();
    const size_t columns = layer.columns();
    // A recipe that names GPTQ gets it whatever it costs, or else a refusal.
    const bool is_worth_it = request_.companions != nullptr || rows * kColumnsARow >= columns;
    const bool affords_gram = request_.known != nullptr || columns <= kCheapGramColumns ||
                              (columns <= kMostGramColumns && is_worth_it);
    const bool refits = methods_.refit && affords_gram && columns <= kMostRefitColumns &&
                        !weight.has_other_readers &&
                        uint64_t{columns} * layer.rows_a_group() <= kMostRefitWeights;
    return {.columns = columns,
            .outputs = refits || corrects_bias(weight) ? layer.rows_a_group() : 0,
            .gram = refits || (methods_.rounding && affords_gram),
            .cross = refits,
            .centred = corrects_bias(weight)};
  }

  const FitRequest& request_;
  const Model& model_;
  FitMethods methods_;
  std::map<TensorRef, int> uses_;
  std::vector<WeightReaders> weights_;
  std::vector<const WeightReaders*> waiting_;
  Fitted fitted_;
  bool is_stopped_ = false;
};

}  // namespace

Fitted fit_weights(const FitRequest& request) { return Fitter(request).run(); }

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

}  // namespace bitpress
