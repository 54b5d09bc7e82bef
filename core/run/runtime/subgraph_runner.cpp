#include "core/run/runtime/subgraph_runner.h"

#include <utility>

#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/kernels/extremes.h"
#include "core/run/runtime/kernel_table.h"

namespace bitpress {

SubgraphRunner::SubgraphRunner(RunEnvironment& environment, SubgraphIndex index)
    : environment_(environment),
      index_(index),
      graph_(environment.model.subgraphs[index]),
      tensors_(environment.model, index, environment.options.keep_all_tensors,
               *environment.options.constants),
      steps_(graph_.operators.size()) {}

void SubgraphRunner::run_all() {
  for (const TensorIndex input : graph_.inputs) {
    if (!tensors_[input].is_available) {
      fail(ErrorKind::BadData, "Input ", quoted_name(graph_.tensors[input].name), " has no value");
    }
    show(input);
  }
  for (const OpIndex op : graph_.operators.indices()) run_one(op);
  for (const TensorIndex output : graph_.outputs) {
    if (tensors_.plan().roles[output] != TensorRole::Unwritten) continue;
    fail(ErrorKind::Malformed, "No op writes output ", quoted_name(graph_.tensors[output].name));
  }
}

void SubgraphRunner::run_one(OpIndex op_index) {
  current_ = op_index;
  Step& step = steps_[current_];
  if (!step.is_done) {
    try {
      for (const TensorIndex output : op().outputs) {
        if (output != kNoTensor) tensors_.begin_writing(output);
      }
      if (!load_inputs()) return;
      compute(step);
    } catch (const Error& error) {
      step.is_prepared = false;
      if (environment_.options.skip_unsupported && error.kind() == ErrorKind::Unsupported) {
        return note_skipped(error);
      }
      fail(error.kind(), describe(environment_.model, ref()), ": ", error.what());
    }
  }
  if (environment_.observer != nullptr) show_results();
  if (!environment_.options.drops_weights) return;
  for (const TensorIndex input : op().inputs) {
    // A kernel with a variable may hold state of its own.
    if (input != kNoTensor && tensors_.plan().roles[input] == TensorRole::Variable) return;
  }
  for (const TensorIndex input : op().inputs) {
    if (input == kNoTensor || !tensors_.drop_large_constant(input)) continue;
    step.kernel.reset();
    step.is_prepared = false;
  }
}

/// False behind an op that was skipped.
bool SubgraphRunner::load_inputs() {
  for (const TensorIndex input : op().inputs) {
    if (input == kNoTensor || tensors_.load(input).is_available) continue;
    const bool is_never_written = tensors_.plan().roles[input] == TensorRole::Unwritten;
    if (environment_.options.skip_unsupported && !is_never_written) return false;
    fail(ErrorKind::Malformed, "it reads ", quoted_name(graph_.tensors[input].name),
         ", which has no value");
  }
  return true;
}

bool SubgraphRunner::has_new_shapes(const Step& step) const {
  if (tensors_.clock() == step.ran_at) return false;
  for (const auto* operands : {&op().inputs, &op().outputs}) {
    for (const TensorIndex tensor : *operands) {
      if (tensor != kNoTensor && tensors_.reshaped_at(tensor) > step.ran_at) return true;
    }
  }
  return false;
}

void SubgraphRunner::compute(Step& step) {
  if (!step.kernel) step.kernel = make_kernel(op());
  if (!step.is_prepared || step.prepares_every_run || has_new_shapes(step)) {
    step.kernel->prepare(*this);
    step.is_prepared = true;
  }
  step.kernel->run(*this);
  step.ran_at = tensors_.clock();
  for (const TensorIndex output : op().outputs) {
    if (output == kNoTensor || tensors_.is_sized(output)) continue;
    fail(ErrorKind::Malformed, "it has ", output_count(), " outputs, more than such an op writes");
  }
  for (const TensorIndex output : op().outputs) {
    if (output != kNoTensor) tensors_[output].is_available = true;
  }
  if (tensors_.plan().runs_once[current_] != 0) {
    step.is_done = true;
    step.kernel.reset();
  }
}

void SubgraphRunner::show_results() {
  for (const TensorIndex output : op().outputs) {
    if (output != kNoTensor) show(output);
  }
  for (const TensorIndex input : op().inputs) {
    if (input != kNoTensor && tensors_.plan().roles[input] == TensorRole::Variable) show(input);
  }
  environment_.observer->on_op(*this);
}

void SubgraphRunner::show(TensorIndex tensor) {
  if (environment_.observer == nullptr) return;
  Value& value = tensors_[tensor];
  if (!value.range && value.type == TensorType::Float32 && wants_range()) {
    value.range = kernels::extremes(std::as_const(value).as<float>());
  }
  environment_.observer->on_value({index_, tensor}, value);
}

void SubgraphRunner::note_skipped(const Error& error) {
  if (std::exchange(steps_[current_].was_skipped, true)) return;
  environment_.skipped_ops.push_back({ref(), error.what()});
}

const Value* SubgraphRunner::optional_input(int position) const {
  const TensorIndex tensor = op().input(position);
  return tensor == kNoTensor ? nullptr : &tensors_[tensor];
}

const Value& SubgraphRunner::input_contents(int position) {
  const Value& value = input(position);
  steps_[current_].prepares_every_run |= !value.is_constant;
  return value;
}

Value& SubgraphRunner::state_input(int position) {
  const Value& value = input(position);
  const TensorIndex tensor = op().input(position);
  if (tensors_.plan().roles[tensor] != TensorRole::Variable) {
    fail(ErrorKind::Malformed, "its state ", quoted_name(value.tensor->name), " is not a variable");
  }
  tensors_[tensor].range.reset();
  return tensors_[tensor];
}

TensorIndex SubgraphRunner::output_index(int position) const {
  if (position >= output_count() || op().outputs[position] == kNoTensor) {
    fail(ErrorKind::Malformed, "output ", position, " is missing");
  }
  return op().outputs[position];
}

Value& SubgraphRunner::output(int position) { return tensors_[output_index(position)]; }

Value& SubgraphRunner::resize_output(int position, const Shape& shape) {
  return tensors_.resize(output_index(position), shape);
}

bool SubgraphRunner::wants_range() const {
  return environment_.observer != nullptr && environment_.observer->wants_ranges();
}

void SubgraphRunner::show_intermediate(int position, std::span<const float> values) {
  if (environment_.observer != nullptr)
    environment_.observer->on_intermediate(ref(), position, values);
}

void SubgraphRunner::show_state(int position) {
  if (!wants_range()) return;
  Value& state = state_input(position);
  show(op().input(position));
  state.range.reset();
}

}  // namespace bitpress
