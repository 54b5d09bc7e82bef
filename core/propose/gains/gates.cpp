// f(x) as x * gate(x). The first factor keeps its gain, and the gate reads a copy without it.

#include <algorithm>
#include <optional>

#include "core/propose/gains/open_graph.h"

namespace bitpress {
namespace {

/// Below these the gate is zero, in int8 at least.
constexpr float kHardSwishFloor = -3;
constexpr float kLogisticFloor = -6.3F;
constexpr float kGeluFloor = -4;
/// x * logistic(1.702 x) is within 0.021 of GELU.
constexpr float kGeluSlope = 1.702F;
/// From this range on, int8 rounds GELU's values by more than that.
constexpr float kCoarseGeluRange = 18;
/// The copy costs time, which pays once the middle channel leaves most of the codes unused.
constexpr float kUnevenRatio = 3;
constexpr int kMostGateOps = 12;

class GateOpener {
 public:
  explicit GateOpener(Opening& opening) : opening_(opening), graph_(opening.graph) {}

  bool open(OpIndex index) {
    const Operator op = graph_.subgraph().operators[index];
    if (op.outputs.size() != 1 || !opening_.is_int8(index)) return false;
    if (op.code == OpCode::Mul) return open_product(index, op, 0) || open_product(index, op, 1);
    const TensorIndex x = op.input(0);
    if (op.code == OpCode::HardSwish && channels_of(x)) {
      graph_.replace(index);
      const TensorIndex steps =
          graph_.scale_channels(x, graph_.like(x, "relu6"), {1}, {3}, Activation::Relu6);
      const TensorIndex sixth = graph_.constant(x, {1}, {1.0F / 6});
      return multiply(op, graph_.binary(OpCode::Mul, steps, sixth, graph_.like(x, "gate")),
                      kHardSwishFloor);
    }
    if (op.code == OpCode::Gelu && is_uneven(x, kGeluFloor) &&
        opening_.range_of(x).max > kCoarseGeluRange) {
      graph_.replace(index);
      const TensorIndex copy = graph_.scale_channels(x, graph_.like(x, "copy"), {kGeluSlope});
      return multiply(op, graph_.add_op(OpCode::Logistic, {copy}, graph_.like(x, "gate")),
                      kGeluFloor);
    }
    return false;
  }

 private:
  const ChannelProfile* channels_of(TensorIndex tensor) const {
    const auto found = opening_.profile.channels.find({graph_.index(), tensor});
    return found != opening_.profile.channels.end() && graph_.has_channels(tensor) ? &found->second
                                                                                   : nullptr;
  }

  bool is_uneven(TensorIndex tensor, float floor) const {
    const ChannelProfile* channels = channels_of(tensor);
    if (!channels) return false;
    std::vector<float> widths;
    for (size_t channel = 0; channel < channels->lowest.size(); ++channel) {
      widths.push_back(channels->highest[channel] - std::max(channels->lowest[channel], floor));
    }
    std::ranges::sort(widths);
    return widths.back() > kUnevenRatio * widths[widths.size() / 2];
  }

  bool multiply(const Operator& op, TensorIndex gate, float floor) {
    graph_.binary(OpCode::Mul, op.input(0), gate, op.outputs[0]);
    note_floor(op.input(0), 1, floor);
    return true;
  }

  void note_floor(TensorIndex x, size_t gate_readers, float floor) {
    if (graph_.readers(x).size() == gate_readers && !is_output(graph_.subgraph(), x)) {
      opening_.result.floors[{graph_.index(), x}] = floor;
    }
  }

  /// Whether `tensor` is a function of `x` alone, value by value. Notes where it reads `x`.
  bool follows(TensorIndex tensor, TensorIndex x, std::vector<Use>& reads, int& ops_left) const {
    using enum OpCode;
    constexpr OpCode kPointwise[] = {Add,     Sub,      Mul, Div, Pow,     Square,
                                     Minimum, Maximum,  Exp, Log, Tanh,    Relu,
                                     Relu6,   Relu0To1, Neg, Abs, Logistic};
    const Operator* op = graph_.producer(tensor);
    if (!op || !std::ranges::contains(kPointwise, op->code) || --ops_left < 0) return false;
    for (int position = 0; position < op->inputs.size(); ++position) {
      const TensorIndex input = op->inputs[position];
      if (input == x) {
        reads.push_back({graph_.writer(tensor), position});
      } else if (graph_.small_constant(input, 1).empty() && !follows(input, x, reads, ops_left)) {
        return false;
      }
    }
    return true;
  }

  /// SiLU, Mish, and HARD_SWISH or GELU spelled out.
  bool open_product(OpIndex index, const Operator& op, int side) {
    const TensorIndex x = op.input(side);
    const TensorIndex gate = op.input(1 - side);
    std::vector<Use> reads;
    int ops_left = kMostGateOps;
    if (!channels_of(x) || !follows(gate, x, reads, ops_left) || reads.empty()) return false;
    const bool is_silu =
        graph_.producer(gate)->code == OpCode::Logistic && graph_.producer(gate)->input(0) == x;
    if (!is_uneven(x, is_silu ? kLogisticFloor : -INFINITY)) return false;

    graph_.insert_after(graph_.writer(x));
    const TensorIndex copy = graph_.scale_channels(x, graph_.like(x, "copy"));
    for (const Use read : reads) graph_.set_input(read, copy);
    // Of two operands of one size, the first carries the gain.
    graph_.set_input({index, 0}, x);
    graph_.set_input({index, 1}, gate);
    if (is_silu && graph_.readers(gate).size() == 1) note_floor(x, 2, kLogisticFloor);
    return true;
  }

  Opening& opening_;
  GraphEditor& graph_;
};

}  // namespace

bool open_gates(Opening& opening) {
  GateOpener opener(opening);
  bool changed = false;
  for (const OpIndex op : opening.graph.subgraph().operators.indices()) changed |= opener.open(op);
  return changed;
}

}  // namespace bitpress
