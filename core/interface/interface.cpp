#include "core/interface/interface.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/lut/stored.h"
#include "core/model/edit.h"

namespace bitpress {
namespace {

using enum TensorType;

enum class Side : uint8_t { Input, Output };

/// How a port's real numbers are stored. Only `type` counts for float32.
struct Encoding {
  TensorType type = Float32;
  float scale = 0;
  int64_t zero_point = 0;
  bool operator==(const Encoding&) const = default;
};

bool is_port_type(TensorType type) {
  return type == Float32 || type == Int8 || type == Uint8 || type == Int16;
}

/// Nothing for a tensor that holds no real numbers, or has more than one scale.
std::optional<Encoding> encoding_of(const Tensor& tensor) {
  if (tensor.type == Float32) return Encoding{};
  if (!is_port_type(tensor.type) || tensor.quantization.scales.size() != 1) return std::nullopt;
  return Encoding{tensor.type, tensor.quantization.scales[0], tensor.quantization.zero_points[0]};
}

/// The same real values as `type`, where that changes none of them.
std::optional<Encoding> retyped(const Encoding& encoding, TensorType type) {
  constexpr int64_t kSignShift = 128;
  if (type == Float32) return Encoding{};
  if (type == encoding.type) return encoding;
  if (encoding.type == Int8 && type == Uint8)
    return Encoding{type, encoding.scale, encoding.zero_point + kSignShift};
  if (encoding.type == Uint8 && type == Int8)
    return Encoding{type, encoding.scale, encoding.zero_point - kSignShift};
  return std::nullopt;
}

OpCode conversion_to(TensorType type) {
  return type == Float32 ? OpCode::Dequantize : OpCode::Quantize;
}

bool is_conversion(const Operator& op) {
  return (op.code == OpCode::Quantize || op.code == OpCode::Dequantize) && op.inputs.size() == 1 &&
         op.outputs.size() == 1 && op.inputs[0] != kNoTensor && op.inputs[0] != op.outputs[0];
}

/// Changes one side of one subgraph.
class SideChanger {
 public:
  SideChanger(Model& model, SubgraphIndex index, Side side, NameSet& names)
      : model_(model),
        index_(index),
        subgraph_(model.subgraphs[index]),
        side_(side),
        names_(names),
        connections_(subgraph_),
        is_removed_(subgraph_.operators.size()) {}

  /// The ports that hold real numbers, each once.
  std::vector<TensorIndex> ports() const {
    std::vector<TensorIndex> result;
    IndexedVector<TensorIndex, bool> is_listed(subgraph_.tensors.size());
    for (const TensorIndex port : side_ == Side::Input ? subgraph_.inputs : subgraph_.outputs) {
      if (!is_listed[port] && encoding_of(subgraph_.tensors[port])) result.push_back(port);
      is_listed[port] = true;
    }
    return result;
  }

  /// The encoding that the model computes with at the port: behind a conversion, if there is one.
  /// Of several, the widest that `type` can stand for.
  Encoding inner_encoding(TensorIndex port, TensorType type) const {
    const auto rank = [&](const Encoding& encoding) {
      return std::pair(retyped(encoding, type).has_value(), encoding.scale);
    };
    std::optional<Encoding> best;
    for (const OpIndex op : ops_at(port)) {
      if (!converts(op)) continue;
      const Encoding inner = *encoding_of(subgraph_.tensors[inner_of(op)]);
      if (!best || rank(*best) < rank(inner)) best = inner;
    }
    return best.value_or(*encoding_of(subgraph_.tensors[port]));
  }

  void change(TensorIndex port, const Encoding& wanted) {
    if (can_rewire(port, wanted)) {
      rewire(port, wanted, ops_at(port));
    } else {
      wrap(port, wanted);
    }
  }

  void finish() {
    IndexedVector<OpIndex, Operator> operators;
    if (side_ == Side::Input) operators.append_range(added_);
    for (const OpIndex op : subgraph_.operators.indices()) {
      if (!is_removed_[op]) operators.add(std::move(subgraph_.operators[op]));
    }
    if (side_ == Side::Output) operators.append_range(added_);
    subgraph_.operators = std::move(operators);
  }

 private:
  TensorIndex inner_of(OpIndex op) const {
    return side_ == Side::Input ? subgraph_.operators[op].outputs[0]
                                : subgraph_.operators[op].inputs[0];
  }

  bool is_end(TensorIndex tensor) const {
    return is_input(subgraph_, tensor) || is_output(subgraph_, tensor);
  }

  /// An input's readers, or an output's writer.
  std::vector<OpIndex> ops_at(TensorIndex port) const {
    std::vector<OpIndex> ops;
    if (side_ == Side::Input) {
      for (const Use& use : connections_.consumers[port]) ops.push_back(use.op);
    } else if (connections_.producer[port] != kNoOp) {
      ops.push_back(connections_.producer[port]);
    }
    return ops;
  }

