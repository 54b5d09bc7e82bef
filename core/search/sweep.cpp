#include "core/search/sweep.h"

#include <algorithm>
#include <cmath>

#include "core/fit/patches.h"
#include "core/fit/stream.h"
#include "core/model/decode.h"
#include "core/model/edit.h"
#include "core/search/layer_fit.h"

namespace bitpress {
namespace {

/// For the activations of all samples, float and quantized. Past it, fewer samples take part.
constexpr uint64_t kStreamBytes = uint64_t{640} << 20;

/// For each of the two matrices of patches.
constexpr size_t kPatchElements = size_t{8} << 20;

/// Every fourth sample checks the regression on the others.
constexpr size_t kCheckedEvery = 4;

size_t wanted_rows(const Layer& layer) {
  const size_t enough = layer.is_depthwise ? 2048 : std::max<size_t>(8192, 24 * layer.columns());
  return std::clamp<size_t>(kPatchElements / layer.groups / layer.columns(), 1, enough);
}

/// Ops that run one at a time cannot share resources, and strings have no fixed size to restore.
bool can_stream(const Subgraph& subgraph) {
  return std::ranges::none_of(subgraph.tensors,
                              [](const Tensor& tensor) { return type_row(tensor.type).bits == 0; });
}

std::vector<float> real_values_of(const StoredConstant& stored, const Shape& float_shape) {
  const Shape& shape = stored.shape.empty() ? float_shape : stored.shape;
  Model model;
  model.subgraphs.emplace_back();
  Tensor tensor{.type = stored.type, .shape = shape, .quantization = stored.quantization};
  if (auto& blocks = tensor.quantization.blocks) {
    Shape counts = shape;
    counts.back() /= blocks->block_size;
    blocks->scales = add_constant(
        model, kMainSubgraph, {.type = TensorType::Float16, .shape = counts}, stored.block_scales);
  }
  const TensorIndex index = add_constant(model, kMainSubgraph, std::move(tensor), stored.data);
  return real_values(model, {kMainSubgraph, index});
}

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::abs(value) < 1e18F; });
}

class Sweep {
 public:
  Sweep(Candidate& candidate, const Plan& plan, SubgraphIndex subgraph,
        std::span<const Sample> samples, Methods methods)
      : candidate_(candidate),
        plan_(plan),
        subgraph_(subgraph),
        methods_(methods),
        exact_(candidate.model, subgraph, samples, nullptr),
        quantized_(candidate.model, subgraph, samples, &plan.subgraphs[subgraph]) {}

  void run(const std::map<OpIndex, Layer>& layers, const ProgressRange& progress) {
    const size_t count = static_cast<size_t>(layers.rbegin()->first) + 1;
    for (const OpIndex op : IndexRange<OpIndex>(count)) {
      if (progress.is_out_of_time()) return;
      const auto layer = layers.find(op);
      if (layer == layers.end() || !fit(layer->second)) round_constants({subgraph_, op});
      if (op == layers.rbegin()->first) return;
      exact_.advance();
      quantized_.advance();
      progress.step(static_cast<size_t>(op), count).tell(1);
    }
  }

