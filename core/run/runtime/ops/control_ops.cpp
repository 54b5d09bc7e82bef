// Ops that call subgraphs, and resource variables.

#include <algorithm>
#include <set>

#include "core/format/model/graph.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/resources.h"

namespace bitpress::op_kernels {
namespace {

/// A subgraph that an op calls.
class Callee {
 public:
  Callee(OpContext& context, int64_t index, int inputs, int outputs)
      : interpreter_(&context.interpreter()), index_(static_cast<SubgraphIndex>(index)) {
    const auto& subgraphs = interpreter_->model().subgraphs;
    require(index >= 0 && index < subgraphs.size(), "it calls subgraph ", index,
            ", which does not exist");
    graph_ = &subgraphs[index_];
    require(graph_->inputs.size() == inputs && graph_->outputs.size() == outputs, "subgraph ",
            index, " has ", graph_->inputs.size(), " inputs and ", graph_->outputs.size(),
            " outputs where ", inputs, " and ", outputs, " are needed");
  }

  const Subgraph& graph() const { return *graph_; }

  /// Whether running this may run `other`, and so overwrite what was passed to it.
  bool may_call(const Callee& other) const {
    std::set<SubgraphIndex> reached;
    std::vector<SubgraphIndex> pending{index_};
    const auto& subgraphs = interpreter_->model().subgraphs;
    while (!pending.empty()) {
      const Subgraph& caller = subgraphs[pending.back()];
      pending.pop_back();
      for (const Operator& op : caller.operators) {
        for (const SubgraphIndex called : called_subgraphs(op)) {
          if (subgraphs.contains(called) && reached.insert(called).second)
            pending.push_back(called);
        }
      }
    }
    return reached.contains(other.index_);
  }

  void pass(int position, const Value& value) const {
    const TensorIndex input = graph_->inputs[position];
    require(graph_->tensors[input].type == value.type, value, " is ", value.type, ", but subgraph ",
            static_cast<int>(index_), " takes ", graph_->tensors[input].type);
    interpreter_->assign({index_, input}, value.shape, value.view()).range = value.range;
  }

  void invoke() const { interpreter_->invoke(index_); }

  /// Counts toward the limit that stops a model which would never end.
  void invoke_counted() const {
    if (++interpreter_->resources().calls > limits::kLoopIterations) {
      fail(ErrorKind::Limit, "one inference is past the limit of ", limits::kLoopIterations,
           " loop iterations and subgraph calls");
    }
    invoke();
  }

  const Value& result(int position) const {
    const Value& value = interpreter_->value({index_, graph_->outputs[position]});
    if (!value.is_available)
      fail(ErrorKind::Unsupported, "subgraph ", index_, " holds an op that cannot run");
    return value;
  }

