#include "core/graph/firmware/ethos_size.h"

#include <algorithm>
#include <map>

#include "core/graph/firmware/op_memory.h"
#include "core/rules/target/ethos_limits.h"
#include "core/rules/target/ethos_schedule.h"
#include "core/rules/target/ethos_weights.h"

namespace bitpress {
namespace {

// These are fitted to Vela's output.
constexpr uint64_t kCompiledFileBytes = 1200;
constexpr uint64_t kCompiledOpBytes = 250;
constexpr uint64_t kCompiledSoftmaxBytes = 3500;
constexpr uint64_t kInt8TableBytes = 256;
constexpr uint64_t kInt16TableBytes = 2048;
constexpr uint64_t kLstmStepBytesOnU55 = 1900;
constexpr uint64_t kLstmStepBytesOnU85 = 3200;

/// An op's commands, and the constants that Vela makes for it.
uint64_t generated_bytes(const StoredOp& stored, NpuRole role, Runtime runtime) {
  using enum OpCode;
  if (role == NpuRole::View) return 0;
  if (role == NpuRole::Cpu || stored.input(0) == nullptr || stored.output() == nullptr)
    return kCompiledOpBytes;
  const Tensor& input = *stored.input(0);
  const Tensor& output = *stored.output();
  const bool is_u85 = runtime == Runtime::EthosU85;
  const bool is_wide = input.type == TensorType::Int16;
  switch (stored.op.code) {
    case Softmax:
      // Before the U85, it reads an int32 zero for each value.
      return kCompiledSoftmaxBytes + (is_u85 ? 0 : 4 * element_count(input.shape));
    case Pad:
      // The added values are copied from a constant.
      return kCompiledOpBytes + tensor_bytes(output) -
             std::min(tensor_bytes(input), tensor_bytes(output));
    case UnidirectionalSequenceLstm:
      // Vela unrolls it.
      return FeatureMap(input.shape).pixels() *
             (is_u85 ? kLstmStepBytesOnU85 : kLstmStepBytesOnU55);
    case Elu:
    case Exp:
    case Gelu:
    case HardSwish:
    case Log:
    case Logistic:
    case Rsqrt:
    case Tanh: return kCompiledOpBytes + (is_wide ? kInt16TableBytes : kInt8TableBytes);
    default: return kCompiledOpBytes;
  }
}

}  // namespace

uint64_t estimate_compiled_size(const Model& model, Runtime runtime) {
  uint64_t total = kCompiledFileBytes;
  std::map<BufferIndex, uint64_t> constants;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    const EthosSchedule schedule(model, subgraph, runtime);
    for (const OpIndex op : model.subgraphs[subgraph].operators.indices()) {
      const StoredOp stored(model, {subgraph, op});
      const NpuRole role = schedule.role(op);
      total += generated_bytes(stored, role, runtime);
      const uint64_t encoded = role == NpuRole::Cpu ? 0 : encoded_weight_bytes(stored, runtime);
      if (encoded > 0) {
        constants[stored.input(1)->buffer] = encoded;
        continue;
      }
      for (size_t position = 0; position < stored.op.inputs.size(); ++position) {
        if (const Tensor* input = stored.input(position))
          constants[input->buffer] = model.data_of(*input).size();
      }
    }
  }
  for (const auto& [buffer, size_bytes] : constants) total += size_bytes;
  return total;
}

}  // namespace bitpress
