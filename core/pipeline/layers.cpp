#include "core/pipeline/layers.h"

#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/propose/search/fast_path.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

constexpr int64_t kSampledWeights = 1 << 14;

double weight_snr_db(const Model& model, const Tensor& tensor, const WeightFormat& format,
                     const StoredConstant& stored) {
  const WeightChoice choice{stored.quantization.scales, stored.quantization.zero_points,
                            stored.block_scales, stored.data};
  const WeightError error = measure_weight_error(
      {tensor.name, tensor.shape, dense_data(model, tensor)}, format, choice, kSampledWeights);
  return snr_db(error.signal, error.noise);
}

/// Counts each buffer and each stored form once, for the first op that reads it.
class ByteCounter {
 public:
  ByteCounter(const Model& model, const Plan& plan)
      : model_(model),
        plan_(plan),
        read_(model.buffers.size(), false),
        kept_(model.buffers.size(), false),
        stored_(plan.constants.size(), false) {}

  void add(const Tensor& tensor, const InputPlan& input, LayerReport& layer) {
    const uint64_t size = model_.data_of(tensor).size();
    if (first_time(read_, tensor.buffer)) layer.float_bytes += size;
    if (input.constant == kNoConstant) {
      if (first_time(kept_, tensor.buffer)) layer.bytes += size;
    } else if (first_time(stored_, input.constant)) {
      const StoredConstant& constant = plan_.constants[input.constant];
      layer.bytes += constant.data.size() + constant.block_scales.size();
    }
  }

 private:
  template <class Index>
  static bool first_time(IndexedVector<Index, bool>& seen, Index index) {
    const bool is_new = !seen[index];
    seen[index] = true;
    return is_new;
  }

  const Model& model_;
  const Plan& plan_;
  IndexedVector<BufferIndex, bool> read_;
  IndexedVector<BufferIndex, bool> kept_;
  IndexedVector<ConstantIndex, bool> stored_;
};

/// An op goes by its first output's name, or by its first input's when it has none.
template <class Layer>
void name_layer(const Model& model, const ShortNames& short_names, OpRef ref, Layer& layer) {
  const Operator& op = model[ref];
  const TensorRef named{ref.subgraph, op.outputs.empty() ? op.input(0) : op.outputs[0]};
  layer.op = op.name();
  if (named.tensor == kNoTensor) return;
  layer.name = model[named].name;
  layer.short_name = short_names[named];
}

LayerReport describe_layer(const Model& model, const Plan& plan, OpRef ref, ByteCounter& counter) {
  const Subgraph& subgraph = model.subgraphs[ref.subgraph];
  const Operator& op = model[ref];
  const OpPlan& form = plan[ref];
  LayerReport layer{.scope = scope_of(subgraph, op),
                    .precision = form.precision,
                    .reason = form.reason,
                    .weights = form.weights};
  for (size_t position = 0; position < op.inputs.size(); ++position) {
    if (op.inputs[position] != kNoTensor)
      counter.add(subgraph.tensors[op.inputs[position]], form.inputs[position], layer);
  }
  if (form.weights) {
    const int position = form.weights_input;
    layer.weight_snr_db = weight_snr_db(model, subgraph.tensors[op.inputs[position]], *form.weights,
                                        plan.constants[form.inputs[position].constant]);
  }
  return layer;
}

}  // namespace

std::vector<LayerReport> describe_layers(const Model& model, const Plan& plan,
                                         const Rewritten& rewritten, const OpOrigins& origins) {
  std::vector<LayerReport> layers;
  ByteCounter counter(model, plan);
  const ShortNames short_names(model);
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      if (rewritten.op_positions[subgraph][op] == kNoOp) continue;
      LayerReport& layer =
          layers.emplace_back(describe_layer(model, plan, {subgraph, op}, counter));
      name_layer(model, short_names, {subgraph, op}, layer);
      layer.place = {subgraph, rewritten.op_positions[subgraph][op]};
      layer.float_index = origins.empty() ? op : origins[subgraph][op];
    }
  }
  return layers;
}

void trace_to_original(std::vector<LayerReport>& layers, const Model& tuned,
                       const Model& original) {
  std::map<SubgraphIndex, Connections> connections;
  for (LayerReport& layer : layers) {
    if (layer.float_index == kInsertedOp) continue;
    const SubgraphIndex subgraph = layer.place.subgraph;
    const auto& outputs = tuned[OpRef{subgraph, layer.float_index}].outputs;
    if (outputs.empty()) continue;
    const auto& writers =
        connections.try_emplace(subgraph, original.subgraphs[subgraph]).first->second.producer;
    layer.float_index = writers.contains(outputs[0]) ? writers[outputs[0]] : kInsertedOp;
  }
}

void describe_ports(const Model& model, Report& report) {
  for (const SubgraphIndex index : entry_subgraphs(model)) {
    const Subgraph& subgraph = model.subgraphs[index];
    const auto port = [&](TensorIndex tensor_index) {
      const Tensor& tensor = subgraph.tensors[tensor_index];
      return PortReport{index, tensor.name, tensor.type, tensor.shape, encoding_of(tensor)};
    };
    for (const TensorIndex input : subgraph.inputs) report.inputs.push_back(port(input));
    for (const TensorIndex output : subgraph.outputs) report.outputs.push_back(port(output));
  }
}

void describe_slow_ops(const Model& original, const Model& result, const Target& target,
                       Report& report) {
  // An integer accelerator has a fast path of its own, which is not XNNPACK's.
  if (target.integer_only && target.runtime == Runtime::LiteRt) return;
  const ShortNames short_names(result);
  for (const SlowOp& slow : added_slow_ops(original, result, target)) {
    report.slow_ops.push_back({.place = slow.op, .reason = slow.reason});
    name_layer(result, short_names, slow.op, report.slow_ops.back());
  }
}

}  // namespace bitpress
