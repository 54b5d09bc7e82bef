// WHILE, IF, composites and resource variables copy bytes without converting them. So an op's
// operand, the ports it is copied to and all that those are copied to form a group with one
// encoding.

#include "core/format/model/short_names.h"
#include "core/quantize/plan/planning.h"

namespace bitpress {
namespace {

/// One place where a group's values pass.
struct Port {
  enum class Kind : uint8_t { SubgraphInput, SubgraphOutput, OpInput, OpOutput, Variable };

  Kind kind = Kind::Variable;
  TensorRef tensor{};
  OpIndex op = kNoOp;
  size_t position = 0;
};

struct Group {
  std::optional<TensorConfig> config;
  Range range;
  std::optional<FloatReason> obstacle;
  bool has_op = false;

  void keep_in_float(FloatCause cause, std::string text) {
    if (!obstacle) obstacle = FloatReason{cause, std::move(text)};
  }
};

class Boundaries {
 public:
  explicit Boundaries(Planning& planning) : planning_(planning), model_(planning.model) {
    for (const SubgraphIndex index : model_.subgraphs.indices()) {
      const Subgraph& subgraph = model_.subgraphs[index];
      first_input_.push_back(add_ports(Port::Kind::SubgraphInput, index, kNoOp, subgraph.inputs));
      first_output_.push_back(
          add_ports(Port::Kind::SubgraphOutput, index, kNoOp, subgraph.outputs));
    }
    sealed_.resize(model_.subgraphs.size());
    for (const SubgraphIndex entry : entry_subgraphs(model_)) sealed_[entry] = true;
    for (const SubgraphIndex index : model_.subgraphs.indices()) {
      for (const OpIndex op : model_.subgraphs[index].operators.indices()) tie_op({index, op});
    }
  }

  void plan() {
    std::vector<Group> groups(ports_.size());
    for (size_t port = 0; port < ports_.size(); ++port)
      add_setting(groups[root(port)], ports_[port]);
    for (size_t port = 0; port < ports_.size(); ++port) add_range(groups[root(port)], ports_[port]);
    for (size_t port = 0; port < ports_.size(); ++port) apply(groups[root(port)], ports_[port]);
  }

 private:
  size_t add_port(Port port) {
    ports_.push_back(port);
    parents_.push_back(parents_.size());
    return ports_.size() - 1;
  }

  /// Returns the first. A port that carries a resource handle joins the variable behind it.
  size_t add_ports(Port::Kind kind, SubgraphIndex subgraph, OpIndex op,
                   const std::vector<TensorIndex>& tensors) {
    const size_t first = ports_.size();
    for (size_t position = 0; position < tensors.size(); ++position) {
      add_port({kind, {subgraph, tensors[position]}, op, position});
    }
    for (size_t position = 0; position < tensors.size(); ++position) {
      const TensorRef ref{subgraph, tensors[position]};
      if (ref.tensor != kNoTensor && model_[ref].type == TensorType::Resource) {
        tie(first + position, variable_port(model_[ref].name));
      }
    }
    return first;
  }

  size_t variable_port(const std::string& key) {
    const auto [entry, is_new] = variables_.try_emplace(key);
    if (is_new) entry->second = add_port({.tensor = {kMainSubgraph, kNoTensor}});
    return entry->second;
  }

  size_t root(size_t port) {
    while (parents_[port] != port) port = parents_[port] = parents_[parents_[port]];
    return port;
  }

  void tie(size_t a, size_t b) { parents_[root(a)] = root(b); }

  void tie_runs(OpRef ref, size_t a, size_t a_count, size_t b, size_t b_count) {
    if (a_count != b_count) {
      fail(ErrorKind::Malformed, describe(model_, ref), " passes ", a_count,
           " tensors where the subgraph it calls has ", b_count, ".");
    }
    for (size_t offset = 0; offset < a_count; ++offset) tie(a + offset, b + offset);
  }

