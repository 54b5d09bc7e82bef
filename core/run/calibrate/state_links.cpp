#include "core/run/calibrate/state_links.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/runtime/interpreter.h"

namespace bitpress {
namespace {

enum class Side : uint8_t { Input, Output };

/// Several signatures may use one alias.
std::vector<TensorRef> ports_named(const Model& model, const std::string& name, Side side) {
  std::vector<TensorRef> found;
  for (const Signature& signature : model.signatures) {
    for (const auto& port : side == Side::Input ? signature.inputs : signature.outputs) {
      if (port.alias != name) continue;
      const Subgraph& subgraph = model.subgraphs[signature.subgraph];
      if (!(side == Side::Input ? is_input : is_output)(subgraph, port.tensor)) {
        fail(ErrorKind::Malformed, "Signature ", in_quotes(signature.key), " gives the name ",
             in_quotes(name), " to a tensor that is no ", side == Side::Input ? "input" : "output",
             " of its subgraph.");
      }
      found.push_back({signature.subgraph, port.tensor});
    }
  }
  if (!found.empty()) return found;
  for (const SubgraphIndex index : entry_subgraphs(model)) {
    const Subgraph& subgraph = model.subgraphs[index];
    for (const TensorIndex tensor : side == Side::Input ? subgraph.inputs : subgraph.outputs) {
      if (subgraph.tensors[tensor].name == name) found.push_back({index, tensor});
    }
  }
  if (found.empty()) {
    fail(ErrorKind::BadArgument, "A state link names ", in_quotes(name), ", but the model has no ",
         side == Side::Input ? "input" : "output", " of that name.");
  }
  return found;
}

void check_alike(const Tensor& output, const Tensor& input) {
  const bool is_dynamic =
      std::ranges::find(input.shape_signature, -1) != input.shape_signature.end();
  if (output.type == input.type && (is_dynamic || output.shape == input.shape)) return;
  fail(ErrorKind::BadArgument, "Output ", quoted_name(output.name), " (", name_of(output.type), " ",
       shape_text(output.shape), ") cannot feed input ", quoted_name(input.name), " (",
       name_of(input.type), " ", shape_text(input.shape), ").");
}

Array zeros_like(const Tensor& tensor) {
  Memory memory(storage_bytes(tensor.type, element_count(tensor.shape)));
  std::ranges::fill(memory.as<uint8_t>(), 0);
  return {tensor.type, tensor.shape, Data(std::move(memory))};
}

}  // namespace

bool has_variables(const Model& model) {
  const auto is_assigned_in = [](const Subgraph& subgraph) {
    return std::ranges::contains(subgraph.operators, OpCode::AssignVariable, &Operator::code);
  };
  std::vector<SubgraphIndex> initializers;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      if (op.code == OpCode::CallOnce) initializers.append_range(called_subgraphs(op));
    }
  }
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& subgraph = model.subgraphs[index];
    if (std::ranges::any_of(subgraph.tensors, &Tensor::is_variable)) return true;
    if (is_assigned_in(subgraph) && !std::ranges::contains(initializers, index)) return true;
  }
  return false;
}

std::vector<bool> variable_passes(const Model& model, std::optional<bool> keep_state) {
  if (!has_variables(model)) return {false};
  return keep_state ? std::vector{*keep_state} : std::vector{false, true};
}

bool is_stream(const Model& model, const StateOptions& options) {
  return !options.links.empty() || variable_passes(model, options.keep_state).back();
}

StateFeedback::StateFeedback(const Model& model, std::span<const StateLink> links) : model_(model) {
  for (const StateLink& link : links) {
    for (const TensorRef output : ports_named(model, link.output, Side::Output)) {
      for (const TensorRef input : ports_named(model, link.input, Side::Input)) {
        check_alike(model[output], model[input]);
        pairs_.push_back({output, input});
      }
    }
  }
}

Sample StateFeedback::complete(Sample sample) const {
  for (const Pair& pair : pairs_) {
    if (pair.input.subgraph != sample.subgraph) continue;
    const auto& inputs = model_.subgraphs[sample.subgraph].inputs;
    const size_t position = std::ranges::find(inputs, pair.input.tensor) - inputs.begin();
    if (position >= sample.inputs.size()) sample.inputs.resize(inputs.size());
    Array& array = sample.inputs.at(position);
    if (const auto state = states_.find(pair.input); state != states_.end()) {
      array = state->second;
    } else if (array.data.empty()) {
      array = zeros_like(model_[pair.input]);
    }
  }
  return sample;
}

void StateFeedback::remember(Interpreter& interpreter, SubgraphIndex subgraph) {
  for (const Pair& pair : pairs_) {
    if (pair.output.subgraph != subgraph) continue;
    const Value& value = interpreter.value(pair.output);
    if (!value.is_available) continue;
    states_[pair.input] = {value.type, value.shape, Data::copy_of(value.view())};
  }
}

std::vector<Sample> with_linked_state(const Model& model, std::span<const StateLink> links,
                                      std::span<const Sample> samples) {
  if (links.empty()) return {samples.begin(), samples.end()};
  StateFeedback feedback(model, links);
  Interpreter interpreter(model, {.skip_unsupported = true});
  std::vector<Sample> completed;
  for (const Sample& sample : samples) {
    completed.push_back(feedback.complete(sample));
    interpreter.reset_state();
    feed(interpreter, completed.back());
    interpreter.invoke(sample.subgraph);
    feedback.remember(interpreter, sample.subgraph);
  }
  return completed;
}

}  // namespace bitpress