  bool converts(OpIndex op) const {
    return is_conversion(subgraph_.operators[op]) && encoding_of(subgraph_.tensors[inner_of(op)]);
  }

  /// Whether only conversions see the port's type, and each could convert to or from `wanted`.
  bool can_rewire(TensorIndex port, const Encoding& wanted) const {
    const bool is_read_elsewhere =
        side_ == Side::Input ? is_output(subgraph_, port) : !connections_.consumers[port].empty();
    const std::vector<OpIndex> ops = ops_at(port);
    return !is_read_elsewhere && !ops.empty() && std::ranges::all_of(ops, [&](OpIndex op) {
      if (!converts(op)) return false;
      const TensorType inner = subgraph_.tensors[inner_of(op)].type;
      return wanted.type == Float32 || retyped(wanted, inner);
    });
  }

  void encode(TensorIndex index, const Encoding& encoding) {
    Tensor& tensor = subgraph_.tensors[index];
    tensor.type = encoding.type;
    tensor.quantization = {};
    if (encoding.type != Float32) tensor.quantization = {{encoding.scale}, {encoding.zero_point}};
  }

  /// Makes the op convert between whatever its two tensors now hold.
  void refit(Operator& op) const {
    const TensorType from = subgraph_.tensors[op.inputs[0]].type;
    const TensorType to = subgraph_.tensors[op.outputs[0]].type;
    op = unary_op(from == Float32 && to == Float32 ? OpCode::Cast : conversion_to(to), op.inputs[0],
                  op.outputs[0]);
  }

  /// The port takes its new encoding. Conversions that this makes idle go, and the others adapt.
  void rewire(TensorIndex port, const Encoding& wanted, const std::vector<OpIndex>& ops) {
    encode(port, wanted);
    for (const OpIndex op : ops) {
      const TensorIndex inner = inner_of(op);
      const bool can_merge = connections_.producer.contains(inner) && !is_end(inner) &&
                             connections_.producer[inner] != kNoOp;
      if (encoding_of(subgraph_.tensors[inner]) == wanted && can_merge) {
        is_removed_[op] = true;
        merge(inner, port);
      } else {
        refit(subgraph_.operators[op]);
      }
    }
  }

  /// Every op that wrote or read `inner` does so with `port` from now on.
  void merge(TensorIndex inner, TensorIndex port) {
    const OpIndex producer = std::exchange(connections_.producer[inner], kNoOp);
    if (side_ == Side::Output)
      std::ranges::replace(subgraph_.operators[producer].outputs, inner, port);
    for (const Use& use : connections_.consumers[inner])
      subgraph_.operators[use.op].inputs[use.position] = port;
  }

  /// A new tensor takes over the port's place and name, with a conversion between the two.
  void wrap(TensorIndex port, const Encoding& wanted) {
    const Tensor& inner = subgraph_.tensors[port];
    Tensor tensor{.name = inner.name,
                  .shape = inner.shape,
                  .shape_signature = inner.shape_signature,
                  .has_rank = inner.has_rank};
    const std::string other_name = names_.claim(concat(inner.name, '_', name_of(inner.type)));
    // A tensor that is both an input and an output keeps its name on the input side.
    const bool keeps_name = side_ == Side::Output && is_input(subgraph_, port);
    (keeps_name ? tensor.name : subgraph_.tensors[port].name) = other_name;
    const TensorIndex outer = subgraph_.tensors.add(std::move(tensor));
    encode(outer, wanted);
    if (side_ == Side::Input) {
      repoint_input(model_, {index_, port}, outer);
      refit(added_.emplace_back(unary_op(OpCode::Quantize, outer, port)));
    } else {
      repoint_output(model_, {index_, port}, outer);
      refit(added_.emplace_back(unary_op(OpCode::Quantize, port, outer)));
    }
  }

  Model& model_;
  SubgraphIndex index_;
  Subgraph& subgraph_;
  Side side_;
  NameSet& names_;
  Connections connections_;
  IndexedVector<OpIndex, bool> is_removed_;
  std::vector<Operator> added_;
};

class InterfaceChanger {
 public:
  InterfaceChanger(Model& model, const InterfaceRequest& request)
      : model_(model),
        request_(request),
        names_(model),
        is_parameter_used_(request.parameters.size()) {}

