// Roots, logarithms and quotients are steep near zero, and not defined beyond it.

#include "core/quantize/plan/domains.h"

#include <algorithm>

#include "core/quantize/plan/division.h"

namespace bitpress {
namespace {

/// Of an operand's largest value: four int8 steps, or four pieces of an int16 kernel's table.
constexpr float kNearZero = 0x1p-6F;

/// The same for a 16-bit divisor, which goes through no table.
constexpr float kNearZeroWide = 0x1p-10F;

/// From a root back to the square in a variance: epsilon, difference, reshape, mean and square.
constexpr int kMostStatisticOps = 6;

/// The position of the operand that must keep its sign, or kNoOperand.
int signed_operand(OpCode code) {
  if (code == OpCode::Rsqrt || code == OpCode::Sqrt || code == OpCode::Log) return 0;
  return code == OpCode::Div ? 1 : kNoOperand;
}

bool is_square(const Operator& op) {
  return op.code == OpCode::SquaredDifference || op.code == OpCode::Square ||
         (op.code == OpCode::Mul && op.input(0) == op.input(1));
}

bool is_divisor(const Planning& planning, TensorRef ref) {
  return std::ranges::any_of(
      planning.connections[ref.subgraph].consumers[ref.tensor], [&](const Use& use) {
        return use.position == 1 && planning.model[OpRef{ref.subgraph, use.op}].code == OpCode::Div;
      });
}

/// The variance or norm behind a tensor is then computed in float from values that are rounded
/// once, which keeps it positive.
void protect_statistic(Planning& planning, TensorRef tensor, int ops_left, bool is_summed) {
  using enum OpCode;
  const Operator* op = planning.producer(tensor);
  if (op == nullptr || ops_left == 0) return;
  const bool sums = op->code == Mean || op->code == Sum;
  constexpr OpCode kSteps[] = {Add, Sub, Mul, Maximum, Sqrt, Reshape, SquaredDifference};
  if (is_summed ? !is_square(*op) : !sums && !std::ranges::contains(kSteps, op->code)) return;
  const OpRef ref{tensor.subgraph, planning.connections[tensor.subgraph].producer[tensor.tensor]};
  if (planning.plan[ref].is_static()) {
    planning.leave_in_float(
        ref, {FloatCause::Operands, "a root, logarithm or quotient needs its values near zero"});
  }
  if (is_summed) return;
  for (const TensorIndex input : op->inputs) {
    if (planning.is_float(ref.subgraph, input))
      protect_statistic(planning, {ref.subgraph, input}, ops_left - 1, sums);
  }
}

}  // namespace

void protect_poles(Planning& planning) {
  for (const OpRef ref : planning.all_ops()) {
    const Operator& op = planning.model[ref];
    const TensorRef operand{ref.subgraph, op.input(signed_operand(op.code))};
    if (!planning.is_float(ref.subgraph, operand.tensor) || op.outputs.empty()) continue;
    const bool is_static = planning.plan[ref].is_static();
    if (op.code == OpCode::Sqrt && is_static &&
        !is_divisor(planning, {ref.subgraph, op.outputs[0]}))
      continue;
    const OpIndex producer = planning.connections[ref.subgraph].producer[operand.tensor];
    const OpPlan& rounder =
        planning.plan[is_static || producer == kNoOp ? ref : OpRef{ref.subgraph, producer}];
    if (!rounder.is_static() || planning.is_constant(operand)) continue;

    const bool is_wide_divisor = op.code == OpCode::Div && rounder.precision == OpPrecision::Int16;
    const Range range = planning.ranges.extremes(operand);
    if (range.min < 0 || range.min >= range.max * (is_wide_divisor ? kNearZeroWide : kNearZero))
      continue;
    if (is_static) {
      planning.leave_in_float(
          ref, {FloatCause::Operands, "its operand comes too near zero for the integer kernel"});
    }
    protect_statistic(planning, operand, kMostStatisticOps, false);
  }
}

void keep_in_domain(Planning& planning, OpRef ref) {
  const Operator& op = planning.model[ref];
  if (op.code == OpCode::Div && planning.plan[ref].is_static()) bound_numerator(planning, ref);
  const int position = signed_operand(op.code);
  const TensorRef operand{ref.subgraph, op.input(position)};
  if (!planning.is_float(ref.subgraph, operand.tensor) || planning.is_constant(operand)) return;
  const bool is_static = planning.plan[ref].is_static();
  InputPlan& input = planning.plan[ref].inputs[position];
  const Encoding& encoding = is_static ? input.encoding : planning.plan[operand];
  // The integer LOG gives its lowest code for whatever is not positive.
  if (!encoding.is_quantized() || (is_static && op.code == OpCode::Log)) return;

  const Range seen = planning.ranges.extremes(operand);
  const bool is_negative = op.code == OpCode::Div && seen.max < 0;
  if (seen.empty() || (op.code == OpCode::Div && !is_negative && seen.min <= 0)) return;
  float nearest = 0;
  if (is_static) {
    if (op.code == OpCode::Div) nearest = encoding.scale;
  } else if (op.code != OpCode::Sqrt) {
    nearest = std::clamp(is_negative ? -seen.max : seen.min, 0.0F, encoding.scale / 2);
  }
  if (is_negative) {
    input.at_most = -nearest;
  } else if (range_of(encoding).min < nearest) {
    input.at_least = nearest;
  }
}

}  // namespace bitpress