  void tie_op(OpRef ref) {
    const Operator& op = model_[ref];
    const OpRow* row = op_row(op.code);
    if (op.code == OpCode::VarHandle && !op.outputs.empty()) {
      // No tensor's name starts as this key does, so the two kinds of key cannot meet.
      const std::string key =
          concat('\0', op.options.text("container"), '\0', op.options.text("shared_name"));
      tie(variable_port(key), variable_port(model_[TensorRef{ref.subgraph, op.outputs[0]}].name));
    }
    const std::vector<SubgraphIndex> called = called_subgraphs(op);
    if (row == nullptr || row->constraint != Constraint::Boundary) {
      for (const SubgraphIndex subgraph : called) sealed_[subgraph] = true;
      return;
    }
    const size_t inputs = add_ports(Port::Kind::OpInput, ref.subgraph, ref.op, op.inputs);
    const size_t outputs = add_ports(Port::Kind::OpOutput, ref.subgraph, ref.op, op.outputs);
    if (op.code == OpCode::AssignVariable && op.inputs.size() == 2) tie(inputs, inputs + 1);
    if (op.code == OpCode::ReadVariable)
      tie_runs(ref, inputs, op.inputs.size(), outputs, op.outputs.size());
    if (op.code == OpCode::While)
      tie_runs(ref, inputs, op.inputs.size(), outputs, op.outputs.size());

    const size_t skipped = op.code == OpCode::If && !op.inputs.empty() ? 1 : 0;
    for (size_t call = 0; call < called.size(); ++call) {
      const Subgraph& callee = model_.subgraphs[called[call]];
      tie_runs(ref, inputs + skipped, op.inputs.size() - skipped, first_input_[called[call]],
               callee.inputs.size());
      if (op.code == OpCode::While && call == 0) continue;
      tie_runs(ref, outputs, op.outputs.size(), first_output_[called[call]], callee.outputs.size());
    }
  }

  bool carries_floats(const Port& port) const {
    return planning_.is_float(port.tensor.subgraph, port.tensor.tensor);
  }

  void add_setting(Group& group, const Port& port) {
    if (port.kind == Port::Kind::Variable) return;
    if (port.op == kNoOp) {
      if (sealed_[port.tensor.subgraph]) {
        group.keep_in_float(FloatCause::Operands,
                            "it shares a subgraph with a caller that needs float");
      } else if (planning_.float_ports.contains(port.tensor)) {
        group.keep_in_float(FloatCause::Operands,
                            "it carries a value that decides when a loop ends");
      }
      return;
    }
    if (!carries_floats(port)) return;
    group.has_op = true;
    const OpRef ref{port.tensor.subgraph, port.op};
    const OpPlan& form = planning_.plan[ref];
    if (!form.is_static()) {
      group.keep_in_float(form.reason.cause, concat("it shares values with ", describe(model_, ref),
                                                    ", which stays in float"));
    } else if (!group.config) {
      group.config = planning_.setting(ref).activations;
    } else if (group.config->bits != planning_.setting(ref).activations->bits) {
      group.keep_in_float(FloatCause::Recipe,
                          "the ops that share its values ask for different types");
    }
  }

  void add_range(Group& group, const Port& port) {
    if (!group.config || group.obstacle || !carries_floats(port)) return;
    const Range range = planning_.ranges.chosen(port.tensor, *group.config);
    if (range.empty()) {
      group.keep_in_float(FloatCause::NotCalibrated, concat("calibration never reached ",
                                                            quoted_name(model_[port.tensor].name)));
    }
    group.range.include(range);
  }

  void apply(const Group& group, const Port& port) {
    if (!group.has_op || !carries_floats(port)) return;
    Plan& plan = planning_.plan;
    const OpRef op{port.tensor.subgraph, port.op};
    if (group.obstacle) {
      if (port.op != kNoOp && plan[op].is_static()) planning_.leave_in_float(op, *group.obstacle);
      return;
    }
    const Encoding encoding = activation_encoding(group.range, *group.config);
    switch (port.kind) {
      case Port::Kind::SubgraphInput:
      case Port::Kind::OpOutput: plan[port.tensor] = encoding; break;
      case Port::Kind::SubgraphOutput:
        plan.subgraphs[port.tensor.subgraph].outputs[port.position].encoding = encoding;
        break;
      case Port::Kind::OpInput: plan[op].inputs[port.position].encoding = encoding; break;
      case Port::Kind::Variable: break;
    }
  }

  Planning& planning_;
  const Model& model_;
  std::vector<Port> ports_;
  std::vector<size_t> parents_;
  IndexedVector<SubgraphIndex, size_t> first_input_;
  IndexedVector<SubgraphIndex, size_t> first_output_;
  IndexedVector<SubgraphIndex, bool> sealed_;  ///< Its ports' types are not ours to change.
  std::map<std::string, size_t> variables_;    ///< By handle tensor's name, and by variable's.
};

}  // namespace

void plan_boundaries(Planning& planning) { Boundaries(planning).plan(); }

}  // namespace bitpress
