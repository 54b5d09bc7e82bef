#include "core/graph/firmware/op_memory.h"

#include <algorithm>

#include "core/format/lut/stored.h"
#include "core/rules/target/micro_ops.h"

namespace bitpress {
namespace {

constexpr uint64_t kInt32Bytes = 4;
constexpr uint64_t kInt16SoftmaxTableBytes = 1040;
constexpr uint64_t kDecodeStateBytes = 96;
constexpr uint64_t kTransposedCopyOverheadBytes = 80;
constexpr uint64_t kFftPlanBytes = 512;
constexpr std::string_view kBufferingOps[] = {"SignalDelay", "SignalFramer", "SignalOverlapAdd",
                                              "SignalStacker"};
constexpr int kLstmScratchBuffers = 4;
constexpr int kLstmCellStateInput = 19;

class Counter {
 public:
  Counter(const Subgraph& subgraph, const Operator& op) : subgraph_(subgraph), op_(op) {}

  OpMemory count() {
    const MicroOp* row = micro_op(op_.code, op_.custom_code);
    memory_.persistent_bytes = row != nullptr ? row->state_bytes : 0;
    switch (op_.code) {
      case OpCode::Conv2D: count_weighted(extent(input(1), 0)); break;
      case OpCode::DepthwiseConv2D: count_weighted(extent(input(1), 3)); break;
      case OpCode::FullyConnected: count_fully_connected(); break;
      case OpCode::TransposeConv: count_transpose_conv(); break;
      case OpCode::BatchMatmul: count_batch_matmul(); break;
      case OpCode::Mean:
      case OpCode::Sum:
      case OpCode::ReduceMax:
      case OpCode::ReduceMin:
      case OpCode::ReduceAll: count_reduction(); break;
      case OpCode::MirrorPad:
        memory_.scratch_bytes.assign(2, input(0).shape.size() * kInt32Bytes);
        break;
      case OpCode::AddN: memory_.scratch_bytes = {op_.inputs.size() * sizeof(uint64_t)}; break;
      case OpCode::Softmax:
        if (input(0).type == TensorType::Int16)
          memory_.persistent_bytes += 2 * kInt16SoftmaxTableBytes;
        break;
      case OpCode::Svdf:
        memory_.scratch_bytes = {extent(input(0), 0) * extent(input(1), 0) * kInt32Bytes,
                                 elements(output()) * kInt32Bytes};
        break;
      case OpCode::UnidirectionalSequenceLstm:
        memory_.scratch_bytes.assign(kLstmScratchBuffers, tensor_bytes(input(kLstmCellStateInput)));
        break;
      case OpCode::Custom: count_custom(); break;
      default: break;
    }
    return memory_;
  }

 private:
  const Tensor& tensor(TensorIndex index) const {
    return index == kNoTensor ? absent_ : subgraph_.tensors[index];
  }
  const Tensor& input(size_t position) const { return tensor(op_.input(position)); }
  const Tensor& output() const { return tensor(op_.outputs.empty() ? kNoTensor : op_.outputs[0]); }
  static uint64_t elements(const Tensor& tensor) { return element_count(tensor.shape); }
  static uint64_t extent(const Tensor& tensor, size_t axis) {
    return axis < tensor.shape.size() ? tensor.shape[axis] : 1;
  }

  /// A multiplier and a shift for each channel, even in float, and room to unpack int4 weights.
  void count_weighted(uint64_t channels) {
    memory_.persistent_bytes += 2 * arena_aligned(channels * kInt32Bytes);
    if (input(1).type == TensorType::Int4) memory_.scratch_bytes.push_back(elements(input(1)));
  }

  void count_fully_connected() {
    const size_t scales = input(1).quantization.scales.size();
    count_weighted(scales > 1 ? scales : 0);
  }

  void count_transpose_conv() {
    count_weighted(extent(input(1), 0));
    const TensorType type = input(2).type;
    if (type == TensorType::Float32) return;
    memory_.scratch_bytes.push_back(elements(output()) * (type == TensorType::Int16 ? 8 : 4));
    if (input(3).type == TensorType::Int16) memory_.scratch_bytes.push_back(elements(input(3)) * 8);
  }

  /// The kernel keeps transposed copies of its operands for good.
  void count_batch_matmul() {
    const auto keep = [&](const Tensor& operand) {
      memory_.persistent_bytes +=
          arena_aligned(tensor_bytes(operand)) + kTransposedCopyOverheadBytes;
    };
    if (op_.options.flag("adj_x")) keep(input(0));
    if (!op_.options.flag("adj_y")) keep(input(1));
  }

  void count_reduction() {
    memory_.scratch_bytes = {input(0).shape.size() * kInt32Bytes, elements(input(1)) * kInt32Bytes};
    const bool sums = op_.code == OpCode::Mean || op_.code == OpCode::Sum;
    if (sums && input(0).type != TensorType::Float32)
      memory_.scratch_bytes.push_back(elements(output()) * kInt32Bytes);
  }

  void count_custom() {
    if (is_decode_op(op_)) {
      memory_.persistent_bytes += op_.outputs.size() * kDecodeStateBytes;
    } else if (op_.custom_code == "TFLite_Detection_PostProcess") {
      // Decoded boxes, class scores, and per-box lists for sorting and suppression.
      const uint64_t boxes = extent(input(0), 1);
      const uint64_t classes = extent(input(1), 2);
      memory_.scratch_bytes = {boxes * 16, boxes * classes * 4, boxes * classes * 4};
      memory_.scratch_bytes.resize(11, boxes * 4);
    } else if (op_.custom_code == "SignalRfft" || op_.custom_code == "SignalIrfft") {
      // The plan holds twiddle factors and a work area, two and a half frames in all.
      memory_.persistent_bytes +=
          kFftPlanBytes + std::max(tensor_bytes(input(0)), tensor_bytes(output())) * 5 / 2;
    } else if (std::ranges::contains(kBufferingOps, op_.custom_code)) {
      memory_.persistent_bytes += 2 * (tensor_bytes(input(0)) + tensor_bytes(output()));
    }
  }

  const Subgraph& subgraph_;
  const Operator& op_;
  const Tensor absent_;
  OpMemory memory_;
};

}  // namespace

uint64_t tensor_bytes(const Tensor& tensor) {
  const int64_t elements = element_count(tensor.shape);
  // A resource is a 32-bit id, and the runtime reserves a whole byte for a sub-byte element.
  if (tensor.type == TensorType::Resource) return elements * kInt32Bytes;
  return std::max<uint64_t>(storage_bytes(tensor.type, elements), elements);
}

OpMemory micro_op_memory(const Subgraph& subgraph, const Operator& op) {
  return Counter(subgraph, op).count();
}

}  // namespace bitpress
