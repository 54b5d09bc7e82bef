#include "core/rules/target/op_time.h"

#include <algorithm>
#include <set>

#include "core/rules/ops/op_rows.h"
#include "core/rules/target/ethos_cost.h"
#include "core/rules/target/fast_path.h"
#include "core/rules/target/stored_op.h"

namespace bitpress {
namespace {

/// Nanoseconds for a multiplication in a dense layer, for one in a depthwise layer, for an output
/// value of an arithmetic op, and for one of a curve such as GELU.
struct KernelRates {
  double product = 0;
  double tap = 0;
  double value = 0;
  double curve = 0;
};

struct CpuRates {
  KernelRates float32;
  KernelRates int8;
  KernelRates int16;
  KernelRates builtin;             ///< For another op that the delegate does not take.
  double block_product = 0;        ///< With int4 weights in blocks.
  double static_int4_product = 0;  ///< With int4 weights and int8 activations.
  /// The int8 kernels read this many input channels at a time.
  int64_t int8_depth_step = 1;
  /// The int8 kernels, and then the others, write this many output channels at a time.
  int64_t int8_channel_step = 1;
  int64_t channel_step = 1;
  double weight_byte = 0;
  double conversion = 0;
  /// A dynamic layer finds a scale for each row of its input, and then rounds the values.
  double dynamic_row = 0;
  double dynamic_value = 0;
  double op = 0;
  double builtin_op = 0;  ///< What leaving the delegate adds.
};

// The first two are measured on the chains of tests/bench/support/layers.mjs, on one thread of a
// processor with an int8 dot product.
constexpr CpuRates kNativeRates{.float32 = {0.0075, 0.022, 0.07, 0.09},
                                .int8 = {0.002, 0.024, 0.1, 0.06},
                                .int16 = {0.3, 1.1, 2, 1.5},
                                .builtin = {0.01, 0.16, 1, 3},
                                .block_product = 0.0032,
                                .static_int4_product = 0.002,
                                .int8_depth_step = 8,
                                .int8_channel_step = 16,
                                .channel_step = 16,
                                .weight_byte = 0.013,
                                .conversion = 0.04,
                                .dynamic_row = 12,
                                .dynamic_value = 0.15,
                                .op = 100,
                                .builtin_op = 500};
constexpr CpuRates kWebAssemblyRates{.float32 = {0.043, 0.14, 0.12, 0.6},
                                     .int8 = {0.025, 0.1, 0.22, 0.25},
                                     .int16 = {0.6, 2, 7, 4},
                                     .builtin = {1.2, 2.2, 3, 6},
                                     .block_product = 0.24,
                                     .static_int4_product = 0.24,
                                     .int8_depth_step = 4,
                                     .int8_channel_step = 16,
                                     .channel_step = 4,
                                     .weight_byte = 0.0155,
                                     .conversion = 0.2,
                                     .dynamic_row = 30,
                                     .dynamic_value = 0.6,
                                     .op = 500,
                                     .builtin_op = 1500};

/// Boards and integer accelerators differ too much to measure. On all of them int16 takes about
/// twice as long as int8, and float far longer.
constexpr CpuRates kIntegerHardwareRates{.float32 = {8, 16, 32, 128},
                                         .int8 = {1, 2, 8, 8},
                                         .int16 = {2, 4, 16, 16},
                                         .block_product = 8,
                                         .static_int4_product = 1,
                                         .conversion = 16};

constexpr CpuRates kMultiplierRates{.float32 = {4, 4},
                                    .int8 = {1, 1},
                                    .int16 = {2, 2},
                                    .block_product = 1,
                                    .static_int4_product = 1,
                                    .conversion = 1};

/// Of an output value, this share of the time goes to storing it, in a layer or an op that only
/// copies.
constexpr double kStoringShare = 0.5;

const CpuRates& cpu_rates(const Target& target, Platform platform) {
  if (platform == Platform::Multiplier) return kMultiplierRates;
  if (requires_integers(target)) return kIntegerHardwareRates;
  return platform == Platform::Native ? kNativeRates : kWebAssemblyRates;
}

double values_in(const Tensor* tensor) {
  return tensor == nullptr ? 0 : static_cast<double>(element_count(tensor->shape));
}

double in_steps(int64_t count, int64_t step) {
  const int64_t steps = (count + step - 1) / step;
  return static_cast<double>(steps * step);
}

bool is_curve(OpCode code) {
  using enum OpCode;
  constexpr OpCode kCurves[] = {Logistic, Tanh, Gelu, HardSwish, Elu,       Exp,
                                Log,      Sin,  Cos,  Softmax,   LogSoftmax};
  return std::ranges::contains(kCurves, code);
}

class CpuTime {
 public:
  CpuTime(const StoredOp& stored, const CpuRates& rates, bool is_builtin, bool computes_in_float)
      : stored_(stored),
        rates_(rates),
        row_(op_row(stored.op.code)),
        data_(stored.input(row_ != nullptr ? row_->data_input : 0)),
        is_builtin_(is_builtin),
        computes_in_float_(computes_in_float) {}

