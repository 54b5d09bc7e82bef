// The LSTM in float and hybrid form.

#include <algorithm>
#include <cmath>

#include "core/run/runtime/ops/curves.h"
#include "core/run/runtime/ops/lstm.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

using namespace lstm;

void clip(std::span<float> values, float limit) {
  if (!(limit > 0)) return;
  for (float& value : values) value = std::clamp(value, -limit, limit);
}

void normalize(std::span<float> values, KernelPath path) {
  const auto count = static_cast<float>(values.size());
  const float mean = sum_of(values, path) / count;
  for (float& value : values) value -= mean;
  const float variance = dot_product(values.data(), values.data(), values.size(), path) / count;
  for (float& value : values) value *= 1 / std::sqrt(variance + 1e-8F);
}

void show(OpContext& op, int intermediate, std::span<const float> values) {
  if (intermediate < op.op().intermediates.size()) op.show_intermediate(intermediate, values);
}

class FloatLstm {
 public:
  FloatLstm(OpContext& context, const LstmShape& shape)
      : shape_(shape),
        activation_(context.options().activation()),
        cell_clip_(context.options().real("cell_clip")),
        projection_clip_(context.options().real("proj_clip")),
        projection_(context, kProjectionWeights, {shape.outputs, shape.cells}),
        projection_bias_(context, kProjectionBias, {shape.outputs}),
        hidden_(shape.cells) {
    require_type(context.input(0), {TensorType::Float32});
    require_state(context, kOutputState, TensorType::Float32,
                  int64_t{shape.sequence.batches} * shape.outputs);
    require_state(context, kCellState, TensorType::Float32,
                  int64_t{shape.sequence.batches} * shape.cells);
    for (const Gate gate : shape.gates()) {
      gates_[gate] = {{context, kInputWeights + gate, {shape.cells, shape.sequence.width}},
                      {context, kRecurrentWeights + gate, {shape.cells, shape.outputs}},
                      {context, peephole_position(gate), {shape.cells}},
                      {context, kNormWeights + gate, {shape.cells}},
                      {context, kBiases + gate, {shape.cells}},
                      std::vector<float>(shape.cells)};
    }
  }

  void operator()(OpContext& op) {
    projection_.load(op);
    projection_bias_.load(op);
    for (GateState& gate : gates_) {
      for (RealWeights* weights :
           {&gate.input, &gate.recurrent, &gate.peephole, &gate.norm, &gate.bias})
        weights->load(op);
    }
    const Sequence& sequence = shape_.sequence;
    for (size_t time = 0; time < sequence.steps; ++time) {
      for (size_t batch = 0; batch < sequence.batches; ++batch) {
        const size_t row = sequence.row(time, batch);
        input_ = op.input(0).as<float>().subspan(row * sequence.width, sequence.width);
        output_ = op.state_input(kOutputState)
                      .as<float>()
                      .subspan(batch * shape_.outputs, shape_.outputs);
        cell_ = op.state_input(kCellState).as<float>().subspan(batch * shape_.cells, shape_.cells);
        update_cell(op);
        update_output(op);
        std::ranges::copy(output_, op.output(0).as<float>().begin() + row * shape_.outputs);
      }
      op.show_state(kCellState);
    }
  }

 private:
  struct GateState {
    RealWeights input;
    RealWeights recurrent;
    RealWeights peephole;
    RealWeights norm;
    RealWeights bias;
    std::vector<float> values;
  };

  const float* open(OpContext& op, Gate which) {
    GateState& gate = gates_[which];
    const std::span<float> sums = gate.values;
    std::ranges::fill(sums, 0);
    gate.input.multiply_add(input_, sums);
    gate.recurrent.multiply_add(output_, sums);
    for (size_t i = 0; i < gate.peephole.values().size(); ++i)
      sums[i] += gate.peephole.values()[i] * cell_[i];
    if (gate.norm.is_present()) {
      show(op, which, sums);
      normalize(sums, op.path());
      for (size_t i = 0; i < sums.size(); ++i) sums[i] *= gate.norm.values()[i];
    }
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += gate.bias.values()[i];
    if (which == kCellGate) {
      apply_activation(activation_, sums, op.path());
    } else {
      logistic_curve(op.path())(sums, sums.data());
    }
    return sums.data();
  }

  void update_cell(OpContext& op) {
    const float* admit = shape_.has_input_gate ? open(op, kInputGate) : nullptr;
    const float* keep = open(op, kForgetGate);
    const float* update = open(op, kCellGate);
    for (size_t i = 0; i < cell_.size(); ++i) {
      cell_[i] = cell_[i] * keep[i] + update[i] * (admit != nullptr ? admit[i] : 1 - keep[i]);
    }
    clip(cell_, cell_clip_);
  }

  void update_output(OpContext& op) {
    const float* emit = open(op, kOutputGate);
    std::ranges::copy(cell_, hidden_.begin());
    apply_activation(activation_, hidden_, op.path());
    for (size_t i = 0; i < hidden_.size(); ++i) hidden_[i] *= emit[i];
    if (!projection_.is_present()) {
      std::ranges::copy(hidden_, output_.begin());
      return;
    }
    show(op, kHiddenIntermediate, hidden_);
    std::ranges::fill(output_, 0);
    std::ranges::copy(projection_bias_.values(), output_.begin());
    projection_.multiply_add(hidden_, output_);
    clip(output_, projection_clip_);
  }

  LstmShape shape_;
  Activation activation_;
  float cell_clip_;
  float projection_clip_;
  RealWeights projection_;
  RealWeights projection_bias_;
  std::array<GateState, 4> gates_;
  std::vector<float> hidden_;
  std::span<const float> input_;
  std::span<float> output_;
  std::span<float> cell_;
};

Run any_lstm(OpContext& context) {
  if (context.options().integer("kernel_type") != 0 ||
      context.options().flag("diagonal_recurrent_tensors")) {
    fail(ErrorKind::Unsupported,
         "there is no kernel for the basic LSTM, or for diagonal recurrent weights");
  }
  const LstmShape shape(context);
  if (context.input(0).type == TensorType::Int8) return integer_lstm(context, shape);
  return FloatLstm(context, shape);
}

}  // namespace

LstmShape::LstmShape(OpContext& context)
    : sequence(context), has_input_gate(context.optional_input(kInputWeights) != nullptr) {
  const Value& recurrent = context.input(kRecurrentWeights + kOutputGate);
  require_rank(recurrent, 2);
  cells = recurrent.shape[0];
  outputs = recurrent.shape[1];
  require(cells > 0 && outputs > 0, recurrent, " is empty");
  for (const Gate gate : gates()) {
    for (const int group : {kInputWeights, kRecurrentWeights, kBiases}) context.input(group + gate);
  }
  require(cells == outputs || context.optional_input(kProjectionWeights) != nullptr, "it has ",
          cells, " cells and ", outputs, " outputs, but no projection");
  resize_rows(context, outputs);
}

Rows lstm_rows() {
  static constexpr Row kRows[] = {{OpCode::UnidirectionalSequenceLstm, any_lstm},
                                  {OpCode::Lstm, any_lstm}};
  return kRows;
}

}  // namespace bitpress::op_kernels
