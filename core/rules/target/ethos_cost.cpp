#include "core/rules/target/ethos_cost.h"

#include <algorithm>

#include "core/rules/ops/op_rows.h"
#include "core/rules/target/ethos_limits.h"
#include "core/rules/target/ethos_weights.h"

namespace bitpress {
namespace {

/// Cycles for one int8 value of an op's output, unless a name says otherwise. They are fitted to
/// Vela's figures for single layers.
struct NpuRates {
  double products_a_cycle = 0;
  double least_convolution = 0;
  double depthwise_tap = 0;
  double copy = 0;  ///< Also a requantization or a look-up table.
  double add = 0;
  double multiply = 0;
  double transpose = 0;
  double softmax = 0;
  double weight_bytes_a_cycle = 0;
};

constexpr NpuRates kNpuRates[] = {
    {128, 0.5, 1.0 / 16, 1, 1.5, 0.75, 0.5, 20, 1},
    {256, 0.25, 1.0 / 32, 0.52, 0.75, 0.375, 0.25, 10, 3.75},
    {256, 0.45, 1.0 / 30, 0.53, 0.1, 0.1, 1.9, 4, 3.5},
};

const NpuRates& rates_of(Runtime runtime) {
  return kNpuRates[static_cast<int>(runtime) - static_cast<int>(Runtime::EthosU55)];
}

constexpr double kPassOverheadCycles = 200;
constexpr double kCpuCyclesAValue = 20;
constexpr double kCpuCyclesAProduct = 0.5;

/// The NPU computes this many channels at once, in elementwise ops and in the others.
constexpr int64_t kElementwiseChannels = 16;
constexpr int64_t kBlockChannels = 8;
/// A deeper input is read this many bytes of channels at a time.
constexpr int64_t kInputBlockBytes = 32;

double rounded_up(int64_t value, int64_t multiple) {
  const int64_t blocks = (value + multiple - 1) / multiple;
  return static_cast<double>(blocks) * static_cast<double>(multiple);
}

class OpCycles {
 public:
  OpCycles(const StoredOp& stored, Runtime runtime)
      : stored_(stored),
        runtime_(runtime),
        rates_(rates_of(runtime)),
        input_(shape_of(stored.op.code == OpCode::TransposeConv ? 2 : 0)),
        filter_(shape_of(1)),
        output_(stored.output()->shape),
        width_(stored.output()->type == TensorType::Int16 ||
                       stored.has_input_of(0, TensorType::Int16)
                   ? 2
                   : 1) {}

  double on_cpu() const {
    const OpRow* row = op_row(stored_.op.code);
    const double weights = row != nullptr && row->has_static_weights() ? values(filter_, 1) : 0;
    return kCpuCyclesAValue * std::max(values(input_, 1), values(output_, 1)) +
           kCpuCyclesAProduct * weights * static_cast<double>(output_.pixels());
  }

  /// The weights stream in while the NPU computes, so the slower of the two sets the time.
  double pass() const {
    const auto weight_bytes = static_cast<double>(encoded_weight_bytes(stored_, runtime_));
    return std::max(computing(), weight_bytes / rates_.weight_bytes_a_cycle) + kPassOverheadCycles;
  }

  double copy_of(const FeatureMap& map) const {
    return values(map, kBlockChannels) * rates_.copy * width_;
  }

 private:
  Shape shape_of(size_t position) const {
    return stored_.input(position) != nullptr ? stored_.input(position)->shape : Shape();
  }

  static double values(const FeatureMap& map, int64_t channels) {
    return static_cast<double>(map.pixels()) * rounded_up(map.depth, channels);
  }

  /// The NPU takes the taps of a window four at a time, or two in int16.
  double taps(int64_t count) const { return rounded_up(count, 4 / width_); }