 private:
  Interpreter* interpreter_;
  SubgraphIndex index_;
  const Subgraph* graph_ = nullptr;
};

void set_output(OpContext& op, int position, const Value& value) {
  Value& output = resize_like(op, value, value.shape, position);
  std::ranges::copy(value.view(), output.bytes);
  output.range = value.range;
}

void call(OpContext& op, const Callee& callee, int first_argument) {
  for (int position = first_argument; position < op.input_count(); ++position) {
    callee.pass(position - first_argument, op.input(position));
  }
  callee.invoke_counted();
  for (int position = 0; position < op.output_count(); ++position)
    set_output(op, position, callee.result(position));
}

bool is_true(const Value& condition) {
  require_type(condition, {TensorType::Bool});
  require_one_value(condition);
  return condition.bytes[0] != 0;
}

Callee branch(OpContext& context, int64_t index) {
  return {context, index, context.input_count() - 1, context.output_count()};
}

Run if_else(OpContext& context) {
  return [then = branch(context, context.options().integer("then_subgraph_index")),
          otherwise = branch(context, context.options().integer("else_subgraph_index"))](
             OpContext& op) { call(op, is_true(op.input(0)) ? then : otherwise, 1); };
}

/// An index out of range takes the last branch.
Run switch_case(OpContext& context) {
  require_type(context.input(0), {TensorType::Int32});
  require_one_value(context.input(0));
  std::vector<Callee> branches;
  for (const int64_t index : context.options().integers("branch_subgraph_indices"))
    branches.push_back(branch(context, index));
  require(!branches.empty(), "it has no branches");
  return [branches](OpContext& op) {
    call(op, branches[std::min<size_t>(op.input(0).as<uint32_t>()[0], branches.size() - 1)], 1);
  };
}

Run composite(OpContext& context) {
  const Callee callee(context, context.options().integer("decomposition_subgraph_index"),
                      context.input_count(), context.output_count());
  return [callee](OpContext& op) { call(op, callee, 0); };
}

/// The op's outputs hold the loop's variables. Weights and whole sequences are often among those,
/// so one is copied in each iteration only if the body changes it, or if a nested call shares the
/// loop's subgraphs.
Run while_loop(OpContext& context) {
  const int count = context.input_count();
  require(context.output_count() == count, "it has ", count, " inputs but ", context.output_count(),
          " outputs");
  const Callee condition(context, context.options().integer("cond_subgraph_index"), count, 1);
  const Callee body(context, context.options().integer("body_subgraph_index"), count, count);
  const Connections connections(condition.graph());
  const bool is_shared = body.may_call(condition) || condition.may_call(body);
  std::vector<int> changed;
  std::vector<int> tested;
  for (int position = 0; position < count; ++position) {
    if (!is_shared && body.graph().inputs[position] == body.graph().outputs[position]) continue;
    changed.push_back(position);
    const TensorIndex input = condition.graph().inputs[position];
    if (!connections.consumers[input].empty() || is_output(condition.graph(), input))
      tested.push_back(position);
  }
  return [=](OpContext& op) {
    for (int position = 0; position < count; ++position) {
      set_output(op, position, op.input(position));
      condition.pass(position, op.input(position));
      body.pass(position, op.input(position));
    }
    // Tests are counted rather than iterations, since a condition may hold loops that never start.
    for (condition.invoke_counted(); is_true(condition.result(0)); condition.invoke_counted()) {
      for (const int position : changed) body.pass(position, op.output(position));
      body.invoke();
      for (const int position : changed) set_output(op, position, body.result(position));
      for (const int position : tested) condition.pass(position, op.output(position));
    }
  };
}

Run call_once(OpContext& context) {
  const int64_t index = context.options().integer("init_subgraph_index");
  return [initializer = Callee(context, index, 0, 0),
          key = static_cast<SubgraphIndex>(index)](OpContext& op) {
    auto& already_run = op.interpreter().resources().initializers_run;
    if (already_run.contains(key)) return;
    initializer.invoke_counted();
    already_run.insert(key);
  };
}

Run variable_handle(OpContext& context) {
  require_type(context.output(0), {TensorType::Resource, TensorType::Int32});
  context.resize_output(0, {});
  Resources& resources = context.interpreter().resources();
  const auto [entry, is_new] = resources.variable_by_container_and_name.try_emplace(
      {context.options().text("container"), context.options().text("shared_name")},
      resources.variables.size());
  if (is_new) resources.variables.emplace_back();
  return [index = entry->second](OpContext& op) { op.output(0).as<int32_t>()[0] = index; };
}

Resources::Variable& variable_of(OpContext& op) {
  const Value& handle = op.input(0);
  require_type(handle, {TensorType::Resource, TensorType::Int32});
  require_one_value(handle);
  auto& variables = op.interpreter().resources().variables;
  const uint32_t index = handle.as<uint32_t>()[0];
  require(index < variables.size(), handle, " names no variable");
  return variables[index];
}

void assign_variable(OpContext& op) {
  Resources::Variable& variable = variable_of(op);
  const Value& value = op.input(1);
  variable.is_assigned = true;
  variable.type = value.type;
  variable.shape = value.shape;
  variable.bytes.assign(value.bytes, value.bytes + value.size_bytes);
}

void read_variable(OpContext& op) {
  const Resources::Variable& variable = variable_of(op);
  if (!variable.is_assigned)
    fail(ErrorKind::Unsupported, "it reads a variable that no op has assigned yet");
  require(variable.type == op.output(0).type, "its variable is ", variable.type, ", but ",
          op.output(0), " is ", op.output(0).type);
  std::ranges::copy(variable.bytes, op.resize_output(0, variable.shape).bytes);
}

template <void (*kRun)(OpContext&)>
Run checked_as_it_runs(OpContext& /*context*/) {
  return kRun;
}

}  // namespace

Rows control_rows() {
  static constexpr Row kRows[] = {
      {OpCode::If, if_else},
      {OpCode::StablehloCase, switch_case},
      {OpCode::While, while_loop},
      {OpCode::StablehloComposite, composite},
      {OpCode::CallOnce, call_once},
      {OpCode::VarHandle, variable_handle},
      {OpCode::AssignVariable, checked_as_it_runs<assign_variable>},
      {OpCode::ReadVariable, checked_as_it_runs<read_variable>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
