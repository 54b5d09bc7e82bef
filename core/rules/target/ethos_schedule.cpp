#include "core/rules/target/ethos_schedule.h"

#include <algorithm>

#include "core/rules/ops/encoding.h"
#include "core/rules/target/ethos_limits.h"
#include "core/rules/target/ethos_ops.h"

namespace bitpress {

EthosSchedule::EthosSchedule(const Model& model, SubgraphIndex subgraph, Runtime runtime)
    : subgraph_(model.subgraphs[subgraph]),
      connections_(subgraph_),
      roles_(subgraph_.operators.size(), NpuRole::Pass) {
  for (const SlowOp& slow : ops_off_npu(model, subgraph, runtime))
    roles_[slow.op.op] = NpuRole::Cpu;
  for (const OpIndex index : roles_.indices()) {
    const Operator& op = subgraph_.operators[index];
    if (roles_[index] != NpuRole::Cpu && !op.outputs.empty() && op.input(0) != kNoTensor)
      roles_[index] = role_on_npu(op);
  }
}

bool EthosSchedule::is_handed_over(TensorIndex tensor) const {
  const OpIndex writer = connections_.producer[tensor];
  return writer != kNoOp && (roles_[writer] == NpuRole::Pass || roles_[writer] == NpuRole::Fused) &&
         connections_.consumers[tensor].size() == 1 && !is_output(subgraph_, tensor);
}

bool EthosSchedule::is_window_padding(const Operator& pad) const {
  const FeatureMap from(subgraph_.tensors[pad.inputs[0]].shape);
  const FeatureMap to(subgraph_.tensors[pad.outputs[0]].shape);
  const auto pads_itself = [&](const Use& use) {
    const Operator& reader = subgraph_.operators[use.op];
    return roles_[use.op] != NpuRole::Cpu && reader.options.padding() == Padding::Valid &&
           (reader.code == OpCode::Conv2D || reader.code == OpCode::DepthwiseConv2D ||
            reader.code == OpCode::AveragePool2D);
  };
  return from.batch == to.batch && from.depth == to.depth &&
         !is_output(subgraph_, pad.outputs[0]) &&
         std::ranges::all_of(connections_.consumers[pad.outputs[0]], pads_itself);
}

NpuRole EthosSchedule::role_on_npu(const Operator& op) const {
  using enum OpCode;
  const TensorIndex input = op.inputs[0];
  const Encoding from = encoding_of(subgraph_.tensors[input]);
  const Encoding to = encoding_of(subgraph_.tensors[op.outputs[0]]);
  const Operator* writer =
      is_handed_over(input) ? &subgraph_.operators[connections_.producer[input]] : nullptr;
  // A pass has one activation, which is a clamp or a look-up table.
  const bool takes_activation = writer != nullptr &&
                                roles_[connections_.producer[input]] == NpuRole::Pass &&
                                writer->options.activation() == Activation::None &&
                                writer->code != Softmax && writer->code != Transpose;
  switch (op.code) {
    case Reshape:
    case OpCode::Shape:
    case Squeeze:
    case ExpandDims:
    case Slice:
    case StridedSlice:
    case Split:
    case SplitV:
    case Unpack:
    case SpaceToBatchNd:
    case BatchToSpaceNd: return NpuRole::View;
    case Pad: return is_window_padding(op) ? NpuRole::View : NpuRole::Pass;
    case Concatenation:
    case Pack: return NpuRole::Join;
    case Relu:
    case Relu6:
    case ReluN1To1:
    case Relu0To1: return takes_activation && from == to ? NpuRole::Fused : NpuRole::Pass;
    case Elu:
    case Gelu:
    case HardSwish:
    case LeakyRelu:
    case Logistic:
    case Tanh:
      return takes_activation && from.type != TensorType::Int16 ? NpuRole::Fused : NpuRole::Pass;
    default: return NpuRole::Pass;
  }
}

}  // namespace bitpress