  double dense(int64_t window, int64_t depth) const {
    const double by_taps = taps(window) * rounded_up(depth, kBlockChannels);
    const double by_depth =
        static_cast<double>(window) * rounded_up(depth, kInputBlockBytes / width_);
    const double each = std::min(by_taps, by_depth) * width_ / rates_.products_a_cycle;
    return values(output_, kBlockChannels) *
           std::max(each, rates_.least_convolution * (1 + width_) / 2);
  }

  double windowed(int64_t window) const {
    return values(output_, kBlockChannels) * rounded_up(window, 4) * rates_.depthwise_tap * width_;
  }

  /// Each step multiplies by all the gates' weights, which are inputs 1 to 8.
  double recurrent() const {
    constexpr size_t kLastGateInput = 8;
    constexpr double kPassesAStep = 20;
    double bytes = 0;
    for (size_t position = 1; position <= kLastGateInput; ++position)
      bytes += values(FeatureMap(shape_of(position)), 1);
    return static_cast<double>(input_.pixels()) *
           (bytes / rates_.weight_bytes_a_cycle + kPassesAStep * kPassOverheadCycles);
  }

  double computing() const {
    using enum OpCode;
    const Options& options = stored_.op.options;
    const double elements = values(output_, kElementwiseChannels);
    switch (stored_.op.code) {
      case Conv2D:
      case TransposeConv: return dense(filter_.height * filter_.width, filter_.depth);
      case FullyConnected: return dense(1, filter_.depth);
      case BatchMatmul: {
        const int64_t terms = options.flag("adj_x") ? input_.width : input_.depth;
        if (runtime_ == Runtime::EthosU85 || stored_.has_constant_input(1)) return dense(1, terms);
        // The U55 has no matrix product of two activations, so it multiplies and then adds up.
        return values(output_, 1) * rounded_up(terms, kBlockChannels) * rates_.add;
      }
      case DepthwiseConv2D: return windowed(filter_.height * filter_.width);
      case AveragePool2D:
      case MaxPool2D:
        return std::max(copy_of(output_), windowed(options.integer("filter_height") *
                                                   options.integer("filter_width")));
      case Mean:
      case Sum:
      case ReduceMax:
      case ReduceMin:
      case ArgMax: return values(input_, kBlockChannels) * width_;
      case Add:
      case Sub:
      case Maximum:
      case Minimum: return elements * rates_.add;
      case Mul: return elements * rates_.multiply;
      case Prelu:
      case SquaredDifference: return elements * 2 * (rates_.add + rates_.multiply);
      case Softmax: return elements * rates_.softmax;
      case Transpose: return values(output_, 1) * rates_.transpose * width_;
      case ResizeBilinear: return elements * 2 * rates_.add;
      case UnidirectionalSequenceLstm: return recurrent();
      default: return copy_of(output_);
    }
  }

  const StoredOp& stored_;
  Runtime runtime_;
  const NpuRates& rates_;
  FeatureMap input_;
  FeatureMap filter_;
  FeatureMap output_;
  int width_;  ///< Of its activations, in bytes.
};

}  // namespace

double ethos_cycles(const Model& model, OpRef op, const EthosSchedule& schedule, Runtime runtime) {
  const StoredOp stored(model, op);
  if (stored.output() == nullptr) return 0;
  const OpCycles cycles(stored, runtime);
  switch (schedule.role(op.op)) {
    case NpuRole::Cpu: return cycles.on_cpu();
    case NpuRole::Pass: return cycles.pass();
    case NpuRole::Fused:
    case NpuRole::View: return 0;
    case NpuRole::Join: break;
  }
  double copying = 0;
  for (const TensorIndex input : stored.op.inputs) {
    if (input != kNoTensor && !schedule.is_handed_over(input))
      copying += cycles.copy_of(FeatureMap(stored.subgraph.tensors[input].shape));
  }
  return copying;
}

double ethos_conversion_cycles(double values, Runtime runtime) {
  return kPassOverheadCycles + 2 * values * rates_of(runtime).copy;
}

double ethos_weight_bytes_a_cycle(Runtime runtime) {
  return rates_of(runtime).weight_bytes_a_cycle;
}

}  // namespace bitpress
