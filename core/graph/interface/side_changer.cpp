#include "core/graph/interface/side_changer.h"

#include <algorithm>
#include <utility>

namespace bitpress {
namespace {

using enum TensorType;

OpCode conversion_to(TensorType type) {
  return type == Float32 ? OpCode::Dequantize : OpCode::Quantize;
}

bool is_conversion(const Operator& op) {
  return (op.code == OpCode::Quantize || op.code == OpCode::Dequantize) && op.inputs.size() == 1 &&
         op.outputs.size() == 1 && op.inputs[0] != kNoTensor && op.inputs[0] != op.outputs[0];
}

}  // namespace

bool is_port_type(TensorType type) {
  return type == Float32 || type == Int8 || type == Uint8 || type == Int16;
}

std::optional<PortEncoding> port_encoding(const Tensor& tensor) {
  if (tensor.type == Float32) return PortEncoding{};
  if (!is_port_type(tensor.type) || tensor.quantization.scales.size() != 1) return std::nullopt;
  return PortEncoding{tensor.type, tensor.quantization.scales[0],
                      tensor.quantization.zero_points[0]};
}

std::optional<PortEncoding> retyped(const PortEncoding& encoding, TensorType type) {
  constexpr int64_t kSignShift = 128;
  if (type == Float32) return PortEncoding{};
  if (type == encoding.type) return encoding;
  if (encoding.type == Int8 && type == Uint8)
    return PortEncoding{type, encoding.scale, encoding.zero_point + kSignShift};
  if (encoding.type == Uint8 && type == Int8)
    return PortEncoding{type, encoding.scale, encoding.zero_point - kSignShift};
  return std::nullopt;
}

SideChanger::SideChanger(Model& model, SubgraphIndex index, PortSide side, NameSet& names)
    : model_(model),
      index_(index),
      subgraph_(model.subgraphs[index]),
      side_(side),
      names_(names),
      connections_(subgraph_),
      is_removed_(subgraph_.operators.size()) {}

std::vector<TensorIndex> SideChanger::ports() const {
  std::vector<TensorIndex> result;
  IndexedVector<TensorIndex, bool> is_listed(subgraph_.tensors.size());
  for (const TensorIndex port : side_ == PortSide::Input ? subgraph_.inputs : subgraph_.outputs) {
    const Tensor& tensor = subgraph_.tensors[port];
    // A constant may be listed as an input, but nothing can write to it.
    const bool is_fixed = side_ == PortSide::Input && model_.is_constant(tensor);
    if (!is_listed[port] && !is_fixed && port_encoding(tensor)) result.push_back(port);
    is_listed[port] = true;
  }
  return result;
}

PortEncoding SideChanger::inner_encoding(TensorIndex port, TensorType type) const {
  const auto rank = [&](const PortEncoding& encoding) {
    return std::pair(retyped(encoding, type).has_value(), encoding.scale);
  };
  std::optional<PortEncoding> best;
  for (const OpIndex op : ops_at(port)) {
    if (!converts(op)) continue;
    const PortEncoding inner = *port_encoding(subgraph_.tensors[inner_of(op)]);
    if (!best || rank(*best) < rank(inner)) best = inner;
  }
  return best.value_or(*port_encoding(subgraph_.tensors[port]));
}

void SideChanger::change(TensorIndex port, const PortEncoding& wanted) {
  if (can_rewire(port, wanted)) {
    rewire(port, wanted, ops_at(port));
  } else {
    wrap(port, wanted);
  }
}

void SideChanger::finish() {
  IndexedVector<OpIndex, Operator> operators;
  if (side_ == PortSide::Input) operators.append_range(added_);
  for (const OpIndex op : subgraph_.operators.indices()) {
    if (!is_removed_[op]) operators.add(std::move(subgraph_.operators[op]));
  }
  if (side_ == PortSide::Output) operators.append_range(added_);
  subgraph_.operators = std::move(operators);
}

TensorIndex SideChanger::inner_of(OpIndex op) const {
  return side_ == PortSide::Input ? subgraph_.operators[op].outputs[0]
                                  : subgraph_.operators[op].inputs[0];
}

bool SideChanger::is_end(TensorIndex tensor) const {
  return is_input(subgraph_, tensor) || is_output(subgraph_, tensor);
}

std::vector<OpIndex> SideChanger::ops_at(TensorIndex port) const {
  std::vector<OpIndex> ops;
  if (side_ == PortSide::Input) {
    for (const Use& use : connections_.consumers[port]) ops.push_back(use.op);
  } else if (connections_.producer[port] != kNoOp) {
    ops.push_back(connections_.producer[port]);
  }
  return ops;
}

bool SideChanger::converts(OpIndex op) const {
  return is_conversion(subgraph_.operators[op]) && port_encoding(subgraph_.tensors[inner_of(op)]);
}

bool SideChanger::can_rewire(TensorIndex port, const PortEncoding& wanted) const {
  const bool is_read_elsewhere =
      side_ == PortSide::Input ? is_output(subgraph_, port) : !connections_.consumers[port].empty();
  const std::vector<OpIndex> ops = ops_at(port);
  return !is_read_elsewhere && !ops.empty() && std::ranges::all_of(ops, [&](OpIndex op) {
    if (!converts(op)) return false;
    const TensorType inner = subgraph_.tensors[inner_of(op)].type;
    return wanted.type == Float32 || retyped(wanted, inner);
  });
}

void SideChanger::encode(TensorIndex index, const PortEncoding& encoding) {
  Tensor& tensor = subgraph_.tensors[index];
  tensor.type = encoding.type;
  tensor.quantization = {};
  if (encoding.type != Float32) tensor.quantization = {{encoding.scale}, {encoding.zero_point}};
}

void SideChanger::refit(Operator& op) const {
  const TensorType from = subgraph_.tensors[op.inputs[0]].type;
  const TensorType to = subgraph_.tensors[op.outputs[0]].type;
  op = unary_op(from == Float32 && to == Float32 ? OpCode::Cast : conversion_to(to), op.inputs[0],
                op.outputs[0]);
}

void SideChanger::rewire(TensorIndex port, const PortEncoding& wanted,
                         const std::vector<OpIndex>& ops) {
  encode(port, wanted);
  for (const OpIndex op : ops) {
    const TensorIndex inner = inner_of(op);
    const bool can_merge = !is_end(inner) && connections_.producer[inner] != kNoOp;
    if (port_encoding(subgraph_.tensors[inner]) == wanted && can_merge) {
      is_removed_[op] = true;
      merge(inner, port);
    } else {
      refit(subgraph_.operators[op]);
    }
  }
}

void SideChanger::merge(TensorIndex inner, TensorIndex port) {
  const OpIndex producer = std::exchange(connections_.producer[inner], kNoOp);
  if (side_ == PortSide::Output)
    std::ranges::replace(subgraph_.operators[producer].outputs, inner, port);
  for (const Use& use : connections_.consumers[inner])
    subgraph_.operators[use.op].inputs[use.position] = port;
  for (Operator& op : added_) std::ranges::replace(op.inputs, inner, port);
}

void SideChanger::wrap(TensorIndex port, const PortEncoding& wanted) {
  const Tensor& inner = subgraph_.tensors[port];
  Tensor tensor{.name = inner.name,
                .shape = inner.shape,
                .shape_signature = inner.shape_signature,
                .has_rank = inner.has_rank};
  const std::string other_name = names_.claim(concat(inner.name, '_', name_of(inner.type)));
  // A tensor that is both an input and an output keeps its name on the input side.
  const bool keeps_name = side_ == PortSide::Output && is_input(subgraph_, port);
  (keeps_name ? tensor.name : subgraph_.tensors[port].name) = other_name;
  const TensorIndex outer = subgraph_.tensors.add(std::move(tensor));
  encode(outer, wanted);
  if (side_ == PortSide::Input) {
    repoint_input(model_, {index_, port}, outer);
    refit(added_.emplace_back(unary_op(OpCode::Quantize, outer, port)));
  } else {
    repoint_output(model_, {index_, port}, outer);
    refit(added_.emplace_back(unary_op(OpCode::Quantize, port, outer)));
  }
}

}  // namespace bitpress
