#include "core/compress/input_grams.h"

#include <algorithm>
#include <cmath>

#include "core/fit/patches.h"
#include "core/kernels/gemm.h"
#include "core/model/decode.h"
#include "core/runtime/interpreter.h"

namespace bitpress {
namespace {

constexpr int64_t kMaxColumns = 4096;

/// The most entries of all measured matrices together. Layers past it go unmeasured.
constexpr size_t kMaxMeasuredEntries = size_t{1} << 27;

constexpr size_t kPatchesASample = 256;

/// Between the values of one channel at neighbouring pixels.
constexpr float kNeighbourCorrelation = 0.6F;

/// The squared mean over the variance of a rectified normal variable, 1 / (pi - 1).
constexpr float kRectifiedMeanShare = 0.47F;

Layer layer_of(const Subgraph& subgraph, const Operator& op) {
  const Shape& weights = subgraph.tensors[op.input(1)].shape;
  return {.rows = static_cast<size_t>(weights.front()),
          .taps = weights.size() == 4 ? static_cast<size_t>(weights[1]) * weights[2] : 1,
          .depth = static_cast<size_t>(weights.back())};
}

bool is_never_negative(const Subgraph& subgraph, TensorIndex index) {
  const Tensor& tensor = subgraph.tensors[index];
  if (tensor.type == TensorType::Int8 && tensor.quantization.scales.size() == 1) {
    return tensor.quantization.zero_points[0] == lowest_code(tensor.type);
  }
  return std::ranges::any_of(subgraph.operators, [&](const Operator& op) {
    if (!std::ranges::contains(op.outputs, index)) return false;
    const Activation fused = op.options.activation();
    return fused == Activation::Relu || fused == Activation::Relu6 || op.code == OpCode::Relu ||
           op.code == OpCode::Relu6;
  });
}

class GramObserver final : public Observer {
 public:
  GramObserver(const Model& model, std::span<const OpRef> ops) : model_(model), wanted_(ops) {}

  void on_op(OpContext& context) override {
    const OpRef ref = context.ref();
    if (!std::ranges::binary_search(wanted_, ref)) return;
    Layer layer = layer_of(model_.subgraphs[ref.subgraph], context.op());
    layer.op = ref;
    layer.input = {ref.subgraph, context.op().input(0)};
    layer.weights = {ref.subgraph, context.op().input(1)};
    layer.output = {ref.subgraph, context.op().outputs[0]};

    const Value& input = context.input(0);
    std::vector<float> real(input.elements);
    Dequantizer(model_, layer.input, input.shape).decode(input.view(), 0, real);
    Patches patches(model_, layer, input.shape);
    const size_t count = std::min(patches.count(), kPatchesASample);
    if (count == 0) return;
    const size_t columns = layer.columns();
    std::vector<float> rows(count * columns);
    for (size_t row = 0; row < count; ++row) {
      // The offset differs from sample to sample, so that all positions get their turn.
      const uint64_t position =
          (uint64_t{row} * patches.count() / count + samples_seen) % patches.count();
      patches.gather(real, static_cast<size_t>(position), &rows[row * columns], 0);
    }
    std::vector<float>& gram = grams[ref];
    gram.resize(columns * columns);
    kernels::add_gram(kernels::Matrix::row_major(rows.data(), count, columns), gram.data());
  }

  std::map<OpRef, std::vector<float>> grams;
  size_t samples_seen = 0;

 private:
  const Model& model_;
  std::span<const OpRef> wanted_;
};

}  // namespace

bool has_input_gram(const Subgraph& subgraph, const Operator& op) {
  if (op.code != OpCode::Conv2D && op.code != OpCode::FullyConnected) return false;
  if (op.input(0) == kNoTensor || op.input(1) == kNoTensor || op.outputs.empty()) return false;
  const Shape& input = subgraph.tensors[op.input(0)].shape;
  const Shape& weights = subgraph.tensors[op.input(1)].shape;
  const bool is_matrix = op.code == OpCode::FullyConnected
                             ? weights.size() == 2
                             : weights.size() == 4 && input.size() == 4 && input[3] == weights[3];
  return is_matrix && element_count(weights) > 0 &&
         element_count(weights) / weights[0] <= kMaxColumns;
}

std::map<OpRef, std::vector<float>> measure_input_grams(const Model& model,
                                                        std::span<const OpRef> ops,
                                                        std::span<const Sample> samples,
                                                        const Progress& progress) {
  std::vector<OpRef> wanted;
  size_t entries = 0;
  for (const OpRef op : ops) {
    const size_t columns = layer_of(model.subgraphs[op.subgraph], model[op]).columns();
    if (entries + columns * columns > kMaxMeasuredEntries) continue;
    entries += columns * columns;
    wanted.push_back(op);
  }
  std::ranges::sort(wanted);
  GramObserver observer(model, wanted);
  Interpreter interpreter(model, {.skip_unsupported = true});
  interpreter.set_observer(&observer);
  for (const Sample& sample : samples) {
    interpreter.reset_state();
    feed(interpreter, sample);
    interpreter.invoke(sample.subgraph);
    progress("calibrate", static_cast<double>(++observer.samples_seen),
             static_cast<double>(samples.size()));
  }
  return std::move(observer.grams);
}

std::vector<float> typical_input_gram(const Subgraph& subgraph, const Operator& op) {
  const Layer layer = layer_of(subgraph, op);
  const size_t columns = layer.columns();
  const auto width =
      static_cast<int>(op.code == OpCode::Conv2D ? subgraph.tensors[op.input(1)].shape[2] : 1);
  std::vector<float> gram(columns * columns,
                          is_never_negative(subgraph, op.input(0)) ? kRectifiedMeanShare : 0);
  for (int a = 0; a < static_cast<int>(layer.taps); ++a) {
    for (int b = 0; b < static_cast<int>(layer.taps); ++b) {
      const int distance = std::abs(a / width - b / width) + std::abs(a % width - b % width);
      const float correlation = std::pow(kNeighbourCorrelation, static_cast<float>(distance));
      for (size_t channel = 0; channel < layer.depth; ++channel) {
        gram[(a * layer.depth + channel) * columns + b * layer.depth + channel] += correlation;
      }
    }
  }
  return gram;
}

}  // namespace bitpress
