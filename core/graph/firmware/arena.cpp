// Follows how TFLite Micro lays out its arena: buffers planned by lifetime at one end, and
// everything that lasts at the other.

#include "core/graph/firmware/arena.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/format/lut/stored.h"
#include "core/format/model/graph.h"
#include "core/graph/firmware/op_memory.h"

namespace bitpress {
namespace {

// Sizes of the runtime's records on a 64-bit host, measured with its recording allocator.
constexpr uint64_t kAllocatorBytes = 496;
constexpr uint64_t kSubgraphBytes = 32;
constexpr uint64_t kTensorBytes = 24;
constexpr uint64_t kNodeBytes = 64;
constexpr uint64_t kFullTensorBytes = 64;
constexpr uint64_t kQuantizationBytes = 36;
constexpr uint64_t kScratchHandleBytes = 8;
constexpr uint64_t kScratchRequestBytes = 16;
constexpr uint64_t kScratchRequestsPerOp = 12;
constexpr uint64_t kLifetimeRecordBytes = 32;
constexpr uint64_t kPlannerRecordBytes = 40;
constexpr uint64_t kResourceVariableBytes = 48;
constexpr uint64_t kLutRecordBytes = 48;
constexpr uint64_t kPointerBytes = 8;
constexpr uint64_t kAlignmentLossBytes = 64;

constexpr int kBeforeFirstStep = -1;

struct Block {
  uint64_t size_bytes = 0;
  int first_step = kBeforeFirstStep;
  int last_step = kBeforeFirstStep;
  uint64_t offset = 0;
  bool is_placed = false;  ///< The file gives its offset.

  void use_at(int step) {
    if (first_step < 0) first_step = step;
    last_step = std::max(last_step, step);
  }
};

/// Largest first, each at the lowest offset that is free for its whole life. Among equal sizes the
/// runtime takes later blocks first.
uint64_t pack(std::vector<Block> blocks) {
  std::ranges::reverse(blocks);
  std::ranges::stable_sort(blocks, std::greater{}, &Block::size_bytes);
  std::ranges::stable_partition(blocks, &Block::is_placed);
  std::vector<Block> placed;
  uint64_t end = 0;
  for (Block& block : blocks) {
    for (const Block& other : placed) {
      if (block.is_placed) break;
      if (other.first_step > block.last_step || other.last_step < block.first_step) continue;
      if (other.offset >= block.offset + block.size_bytes) break;
      block.offset = std::max(block.offset, other.offset + other.size_bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, block.offset, {}, &Block::offset), block);
    end = std::max(end, block.offset + block.size_bytes);
  }
  return end;
}

/// A tensor as kernels see it while they prepare, and as the application sees inputs and outputs.
uint64_t full_tensor_bytes(const Tensor& tensor) {
  const size_t scales = tensor.quantization.scales.size();
  return kFullTensorBytes + (scales == 0 ? 0 : kQuantizationBytes + scales * 4);
}

class Estimator {
 public:
  explicit Estimator(const Model& model) : model_(model), blocks_(model.subgraphs.size()) {
    for (const CompressedTensor& entry : read_metadata_form()) decoded_on_use_.insert(entry.tensor);
  }

  ArenaEstimate run() {
    uint64_t tensors = 0;
    for (const SubgraphIndex index : model_.subgraphs.indices()) {
      count_tensors(index);
      tensors += model_.subgraphs[index].tensors.size();
    }
    read_offline_plan();
    walk(kMainSubgraph);
    // The runtime prepares the other signatures' subgraphs too, and plans all their tensors as
    // alive at once, before the first step.
    step_ = kBeforeFirstStep;
    for (const SubgraphIndex index : model_.subgraphs.indices()) {
      if (walked_.contains(index)) continue;
      for (const Operator& op : model_.subgraphs[index].operators) count_op(index, op, step_);
    }

    std::vector<Block> planned;
    for (const auto& blocks : blocks_) {
      std::ranges::copy_if(blocks, std::back_inserter(planned),
                           [](const Block& block) { return block.size_bytes > 0; });
    }
    planned.insert(planned.end(), scratch_.begin(), scratch_.end());
    const uint64_t requests = (scratch_.size() + kScratchRequestsPerOp) * kScratchRequestBytes;
    const uint64_t planning =
        (tensors + scratch_.size()) * kLifetimeRecordBytes + planned.size() * kPlannerRecordBytes;
    const uint64_t set_up =
        requests + std::max(planning, largest_preparation_) + kAlignmentLossBytes;
    // Set-up is over by the time the inputs and outputs get their records.
    const uint64_t interface = interface_bytes();
    const uint64_t records =
        scratch_.size() * kScratchHandleBytes + decoded_on_use_.size() * kLutRecordBytes;
    return {arena_aligned(std::max(pack(std::move(planned)), set_up - std::min(set_up, interface))),
            arena_aligned(persistent_ + interface + records)};
  }

 private:
  std::vector<CompressedTensor> read_metadata_form() const {
    if (find_metadata(model_, kCompressionMetadataName) == nullptr) return {};
    std::vector<CompressedTensor> found = find_compressed(model_);
    std::erase_if(found,
                  [](const CompressedTensor& entry) { return entry.form != LutForm::Metadata; });
    return found;
  }