 private:
  void round_constants(OpRef ref) {
    const Operator& op = candidate_.model[ref];
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      const ConstantIndex stored = plan_[ref].inputs[position].constant;
      if (stored == kNoConstant) continue;
      const TensorRef constant{subgraph_, op.inputs[position]};
      replace_constant(quantized_.model(), constant,
                       real_values_of(plan_.constants[stored], candidate_.model[constant].shape));
    }
  }

  bool fit(const Layer& layer) {
    if (!exact_.holds(layer.input.tensor)) return false;
    Model& model = candidate_.model;
    const OpPlan& form = plan_[layer.op];
    const auto& operands = model[layer.op].inputs;
    const Encoding& input =
        form.inputs[std::ranges::find(operands, layer.input.tensor) - operands.begin()].encoding;
    const StoredConstant& planned = plan_.constants[form.inputs[layer.weights_position].constant];
    LayerRequest request{
        .layer = layer,
        .matrix = weight_matrix(model, layer),
        .bias = layer.bias ? real_values(model, *layer.bias) : std::vector<float>(),
        .format = *form.weights,
        .planned = {planned.quantization.scales, planned.quantization.zero_points,
                    planned.block_scales},
        .input_scale = form.is_static() ? input.scale : 0,
        .methods = methods_};
    LayerInputs inputs = gather(layer, input);
    if (inputs.rows == 0 || !all_finite(inputs.errors) || !all_finite(inputs.actual) ||
        !all_finite(request.matrix) || !all_finite(request.bias)) {
      return false;
    }
    FittedLayer fitted = fit_layer(std::move(request), std::move(inputs));
    if (!all_finite(fitted.weights) || !all_finite(fitted.bias)) return false;
    candidate_.overrides.weights[layer.weights] = {*form.weights, std::move(fitted.choice)};
    replace_constant(quantized_.model(), layer.weights, fitted.weights);
    if (layer.bias) {
      replace_constant(quantized_.model(), *layer.bias, fitted.bias);
      replace_constant(model, *layer.bias, fitted.bias);
    }
    return true;
  }

  /// Takes an equal share of patches from each sample, spread by the golden ratio so that they do
  /// not line up with the image's columns.
  LayerInputs gather(const Layer& layer, const Encoding& encoding) {
    const auto& exact = exact_.snapshots(layer.input.tensor);
    const auto& actual = quantized_.snapshots(layer.input.tensor);
    const size_t sample_count = std::min(exact.size(), wanted_rows(layer));
    const size_t share = wanted_rows(layer) / sample_count;
    LayerInputs inputs;
    std::vector<Patches> patches;
    std::vector<size_t> counts;
    for (size_t sample = 0; sample < sample_count; ++sample) {
      patches.emplace_back(candidate_.model, layer, exact[sample].shape());
      const bool is_alike = exact[sample].shape() == actual[sample].shape();
      counts.push_back(is_alike ? std::min(patches.back().count(), share) : 0);
      inputs.rows += counts.back();
      if (!is_checked(sample)) inputs.fitted_rows += counts.back();
    }
    const size_t group_stride = inputs.rows * layer.columns();
    inputs.actual.resize(layer.groups * group_stride);
    inputs.errors.resize(layer.groups * group_stride);

    size_t next_fitted = 0;
    size_t next_checked = inputs.fitted_rows;
    double phase = 0;
    std::vector<float> room;
    for (size_t sample = 0; sample < sample_count; ++sample) {
      const std::span<const float> exact_values = exact[sample].values({}, room);
      const std::span<const float> actual_values = actual[sample].values(encoding, room);
      const double stride =
          static_cast<double>(patches[sample].count()) / std::max<double>(counts[sample], 1);
      for (size_t pick = 0; pick < counts[sample]; ++pick) {
        phase = std::fmod(phase + 0.6180339887, 1.0);
        const size_t position =
            std::min(static_cast<size_t>((static_cast<double>(pick) + phase) * stride),
                     patches[sample].count() - 1);
        const size_t offset =
            (is_checked(sample) ? next_checked++ : next_fitted++) * layer.columns();
        patches[sample].gather(exact_values, position, &inputs.errors[offset], group_stride);
        patches[sample].gather(actual_values, position, &inputs.actual[offset], group_stride);
      }
    }
    for (size_t index = 0; index < inputs.errors.size(); ++index)
      inputs.errors[index] -= inputs.actual[index];
    return inputs;
  }

  static bool is_checked(size_t sample) { return sample % kCheckedEvery == kCheckedEvery - 1; }

  Candidate& candidate_;
  const Plan& plan_;
  SubgraphIndex subgraph_;
  Methods methods_;
  Stream exact_;
  Stream quantized_;
};

std::vector<Sample> samples_that_fit(const Model& model, SubgraphIndex subgraph,
                                     std::span<const Sample> samples) {
  std::vector<Sample> chosen;
  uint64_t declared_input_bytes = 1;
  for (const TensorIndex input : model.subgraphs[subgraph].inputs) {
    const Tensor& tensor = model[TensorRef{subgraph, input}];
    declared_input_bytes += storage_bytes(tensor.type, element_count(tensor.shape));
  }
  // The quantized stream adds from a quarter to as much again.
  const double peak = 1.5 * static_cast<double>(peak_stream_bytes(model, subgraph));
  double held = 0;
  for (const Sample& sample : samples) {
    if (sample.subgraph != subgraph) continue;
    // A dynamic extent makes a sample larger than declared, and its activations with it.
    uint64_t input_bytes = 1;
    for (const Array& array : sample.inputs) input_bytes += array.data.size();
    held +=
        peak *
        std::max(static_cast<double>(input_bytes) / static_cast<double>(declared_input_bytes), 1.0);
    if (held > kStreamBytes) break;
    chosen.push_back(sample);
  }
  return chosen;
}

}  // namespace

void fit_layers(Candidate& candidate, const ResolvedRecipe& settings, const Plan& plan,
                std::span<const Sample> samples, Methods methods, const ProgressRange& progress) {
  std::map<SubgraphIndex, std::map<OpIndex, Layer>> layers;
  for (const auto& [op, layer] : changeable_layers(candidate.model)) {
    const std::optional<WeightFormat>& format = plan[op].weights;
    if (!format || !can_fit(layer, *format)) continue;
    if (algorithm_row(settings[op].setting.algorithm).keeps_values()) continue;
    layers[op.subgraph].emplace(op.op, layer);
  }
  size_t done = 0;
  for (const auto& [subgraph, its_layers] : layers) {
    const ProgressRange part = progress.step(done++, layers.size());
    if (!can_stream(candidate.model.subgraphs[subgraph])) continue;
    const std::vector<Sample> chosen = samples_that_fit(candidate.model, subgraph, samples);
    if (!chosen.empty()) Sweep(candidate, plan, subgraph, chosen, methods).run(its_layers, part);
  }
}

}  // namespace bitpress
