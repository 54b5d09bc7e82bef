#include "core/run/language/decoder_stages.h"

#include <algorithm>
#include <set>

#include "core/format/model/graph.h"
#include "core/run/language/flatten.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

/// The ops that give `outputs` from `inputs`. Those that read only constants come along, so that
/// dequantized weights are constants of each stage that needs them.
Subgraph part_between(const Subgraph& whole, std::vector<TensorIndex> inputs,
                      std::vector<TensorIndex> outputs) {
  Subgraph part{
      .tensors = whole.tensors, .inputs = std::move(inputs), .outputs = std::move(outputs)};
  std::set<TensorIndex> needed(part.outputs.begin(), part.outputs.end());
  const auto is_needed = [&](TensorIndex tensor) {
    return tensor != kNoTensor && needed.contains(tensor) && !is_input(part, tensor);
  };
  for (auto op = whole.operators.rbegin(); op != whole.operators.rend(); ++op) {
    if (std::ranges::none_of(op->outputs, is_needed)) continue;
    needed.insert(op->inputs.begin(), op->inputs.end());
    part.operators.push_back(*op);
  }
  std::ranges::reverse(part.operators);
  return part;
}

/// Gives each such operand an input of its own, which is filled for the length at hand.
void add_short_inputs(Subgraph& whole, std::span<const ShortOperand> operands,
                      DecoderStages& stages) {
  for (const auto& [index, position, axes, is_shape] : operands) {
    Operator& op = whole.operators[index];
    const TensorIndex source = is_shape ? op.outputs[0] : op.inputs[position];
    const Tensor& from = whole.tensors[source];
    Tensor tensor{.name = from.name, .type = TensorType::Int32};
    if (is_shape) {
      tensor.shape = {static_cast<int32_t>(from.shape.size())};
    } else {
      tensor = from;
      tensor.buffer = kEmptyBuffer;
    }
    op.inputs.resize(std::max(op.inputs.size(), position + 1), kNoTensor);
    op.inputs[position] = whole.tensors.add(std::move(tensor));
    stages.inputs.push_back({op.inputs[position], source, axes, is_shape});
  }
}

/// Adds the tensors that the body reads whole from the prelude.
void add_whole_inputs(const Subgraph& whole, DecoderStages& stages) {
  const auto is_fed = reached_from(whole, whole.inputs);
  const auto varies = reached_from(whole, {&stages.tokens, 1});
  std::set<TensorIndex> found;
  for (const Operator& op : whole.operators) {
    const auto is_varying = [&](TensorIndex one) { return one != kNoTensor && varies[one]; };
    if (std::ranges::none_of(op.inputs, is_varying)) continue;
    for (const TensorIndex input : op.inputs) {
      if (input != kNoTensor && is_fed[input] && !varies[input] && found.insert(input).second)
        stages.inputs.push_back({input, input});
    }
  }
}

/// The input of the FULLY_CONNECTED op that gives the logits from one row for each token.
std::optional<TensorIndex> head_input(const Subgraph& whole, const EncoderDecoder& ports) {
  const OpIndex last = Connections(whole).producer[ports.logits];
  if (last == kNoOp || whole.operators[last].code != OpCode::FullyConnected) return std::nullopt;
  const std::vector<TensorIndex>& operands = whole.operators[last].inputs;
  const auto is_fed = reached_from(whole, whole.inputs);
  const auto fed = [&](TensorIndex one) { return one != kNoTensor && is_fed[one]; };
  if (std::ranges::count_if(operands, fed) != 1 || !fed(operands[0])) return std::nullopt;
  const Shape& shape = whole.tensors[operands[0]].shape;
  const bool has_rows =
      !shape.empty() && element_count(shape) == static_cast<int64_t>(ports.length) * shape.back();
  return has_rows ? std::optional(operands[0]) : std::nullopt;
}

}  // namespace

DecoderStages split_decoder(const Model& model, const EncoderDecoder& ports) {
  DecoderStages stages{.model = flatten(model, ports.decoder).model};
  plan_memory(stages.model, kMainSubgraph, false);  // Refuses ops that are out of order.
  Subgraph whole = stages.model.subgraphs[kMainSubgraph];
  stages.tokens = whole.inputs[ports.position_of(DecoderFeed::Tokens)];
  const std::optional<TensorIndex> before_head = head_input(whole, ports);
  stages.has_head = before_head.has_value();
  stages.rows = before_head.value_or(ports.logits);
  if (const auto operands = follow_token_axis(stages.model, stages.tokens)) {
    stages.takes_short_rows = true;
    add_short_inputs(whole, *operands, stages);
  }
  add_whole_inputs(whole, stages);

  std::vector<TensorIndex> of_body{stages.tokens};
  std::vector<TensorIndex> of_prelude;
  for (const DecoderStages::Input& input : stages.inputs) {
    of_body.push_back(input.tensor);
    if (!input.is_shape && !std::ranges::contains(of_prelude, input.source))
      of_prelude.push_back(input.source);
  }
  stages.model.subgraphs = {part_between(whole, whole.inputs, of_prelude),
                            part_between(whole, of_body, {stages.rows}),
                            part_between(whole, {stages.rows}, {ports.logits})};
  return stages;
}

}  // namespace bitpress
