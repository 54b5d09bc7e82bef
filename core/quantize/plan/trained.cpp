// A network that was trained with rounding in place does best with the very same scales.

#include "core/quantize/plan/trained.h"

#include <algorithm>
#include <cmath>

namespace bitpress {
namespace {

/// Of the signal: what float32 arithmetic alone leaves.
constexpr double kRoundingNoise = 1e-10;

/// Whether clipping the op's input gives the same as clipping its output.
bool only_picks_values(const Operator& op) {
  const OpRow* row = op_row(op.code);
  return row != nullptr && row->constraint == Constraint::SameAsInput && op.outputs.size() == 1 &&
         op.code != OpCode::AveragePool2D && op.code != OpCode::ResizeBilinear;
}

class TrainedPairs {
 public:
  TrainedPairs(Planning& planning, SubgraphIndex index)
      : planning_(planning),
        index_(index),
        subgraph_(planning.model.subgraphs[index]),
        connections_(planning.connections[index]),
        plan_(planning.plan.subgraphs[index]) {}

  void adopt(OpIndex index) {
    const Operator& op = subgraph_.operators[index];
    if (op.code != OpCode::Quantize || !planning_.is_float(index_, op.input(0)) ||
        op.outputs.size() != 1 || !is_droppable(op)) {
      return;
    }
    const TensorIndex codes = op.outputs[0];
    const Encoding encoding = as_signed(encoding_of(subgraph_.tensors[codes]));
    drop(index, encoding);
    for (const Use& use : connections_.consumers[codes]) drop(use.op, encoding);
    hand_back(op.inputs[0], encoding);
  }

 private:
  bool is_static(OpIndex op) const { return op != kNoOp && plan_.operators[op].is_static(); }

  bool is_port(TensorIndex tensor) const {
    return is_input(subgraph_, tensor) || is_output(subgraph_, tensor);
  }

  /// Whether only DEQUANTIZE ops read the codes, and an integer op stands on either side.
  bool is_droppable(const Operator& quantize) const {
    const TensorIndex source = quantize.inputs[0];
    const Tensor& codes = subgraph_.tensors[quantize.outputs[0]];
    if (codes.quantization.scales.size() != 1 || is_port(quantize.outputs[0]) ||
        as_signed(encoding_of(codes)).type != TensorType::Int8 ||
        planning_.is_constant({index_, source})) {
      return false;
    }
    bool meets_integers = is_static(connections_.producer[source]);
    int outputs = is_port(source) ? 1 : 0;
    for (const Use& use : connections_.consumers[quantize.outputs[0]]) {
      const Operator& reader = subgraph_.operators[use.op];
      if (reader.code != OpCode::Dequantize || reader.outputs.size() != 1 ||
          !planning_.is_float(index_, reader.outputs[0])) {
        return false;
      }
      outputs += is_port(reader.outputs[0]) ? 1 : 0;
      meets_integers |= std::ranges::any_of(connections_.consumers[reader.outputs[0]],
                                            [&](const Use& next) { return is_static(next.op); });
    }
    // Two ports cannot become one tensor.
    return meets_integers && outputs < 2;
  }

  void drop(OpIndex op, const Encoding& encoding) {
    plan_.operators[op].is_dropped = true;
    plan_.operators[op].inputs[0].encoding = encoding;
    plan_.tensors[subgraph_.operators[op].outputs[0]] = encoding;
  }

  /// Lets the op that computes the values write them in the trained encoding.
  void hand_back(TensorIndex tensor, const Encoding& encoding) {
    while (connections_.consumers[tensor].size() == 1 && !is_output(subgraph_, tensor)) {
      if (!planning_.trained.emplace(TensorRef{index_, tensor}, encoding).second) return;
      const OpIndex producer = connections_.producer[tensor];
      if (!is_static(producer) || !only_picks_values(subgraph_.operators[producer])) return;
      const Operator& op = subgraph_.operators[producer];
      tensor = op.input(op_row(op.code)->data_input);
    }
  }

  Planning& planning_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  const Connections& connections_;
  SubgraphPlan& plan_;
};

}  // namespace

void adopt_trained_ranges(Planning& planning) {
  for (const OpRef op : planning.all_ops()) TrainedPairs(planning, op.subgraph).adopt(op.op);
}

std::optional<WeightChoice> trained_choice(const Tensor& tensor, const WeightRequest& request) {
  const std::vector<float>& bounds = tensor.quantization.max;
  const WeightFormat& format = request.format;
  if (bounds.empty() || !algorithm_row(request.algorithm).is_plain() ||
      format.type != TensorType::Int8 || !format.symmetric ||
      format.granularity == Granularity::Block) {
    return std::nullopt;
  }
  const size_t count = format.granularity == Granularity::Channel ? tensor.shape[format.axis] : 1;
  if (bounds.size() != 1 && bounds.size() != count) return std::nullopt;
  WeightChoice choice{.zero_points = std::vector<int64_t>(count)};
  for (size_t channel = 0; channel < count; ++channel) {
    const float scale = bounds[channel % bounds.size()] / 127;
    if (!std::isnormal(scale) || scale < 0) return std::nullopt;
    choice.scales.push_back(scale);
  }
  const WeightError error =
      measure_weight_error(request.weight, format, choice, element_count(tensor.shape));
  return error.noise <= kRoundingNoise * error.signal ? std::optional(choice) : std::nullopt;
}

}  // namespace bitpress
