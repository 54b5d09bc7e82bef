#pragma once

#include <array>

#include "core/run/runtime/lstm_operands.h"
#include "core/run/runtime/ops/recurrent_weights.h"

namespace bitpress::op_kernels {

/// An LSTM's sizes. Making it checks which operands are present, and sizes the output.
struct LstmShape {
  explicit LstmShape(OpContext& context);

  /// Without weights of its own, the input gate is one minus the forget gate.
  std::span<const lstm::Gate> gates() const {
    return std::span(lstm::kGates).subspan(has_input_gate ? 0 : 1);
  }

  Sequence sequence;
  int32_t cells = 0;
  int32_t outputs = 0;
  bool has_input_gate = false;
};

/// int8 data and weights, with int16 gates and cell state.
Run integer_lstm(OpContext& context, const LstmShape& shape);

}  // namespace bitpress::op_kernels
