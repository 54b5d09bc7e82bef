#include "core/graph/interface/interface.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/format/lut/stored.h"
#include "core/format/model/short_names.h"
#include "core/graph/interface/side_changer.h"

namespace bitpress {
namespace {

using enum TensorType;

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
        fail(ErrorKind::Unsupported, "Subgraph ", index,
             " is also called by an op, so its inputs and outputs must keep their types.");
      }
      if (request_.inputs) change_side(index, PortSide::Input, *request_.inputs);
      if (request_.outputs) change_side(index, PortSide::Output, *request_.outputs);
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
  bool is_named(TensorRef port, PortSide side, const std::string& name) const {
    if (model_[port].name == name) return true;
    return std::ranges::any_of(model_.signatures, [&](const Signature& signature) {
      return signature.subgraph == port.subgraph &&
             std::ranges::any_of(side == PortSide::Input ? signature.inputs : signature.outputs,
                                 [&](const Signature::Port& entry) {
                                   return entry.tensor == port.tensor && entry.alias == name;
                                 });
    });
  }

  std::optional<PortEncoding> given_encoding(TensorRef port, PortSide side, TensorType type) {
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
      return PortEncoding{type, scale, zero_point};
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse_port(TensorRef port, PortSide side, TensorType inner, TensorType type) {
    const std::string opening =
        concat(side == PortSide::Input ? "Input " : "Output ", quoted_name(model_[port].name),
               " cannot become ", name_of(type));
    if (inner == Float32) {
      fail(ErrorKind::Unsupported, opening,
           ": the model computes it in float32, so there is no scale. Quantize that part, "
           "or give a scale and zero point for it.");
    }
    fail(ErrorKind::Unsupported, opening, ": the model computes it in ", name_of(inner),
         ". It can be ", inner == Int16 ? "int16" : "int8, uint8", " or float32.");
  }

  void change_side(SubgraphIndex index, PortSide side, TensorType type) {
    if (!is_port_type(type)) {
      fail(ErrorKind::BadArgument, "Inputs and outputs can be float32, int8, uint8 or int16, not ",
           name_of(type));
    }
    SideChanger changer(model_, index, side, names_);
    for (const TensorIndex port : changer.ports()) {
      const TensorRef ref{index, port};
      const PortEncoding outer = *port_encoding(model_[ref]);
      std::optional<PortEncoding> wanted = given_encoding(ref, side, type);
      if (wanted ? wanted == outer : outer.type == type) continue;
      // An integer port keeps its own scale where it can, also around a float model.
      const PortEncoding inner = changer.inner_encoding(port, type);
      if (!wanted) wanted = retyped(outer, type);
      if (!wanted) wanted = retyped(inner, type);
      const bool fits = inner.type == Float32 || retyped(inner, type) || retyped(outer, type);
      if (!wanted || !fits) refuse_port(ref, side, inner.type, type);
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
  const std::vector<Warning> dropped = decompress(model);
  InterfaceChanges changes = InterfaceChanger(model, request).run();
  changes.warnings.append_range(dropped);
  if (was_compressed) {
    changes.warnings.push_back(
        {"decompressed", "The model's look-up tables were expanded. Compress the result again."});
  }
  return changes;
}

}  // namespace bitpress
