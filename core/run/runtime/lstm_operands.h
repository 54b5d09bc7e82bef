#pragma once

// Where LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM keep their operands.

namespace bitpress::lstm {

/// Each group of weights lists its gates in this order, as do the first four intermediates.
enum Gate : int { kInputGate, kForgetGate, kCellGate, kOutputGate };
inline constexpr Gate kGates[] = {kInputGate, kForgetGate, kCellGate, kOutputGate};

inline constexpr int kInputWeights = 1;
inline constexpr int kRecurrentWeights = 5;
inline constexpr int kBiases = 12;
inline constexpr int kProjectionWeights = 16;
inline constexpr int kProjectionBias = 17;
inline constexpr int kOutputState = 18;
inline constexpr int kCellState = 19;
inline constexpr int kNormWeights = 20;

/// The cell gate has none, and gives a position that no op has.
inline constexpr int peephole_position(Gate gate) {
  constexpr int kPositions[] = {9, 10, -1, 11};
  return kPositions[gate];
}

/// The output before projection.
inline constexpr int kHiddenIntermediate = 4;
inline constexpr int kIntermediateCount = 5;

/// In the integer form a gate's sum has 12 fractional bits, unless it is normalized.
inline constexpr float kGateScale = 0x1p-12F;

/// The integer form's cell state has the scale 2^(bits - 15), with this many integer bits at most.
inline constexpr int kMostCellIntegerBits = 6;

}  // namespace bitpress::lstm
