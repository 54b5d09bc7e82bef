// SVDF and the plain recurrent layer.

#include <algorithm>

#include "core/run/kernels/fixed_point.h"
#include "core/run/runtime/ops/curves.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/recurrent_weights.h"

namespace bitpress::op_kernels {
namespace {

constexpr int kInputWeights = 1;
constexpr int kStateWeights = 2;
constexpr int kBias = 3;
constexpr int kState = 4;

/// Each filter remembers its last `memory` responses, and each unit adds up `rank` filters.
struct SvdfShape {
  explicit SvdfShape(OpContext& context) {
    const Value& time_weights = context.input(kStateWeights);
    require_rank(context.input(0), 2);
    require_rank(time_weights, 2);
    batches = context.input(0).shape[0];
    width = context.input(0).shape[1];
    filters = time_weights.shape[0];
    memory = time_weights.shape[1];
    const int64_t rank = context.options().integer("rank");
    require(rank > 0 && filters % rank == 0 && time_weights.elements > 0, "time weights of shape ",
            time_weights.shape, " do not suit rank ", rank);
    units = static_cast<int32_t>(filters / rank);
    unit_memory = time_weights.elements / units;
    require_shape(context.input(kInputWeights), {filters, width});
    if (const Value* bias = context.optional_input(kBias)) require_shape(*bias, {units});
    resize_rows(context, units);
  }

  int64_t state_elements() const { return int64_t{batches} * filters * memory; }

  /// Moves each filter's responses back a step, and returns a batch's state.
  template <class T>
  std::span<T> advance(OpContext& op, size_t batch) const {
    const std::span<T> state =
        op.state_input(kState).as<T>().subspan(batch * units * unit_memory, units * unit_memory);
    std::shift_left(state.begin(), state.end(), 1);
    return state;
  }

