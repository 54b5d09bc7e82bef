#include "core/propose/gains/instance_layout.h"

#include <algorithm>

#include "core/format/model/decode.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {

bool InstanceLayout::suits(const Tensor& input) {
  const Shape& open = input.shape_signature;
  return (input.shape.size() == 3 || input.shape.size() == 4) && input.shape[0] == 1 &&
         element_count(input.shape) > input.shape.back() &&
         (open.empty() || !std::ranges::contains(open.begin() + 1, open.end(), -1));
}

InstanceLayout::InstanceLayout(const GraphEditor& graph, TensorIndex input)
    : graph_(graph), channels_(graph.tensor(input).shape.back()), axes_{{input, 0}} {}

bool InstanceLayout::has_channels_last(TensorIndex tensor) const {
  return axes_.contains(tensor) && axes_.at(tensor) == 0;
}

int InstanceLayout::axis_of_operand(TensorIndex operand) const {
  if (axes_.contains(operand)) return axes_.at(operand);
  const Shape& shape = graph_.tensor(operand).shape;
  const auto found = std::ranges::find(shape, channels_);
  return found == shape.end() ? -1 : static_cast<int>(shape.end() - found) - 1;
}

int InstanceLayout::axis_after_move(const Operator& op) const {
  if (!axes_.contains(op.input(0))) return -1;
  const Shape& from = graph_.tensor(op.input(0)).shape;
  const Shape& to = graph_.tensor(op.outputs[0]).shape;
  const auto rank = static_cast<int>(to.size());
  bool is_last = axes_.at(op.input(0)) == 0;
  if (op.code == OpCode::Transpose) {
    if (op.input(1) == kNoTensor || !graph_.is_constant(op.input(1))) return -1;
    // Only the channels may change places.
    std::vector<int64_t> order = integer_values(graph_.model(), graph_.tensor(op.input(1)));
    const int64_t axis = std::ssize(from) - 1 - axes_.at(op.input(0));
    is_last = !order.empty() && order.back() == axis;
    if (!is_last && (order.size() < 2 || order[1] != axis)) return -1;
    std::erase(order, axis);
    if (!std::ranges::is_sorted(order)) return -1;
  }
  if (rank < 3 || to[0] != 1 || to[is_last ? rank - 1 : 1] != channels_) return -1;
  return is_last ? 0 : rank - 2;
}

bool InstanceLayout::pools_positions(const Operator& op) const {
  if (!axes_.contains(op.input(0))) return false;
  const int64_t rank = std::ssize(graph_.tensor(op.input(0)).shape);
  const int64_t kept = rank - 1 - axes_.at(op.input(0));
  return std::ranges::none_of(
      integer_values(graph_.model(), graph_.tensor(op.input(1))),
      [&](int64_t axis) { return axis == kept || axis == kept - rank || axis % rank == 0; });
}

bool InstanceLayout::follow(const Operator& op) {
  using enum OpCode;
  if (op.code == Mean || op.code == Sum) return pools_positions(op);
  if (element_count(graph_.tensor(op.outputs[0]).shape) == channels_) return true;
  int axis = -1;
  if (op.code == Transpose || only_reshapes(op.code)) {
    axis = axis_after_move(op);
  } else {
    for (const TensorIndex input :
         std::span(op.inputs).first(op.code == BroadcastTo ? 1 : op.inputs.size())) {
      if (input == kNoTensor || element_count(graph_.tensor(input).shape) == 1) continue;
      const int own = axis_of_operand(input);
      if (own < 0 || (axis >= 0 && own != axis)) return false;
      axis = own;
    }
  }
  if (axis >= 0) axes_[op.outputs[0]] = axis;
  return axis >= 0;
}

}  // namespace bitpress
