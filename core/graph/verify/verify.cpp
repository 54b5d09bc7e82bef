#include "core/graph/verify/verify.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>

#include "core/base/text.h"
#include "core/format/model/graph.h"
#include "core/graph/verify/op_check.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

constexpr uint64_t kScalePieceBytes = 1 << 16;

/// As bit patterns, the normal and positive float16 values are one run.
bool are_normal_float16(const Data& scales) {
  for (uint64_t offset = 0; offset < scales.size(); offset += kScalePieceBytes) {
    const auto piece =
        scales.slice(offset, std::min(kScalePieceBytes, scales.size() - offset)).load();
    if (std::ranges::any_of(piece->as<uint16_t>(),
                            [](uint16_t bits) { return bits < 0x0400 || bits >= 0x7C00; })) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> tensor_problem(const Model& model, TensorRef ref) {
  const Tensor& tensor = model[ref];
  const Quantization& quantization = tensor.quantization;
  const TypeClass type_class = type_row(tensor.type).type_class;
  if (type_class != TypeClass::Signed && tensor.type != TensorType::Uint8) return std::nullopt;
  for (const float scale : quantization.scales) {
    if (!std::isfinite(scale) || scale <= 0) return concat("it has the scale ", scale);
  }
  for (const int64_t point : quantization.zero_points) {
    if (point < lowest_code(tensor.type) || point > highest_code(tensor.type)) {
      return concat("its zero point ", point, " is no ", name_of(tensor.type), " value");
    }
  }
  if (quantization.blocks) {
    const Tensor& scales = model[TensorRef{ref.subgraph, quantization.blocks->scales}];
    if (scales.type != TensorType::Float16 || !are_normal_float16(model.data_of(scales))) {
      return "its block scales are not all normal, positive float16 values";
    }
  }
  return std::nullopt;
}

struct Ports {
  SubgraphIndex subgraph;
  std::span<const TensorIndex> tensors;
};

bool are_stored_alike(const Model& model, Ports a, Ports b) {
  return std::ranges::equal(a.tensors, b.tensors, [&](TensorIndex left, TensorIndex right) {
    if (left == kNoTensor || right == kNoTensor) return true;
    const Tensor& first = model[TensorRef{a.subgraph, left}];
    const Tensor& second = model[TensorRef{b.subgraph, right}];
    return first.type == second.type && encoding_of(first) == encoding_of(second);
  });
}

void check_calls(const Model& model, OpRef ref, std::vector<Fault>& faults) {
  const Operator& op = model[ref];
  const Ports inputs{ref.subgraph, std::span(op.inputs).subspan(
                                       op.code == OpCode::If && !op.inputs.empty() ? 1 : 0)};
  const Ports outputs{ref.subgraph, op.outputs};
  bool alike = op.code != OpCode::While || are_stored_alike(model, inputs, outputs);
  bool is_condition = op.code == OpCode::While;
  for (const SubgraphIndex index : called_subgraphs(op)) {
    const Subgraph& callee = model.subgraphs[index];
    alike = alike && are_stored_alike(model, inputs, {index, callee.inputs}) &&
            (is_condition || are_stored_alike(model, outputs, {index, callee.outputs}));
    is_condition = false;
  }
  if (!alike)
    faults.push_back(op_fault(model, ref, "it and its subgraphs store a tensor differently"));
}

/// Every read and write of a resource variable must agree on its encoding.
class VariableCheck {
 public:
  explicit VariableCheck(const Model& model) : model_(model) {}

  void visit(OpRef ref, std::vector<Fault>& faults) {
    const Operator& op = model_[ref];
    if (op.code == OpCode::VarHandle && !op.outputs.empty()) {
      names_[{ref.subgraph, op.outputs[0]}] =
          concat(op.options.text("container"), '\0', op.options.text("shared_name"));
    }
    TensorIndex value = kNoTensor;
    if (op.code == OpCode::AssignVariable) value = op.input(1);
    if (op.code == OpCode::ReadVariable && !op.outputs.empty()) value = op.outputs[0];
    const auto name = names_.find({ref.subgraph, op.input(0)});
    if (value == kNoTensor || name == names_.end()) return;
    const Encoding encoding = encoding_of(model_[TensorRef{ref.subgraph, value}]);
    if (encodings_.try_emplace(name->second, encoding).first->second != encoding) {
      faults.push_back(op_fault(model_, ref, "another op stores its variable differently"));
    }
  }

 private:
  const Model& model_;
  std::map<TensorRef, std::string> names_;
  std::map<std::string, Encoding> encodings_;
};

void check_signature(const Model& model, const Signature& signature, std::vector<Fault>& faults) {
  const Subgraph& subgraph = model.subgraphs[signature.subgraph];
  const auto check = [&](const std::vector<Signature::Port>& ports, auto is_port) {
    for (const Signature::Port& port : ports) {
      if (is_port(subgraph, port.tensor)) continue;
      faults.push_back({concat("signature ", in_quotes(signature.key)), signature.key,
                        concat(in_quotes(port.alias), " is no input or output of its subgraph")});
    }
  };
  check(signature.inputs, is_input);
  check(signature.outputs, is_output);
}

}  // namespace

std::vector<Fault> find_faults(const Model& model) {
  std::vector<Fault> faults;
  VariableCheck variables(model);
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    for (const TensorIndex tensor : subgraph.tensors.indices()) {
      if (auto problem = tensor_problem(model, {index, tensor})) {
        faults.push_back({describe(model, TensorRef{index, tensor}), subgraph.tensors[tensor].name,
                          std::move(*problem)});
      }
    }
    for (const OpIndex op : subgraph.operators.indices()) {
      check_op(model, {index, op}, faults);
      variables.visit({index, op}, faults);
      const OpRow* row = op_row(subgraph.operators[op].code);
      if (row != nullptr && row->constraint == Constraint::Boundary)
        check_calls(model, {index, op}, faults);
    }
  }
  for (const Signature& signature : model.signatures) check_signature(model, signature, faults);
  return faults;
}

}  // namespace bitpress