  double total() const {
    const OpCode code = stored_.op.code;
    const bool converts = code == OpCode::Quantize || code == OpCode::Dequantize;
    // Weights are widened once, when the model loads.
    if (data_ == nullptr || (converts && stored_.has_constant_input(0))) return 0;
    const double overhead = rates_.op + (is_builtin_ ? rates_.builtin_op : 0);
    const double outputs = values_in(stored_.output());
    if (row_ != nullptr && row_->constraint == Constraint::Boundary) return overhead;
    if (converts) return overhead + outputs * rates_.conversion;
    if (only_reshapes(code)) return overhead;
    if (only_moves(code) || code == OpCode::EmbeddingLookup || code == OpCode::Concatenation)
      return overhead + outputs * kStoringShare * rates_.float32.value;
    if (row_ != nullptr && row_->has_weights() && stored_.input(row_->weights.input) != nullptr)
      return overhead + layer(*stored_.input(row_->weights.input));
    const KernelRates& kernel = kernel_for(data_->type);
    return overhead +
           std::max(outputs, values_in(data_)) * (is_curve(code) ? kernel.curve : kernel.value);
  }

 private:
  const KernelRates& kernel_for(TensorType type) const {
    if (type == TensorType::Int16 && !computes_in_float_) return rates_.int16;
    if (is_builtin_) return rates_.builtin;
    return type_row(type).bits <= 8 && !computes_in_float_ ? rates_.int8 : rates_.float32;
  }

  double layer(const Tensor& weights) const {
    if (weights.shape.empty() || stored_.output() == nullptr || stored_.output()->shape.empty())
      return 0;
    const OpCode code = stored_.op.code;
    const int bits = type_row(weights.type).bits;
    const bool is_dynamic = data_->type == TensorType::Float32 && bits <= 8;
    const KernelRates& kernel = kernel_for(is_dynamic ? TensorType::Int8 : data_->type);
    const bool is_int8 = &kernel == &rates_.int8;
    const double outputs = values_in(stored_.output());
    const int64_t channels = std::max(stored_.output()->shape.back(), 1);
    double time = outputs * kStoringShare * (is_int8 ? rates_.int8 : rates_.float32).value;
    if (is_dynamic && is_int8) {
      const double rows =
          code == OpCode::Conv2D ? 1 : values_in(data_) / std::max(weights.shape.back(), 1);
      time += rows * rates_.dynamic_row + values_in(data_) * rates_.dynamic_value;
    }
    const double each_channel = values_in(&weights) / static_cast<double>(channels);
    if (code == OpCode::DepthwiseConv2D) return time + outputs * each_channel * kernel.tap;

    const bool is_product = code == OpCode::BatchMatmul && weights.shape.size() > 1;
    const size_t depth_axis =
        weights.shape.size() - (is_product && !stored_.op.options.flag("adj_y") ? 2 : 1);
    const int64_t depth = std::max(weights.shape[depth_axis], 1);
    const double taps = is_product ? 1 : each_channel / static_cast<double>(depth);
    // A transposed convolution applies its filter once for each input position.
    const double positions = code == OpCode::TransposeConv
                                 ? values_in(data_) / static_cast<double>(depth)
                                 : outputs / static_cast<double>(channels);
    const double products =
        positions * taps *
        in_steps(channels, is_int8 ? rates_.int8_channel_step : rates_.channel_step) *
        in_steps(depth, is_int8 ? rates_.int8_depth_step : 1);
    const double rate = !is_int8                      ? kernel.product
                        : weights.quantization.blocks ? rates_.block_product
                        : bits < 8 && !is_dynamic     ? rates_.static_int4_product
                                                      : kernel.product;
    return time + std::max(products * rate, values_in(&weights) * bits / 8 * rates_.weight_byte);
  }

  const StoredOp& stored_;
  const CpuRates& rates_;
  const OpRow* row_;
  const Tensor* data_;
  bool is_builtin_;
  bool computes_in_float_;
};

}  // namespace

OpTimes op_times(const Model& model, const Target& target, Platform platform) {
  std::set<OpRef> builtin;
  if (!requires_integers(target) && platform != Platform::Multiplier) {
    for (const SlowOp& slow : ops_off_fast_path(model, target)) builtin.insert(slow.op);
  }
  OpTimes times;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    std::optional<EthosSchedule> schedule;
    if (is_ethos(target.runtime)) schedule.emplace(model, subgraph, target.runtime);
    auto& own = times.emplace_back();
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      const OpRef ref{subgraph, op};
      // A GPU computes in floats, whatever is stored.
      own.push_back(schedule ? ethos_cycles(model, ref, *schedule, target.runtime)
                             : CpuTime({model, ref}, cpu_rates(target, platform),
                                       builtin.contains(ref), target.runtime == Runtime::Gpu)
                                   .total());
    }
  }
  return times;
}

double run_time(const Model& model, const Target& target, Platform platform) {
  double total = 0;
  for (const auto& times : op_times(model, target, platform))
    total = std::ranges::fold_left(times, total, std::plus());
  return total;
}

double conversion_time(int64_t values, const Target& target, Platform platform) {
  const CpuRates& rates = cpu_rates(target, platform);
  const auto count = static_cast<double>(values);
  return is_ethos(target.runtime) ? ethos_conversion_cycles(count, target.runtime)
                                  : rates.op + count * rates.conversion;
}

std::optional<ExpectedSpeed> expected_speed(const Model& original, const Model& result,
                                            const Target& target) {
  if (target.runtime != Runtime::LiteRt || target.integer_only) return std::nullopt;
  const auto on = [&](Platform platform) {
    return (run_time(original, target, platform) + 1) / (run_time(result, target, platform) + 1);
  };
  return ExpectedSpeed{on(Platform::Native), on(Platform::WebAssembly)};
}

}  // namespace bitpress