  /// Vela writes such a plan. It is a list of int32: a version, the number of subgraphs, the number
  /// of offsets, and then each tensor's offset, or -1 to leave that to the runtime.
  void read_offline_plan() {
    constexpr size_t kHeaderWords = 3;
    const Data* plan = find_metadata(model_, "OfflineMemoryAllocation");
    if (plan == nullptr) return;
    const std::vector<int32_t> words = plan->to_vector<int32_t>();
    size_t next = kHeaderWords;
    for (auto& blocks : blocks_) {
      for (Block& block : blocks) {
        if (next >= words.size()) return;
        const int32_t offset = words[next++];
        block.is_placed = offset >= 0;
        block.offset = std::max(offset, 0);
      }
    }
  }

  void count_tensors(SubgraphIndex index) {
    const Subgraph& subgraph = model_.subgraphs[index];
    persistent_ += kSubgraphBytes + subgraph.tensors.size() * kTensorBytes +
                   subgraph.operators.size() * kNodeBytes;
    if (!decoded_on_use_.empty()) persistent_ += subgraph.tensors.size() * kPointerBytes;
    for (const Tensor& tensor : subgraph.tensors) {
      const bool needs_room = !model_.is_constant(tensor);
      if (tensor.is_variable) persistent_ += arena_aligned(tensor_bytes(tensor));
      blocks_[index].push_back(
          {needs_room && !tensor.is_variable ? arena_aligned(tensor_bytes(tensor)) : 0});
    }
  }

  uint64_t interface_bytes() const {
    const Subgraph& main = model_.subgraphs[kMainSubgraph];
    uint64_t total = 0;
    for (const auto* ports : {&main.inputs, &main.outputs}) {
      total += arena_aligned(ports->size() * kPointerBytes);
      for (const TensorIndex port : *ports) total += full_tensor_bytes(main.tensors[port]);
    }
    return total;
  }

  void use(SubgraphIndex subgraph, const std::vector<TensorIndex>& tensors) {
    for (const TensorIndex tensor : tensors) {
      if (tensor != kNoTensor) blocks_[subgraph][tensor].use_at(step_);
    }
  }

  /// A subgraph that is called again is taken to live on until then, which saves walking it twice.
  void walk(SubgraphIndex index) {
    if (!walked_.insert(index).second) {
      for (Block& block : blocks_[index]) block.use_at(step_);
      return;
    }
    const Subgraph& subgraph = model_.subgraphs[index];
    use(index, subgraph.inputs);
    for (const Operator& op : subgraph.operators) {
      const int first_step = ++step_;
      use(index, op.outputs);
      for (const SubgraphIndex called : called_subgraphs(op)) {
        ++step_;
        walk(called);
      }
      use(index, op.inputs);
      use(index, op.outputs);
      count_op(index, op, first_step);
    }
    use(index, subgraph.outputs);
  }

  void count_op(SubgraphIndex index, const Operator& op, int first_step) {
    const Subgraph& subgraph = model_.subgraphs[index];
    OpMemory memory = micro_op_memory(subgraph, op);
    persistent_ += memory.persistent_bytes;
    uint64_t preparation = 0;
    for (const auto* operands : {&op.inputs, &op.outputs}) {
      for (const TensorIndex operand : *operands) {
        if (operand == kNoTensor) continue;
        preparation += full_tensor_bytes(subgraph.tensors[operand]);
        if (decoded_on_use_.contains({index, operand}))
          memory.scratch_bytes.push_back(tensor_bytes(subgraph.tensors[operand]));
      }
    }
    // Convolutions fetch their operands once to check them and again to work out multipliers.
    const bool fetches_twice = op.code == OpCode::Conv2D || op.code == OpCode::DepthwiseConv2D ||
                               op.code == OpCode::TransposeConv;
    largest_preparation_ = std::max(largest_preparation_, preparation * (fetches_twice ? 2 : 1));
    for (const uint64_t size : memory.scratch_bytes)
      scratch_.push_back({arena_aligned(size), first_step, step_});
    if (op.code == OpCode::VarHandle) persistent_ += kResourceVariableBytes;
    if (op.code == OpCode::AssignVariable && op.input(1) != kNoTensor &&
        assigned_.insert(variable_name(subgraph, op)).second) {
      persistent_ += arena_aligned(tensor_bytes(subgraph.tensors[op.input(1)]));
    }
  }

  static std::string variable_name(const Subgraph& subgraph, const Operator& assignment) {
    for (const Operator& op : subgraph.operators) {
      if (op.code == OpCode::VarHandle && std::ranges::contains(op.outputs, assignment.input(0))) {
        return op.options.text("container") + '/' + op.options.text("shared_name");
      }
    }
    return concat(subgraph.name, ' ', assignment.input(0));
  }

  const Model& model_;
  IndexedVector<SubgraphIndex, IndexedVector<TensorIndex, Block>> blocks_;
  std::vector<Block> scratch_;
  std::set<SubgraphIndex> walked_;
  std::set<TensorRef> decoded_on_use_;
  std::set<std::string> assigned_;
  int step_ = 0;
  uint64_t persistent_ = kAllocatorBytes;
  uint64_t largest_preparation_ = 0;
};

}  // namespace

ArenaEstimate estimate_arena(const Model& model) { return Estimator(model).run(); }

}  // namespace bitpress