  int32_t batches;
  int32_t width;
  int32_t filters;
  int32_t memory;
  int32_t units;
  size_t unit_memory;
};

Run float_svdf(OpContext& context, const SvdfShape& shape) {
  require_type(context.input(0), {TensorType::Float32});
  require_state(context, kState, TensorType::Float32, shape.state_elements());
  return [shape, activation = context.options().activation(),
          features = RealWeights(context, kInputWeights, {shape.filters, shape.width}),
          time = RealWeights(context, kStateWeights, {shape.filters, shape.memory}),
          bias = RealWeights(context, kBias, {shape.units}),
          responses = std::vector<float>(shape.filters)](OpContext& op) mutable {
    for (RealWeights* weights : {&features, &time, &bias}) weights->load(op);
    float* output = op.output(0).as<float>().data();
    for (size_t batch = 0; batch < shape.batches; ++batch) {
      const std::span<float> state = shape.advance<float>(op, batch);
      std::ranges::fill(responses, 0);
      features.multiply_add(op.input(0).as<float>().subspan(batch * shape.width, shape.width),
                            responses);
      for (size_t filter = 0; filter < shape.filters; ++filter)
        state[(filter + 1) * shape.memory - 1] = responses[filter];
      for (size_t unit = 0; unit < shape.units; ++unit) {
        const size_t first = unit * shape.unit_memory;
        *output++ =
            dot_product(&time.values()[first], &state[first], shape.unit_memory, op.path()) +
            (bias.is_present() ? bias.values()[unit] : 0);
      }
    }
    apply_activation(activation, op.output(0).as<float>(), op.path());
  };
}

/// `Code` is the type of the state and the time weights. Only the output's range acts as a RELU.
template <class Code>
Run integer_svdf(OpContext& context, const SvdfShape& shape) {
  require_type(context.input(kInputWeights), {TensorType::Int8});
  require_state(context, kState, context.input(kStateWeights).type, shape.state_elements());
  if (const Value* bias = context.optional_input(kBias)) require_type(*bias, {TensorType::Int32});
  const Affine from = affine_of(context.input(0));
  const Affine kept = affine_of(context.input(kState));
  const Affine to = affine_of(context.output(0));
  const auto to_state = kernels::quantize_multiplier(
      from.scale * affine_of(context.input(kInputWeights)).scale / kept.scale);
  const auto to_output = kernels::quantize_multiplier(
      kept.scale * affine_of(context.input(kStateWeights)).scale / to.scale);
  return [=](OpContext& op) {
    const int8_t* features = op.input(kInputWeights).as<int8_t>().data();
    const Code* time = op.input(kStateWeights).as<Code>().data();
    const Value* bias = op.optional_input(kBias);
    int8_t* output = op.output(0).as<int8_t>().data();
    for (size_t batch = 0; batch < shape.batches; ++batch) {
      const std::span<Code> state = shape.advance<Code>(op, batch);
      const auto input = op.input(0).as<int8_t>().subspan(batch * shape.width, shape.width);
      for (size_t filter = 0; filter < shape.filters; ++filter) {
        const int32_t response =
            integer_dot_product(features + filter * shape.width, input, from.zero_point);
        state[(filter + 1) * shape.memory - 1] = saturating_cast<Code>(
            kernels::requantize(response, to_state) + static_cast<double>(kept.zero_point));
      }
      for (size_t unit = 0; unit < shape.units; ++unit) {
        const size_t first = unit * shape.unit_memory;
        const int32_t sum = integer_dot_product<Code, Code>(
            time + first, state.subspan(first, shape.unit_memory), kept.zero_point);
        const int32_t steps = kernels::requantize(
            wrapping_add(sum, bias != nullptr ? bias->as<int32_t>()[unit] : 0), to_output);
        *output++ = saturating_cast<int8_t>(steps + static_cast<double>(to.zero_point));
      }
    }
  };
}

Run svdf(OpContext& context) {
  const SvdfShape shape(context);
  if (context.input(0).type != TensorType::Int8) return float_svdf(context, shape);
  const Value& time_weights = context.input(kStateWeights);
  require_type(time_weights, {TensorType::Int8, TensorType::Int16});
  return time_weights.type == TensorType::Int8 ? integer_svdf<int8_t>(context, shape)
                                               : integer_svdf<int16_t>(context, shape);
}

Run rnn(OpContext& context) {
  const Sequence sequence(context);
  require_type(context.input(0), {TensorType::Float32});
  require_rank(context.input(kBias), 1);
  const int32_t units = context.input(kBias).shape[0];
  for (const int position : {kInputWeights, kStateWeights}) context.input(position);
  require_state(context, kState, TensorType::Float32, int64_t{sequence.batches} * units);
  resize_rows(context, units);
  return [sequence, units, activation = context.options().activation(),
          from_input = RealWeights(context, kInputWeights, {units, sequence.width}),
          from_state = RealWeights(context, kStateWeights, {units, units}),
          bias = RealWeights(context, kBias, {units})](OpContext& op) mutable {
    for (RealWeights* weights : {&from_input, &from_state, &bias}) weights->load(op);
    for (size_t time = 0; time < sequence.steps; ++time) {
      for (size_t batch = 0; batch < sequence.batches; ++batch) {
        const size_t row = sequence.row(time, batch);
        const std::span<float> state =
            op.state_input(kState).as<float>().subspan(batch * units, units);
        const std::span<float> output = op.output(0).as<float>().subspan(row * units, units);
        std::ranges::copy(bias.values(), output.begin());
        from_input.multiply_add(
            op.input(0).as<float>().subspan(row * sequence.width, sequence.width), output);
        from_state.multiply_add(state, output);
        apply_activation(activation, output, op.path());
        std::ranges::copy(output, state.begin());
      }
    }
  };
}

}  // namespace

Rows recurrent_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Svdf, svdf}, {OpCode::Rnn, rnn}, {OpCode::UnidirectionalSequenceRnn, rnn}};
  return kRows;
}

}  // namespace bitpress::op_kernels