  InterfaceChanges run() && {
    IndexedVector<SubgraphIndex, bool> is_called(model_.subgraphs.size());
    for (const Subgraph& subgraph : model_.subgraphs) {
      for (const Operator& op : subgraph.operators) {
        for (const SubgraphIndex callee : called_subgraphs(op)) is_called[callee] = true;
      }
    }
    for (const SubgraphIndex index : entry_subgraphs(model_)) {
      if (is_called[index]) {
        refuse(
            concat("Subgraph ", index,
                   " is also called by an op, so its inputs and outputs must keep their types."));
        continue;
      }
      if (request_.inputs) change_side(index, Side::Input, *request_.inputs);
      if (request_.outputs) change_side(index, Side::Output, *request_.outputs);
    }
    for (size_t i = 0; i < is_parameter_used_.size(); ++i) {
      if (is_parameter_used_[i]) continue;
      fail(ErrorKind::BadArgument, "A scale is given for ", in_quotes(request_.parameters[i].name),
           ", but no input or output of that name is to become an integer");
    }
    if (changes_.changed_ports > 0) changes_.warnings.append_range(drop_stale_metadata(model_));
    return std::move(changes_);
  }

 private:
  void refuse(const std::string& message) {
    if (!request_.skip_incompatible) fail(ErrorKind::Unsupported, message);
    changes_.warnings.push_back({"interface-kept", message});
  }

  bool is_named(TensorRef port, Side side, const std::string& name) const {
    if (model_[port].name == name) return true;
    return std::ranges::any_of(model_.signatures, [&](const Signature& signature) {
      return signature.subgraph == port.subgraph &&
             std::ranges::any_of(side == Side::Input ? signature.inputs : signature.outputs,
                                 [&](const Signature::Port& entry) {
                                   return entry.tensor == port.tensor && entry.alias == name;
                                 });
    });
  }

  std::optional<Encoding> given_encoding(TensorRef port, Side side, TensorType type) {
    if (type == Float32) return std::nullopt;
    for (size_t i = 0; i < request_.parameters.size(); ++i) {
      const auto& [name, scale, zero_point] = request_.parameters[i];
      if (!is_named(port, side, name)) continue;
      if (!std::isnormal(scale) || scale < 0) {
        fail(ErrorKind::BadArgument, "The scale of ", in_quotes(name),
             " must be positive and finite, not ", scale);
      }
      if (zero_point < lowest_code(type) || zero_point > highest_code(type) ||
          (type == Int16 && zero_point != 0)) {
        fail(ErrorKind::BadArgument, "The zero point of ", in_quotes(name), " cannot be ",
             zero_point, " in ", name_of(type));
      }
      is_parameter_used_[i] = true;
      return Encoding{type, scale, zero_point};
    }
    return std::nullopt;
  }

  void refuse_port(TensorRef port, Side side, TensorType inner, TensorType type) {
    const std::string opening =
        concat(side == Side::Input ? "Input " : "Output ", in_quotes(model_[port].name),
               " cannot become ", name_of(type));
    if (inner == Float32) {
      refuse(concat(opening,
                    ": the model computes it in float32, so there is no scale. Quantize that part, "
                    "or give a scale and zero point for it."));
    } else {
      refuse(concat(opening, ": the model computes it in ", name_of(inner), ". It can be ",
                    inner == Int16 ? "int16" : "int8, uint8", " or float32."));
    }
  }

  void change_side(SubgraphIndex index, Side side, TensorType type) {
    if (!is_port_type(type)) {
      fail(ErrorKind::BadArgument, "Inputs and outputs can be float32, int8, uint8 or int16, not ",
           name_of(type));
    }
    SideChanger changer(model_, index, side, names_);
    for (const TensorIndex port : changer.ports()) {
      const TensorRef ref{index, port};
      const Encoding outer = *encoding_of(model_[ref]);
      std::optional<Encoding> wanted = given_encoding(ref, side, type);
      if (wanted ? wanted == outer : outer.type == type) continue;
      // An integer port keeps its own scale where it can, also around a float model.
      const Encoding inner = changer.inner_encoding(port, type);
      if (!wanted) wanted = retyped(outer, type);
      if (!wanted) wanted = retyped(inner, type);
      const bool fits = inner.type == Float32 || retyped(inner, type) || retyped(outer, type);
      if (!wanted || !fits) {
        refuse_port(ref, side, inner.type, type);
        continue;
      }
      changer.change(port, *wanted);
      ++changes_.changed_ports;
    }
    changer.finish();
  }

  Model& model_;
  const InterfaceRequest& request_;
  NameSet names_;
  std::vector<bool> is_parameter_used_;
  InterfaceChanges changes_;
};

}  // namespace

InterfaceChanges change_interface(Model& model, const InterfaceRequest& request) {
  const bool was_compressed = is_compressed(model);
  decompress(model);
  InterfaceChanges changes = InterfaceChanger(model, request).run();
  if (was_compressed) {
    changes.warnings.push_back(
        {"decompressed", "The model's look-up tables were expanded. Compress the result again."});
  }
  return changes;
}

}  // namespace bitpress
