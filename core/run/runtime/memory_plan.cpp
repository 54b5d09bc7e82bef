#include "core/run/runtime/memory_plan.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

/// A small tensor may live long, so it must not take a far larger slot out of use.
constexpr uint64_t kLargestWasteFactor = 16;
constexpr uint64_t kHarmlessSlotBytes = uint64_t{1} << 20;
constexpr int32_t kNeverReleased = std::numeric_limits<int32_t>::max();

uint64_t declared_bytes(const Tensor& tensor) {
  if (std::ranges::any_of(tensor.shape, [](int32_t extent) { return extent < 0; })) return 0;
  return storage_bytes(tensor.type, element_count(tensor.shape));
}

bool depends_only_on_inputs(OpCode code) {
  using enum OpCode;
  constexpr OpCode kOthers[] = {
      CallOnce,    VarHandle, ReadVariable, AssignVariable,     RandomUniform, RandomStandardNormal,
      Multinomial, If,        While,        StablehloComposite, StablehloCase};
  return std::ranges::find(kOthers, code) == std::end(kOthers);
}

bool is_fixed(TensorRole role) {
  return role == TensorRole::Constant || role == TensorRole::Folded;
}

TensorRole role_before_ops(const Model& model, const Tensor& tensor) {
  if (tensor.is_variable) return TensorRole::Variable;
  const bool has_no_elements = std::ranges::find(tensor.shape, 0) != tensor.shape.end();
  const bool is_given = model.is_constant(tensor) || tensor.external_buffer != 0 ||
                        tensor.sparsity || has_no_elements;
  return is_given ? TensorRole::Constant : TensorRole::Unwritten;
}

void assign_roles(const Model& model, SubgraphIndex index, MemoryPlan& plan) {
  const Subgraph& graph = model.subgraphs[index];
  for (const Tensor& tensor : graph.tensors) plan.roles.add(role_before_ops(model, tensor));
  IndexedVector<TensorIndex, uint8_t> is_used(graph.tensors.size(), 0);
  for (const TensorIndex input : graph.inputs) {
    plan.roles[input] = TensorRole::Input;
    is_used[input] = 1;
  }
  for (const OpIndex position : graph.operators.indices()) {
    const Operator& op = graph.operators[position];
    bool runs_once = depends_only_on_inputs(op.code);
    for (const TensorIndex input : op.inputs) {
      if (input == kNoTensor) continue;
      runs_once &= is_fixed(plan.roles[input]);
      is_used[input] = 1;
    }
    plan.runs_once.add(runs_once);
    for (const TensorIndex output : op.outputs) {
      if (output == kNoTensor) continue;
      if (is_used[output] != 0) {
        fail(ErrorKind::Malformed, describe(model, OpRef{index, position}), " writes ",
             quoted_name(graph.tensors[output].name), ", which has been read or written before");
      }
      is_used[output] = 1;
      plan.roles[output] = runs_once ? TensorRole::Folded : TensorRole::Activation;
    }
  }
}

IndexedVector<TensorIndex, int32_t> find_last_uses(const Subgraph& graph) {
  IndexedVector<TensorIndex, int32_t> last_uses(graph.tensors.size(), kNeverReleased);
  int32_t position = 0;
  for (const Operator& op : graph.operators) {
    for (const auto* operands : {&op.inputs, &op.outputs}) {
      for (const TensorIndex tensor : *operands) {
        if (tensor != kNoTensor) last_uses[tensor] = position;
      }
    }
    ++position;
  }
  for (const TensorIndex output : graph.outputs) last_uses[output] = kNeverReleased;
  return last_uses;
}

class SlotPool {
 public:
  explicit SlotPool(std::vector<uint64_t>& slot_bytes) : slot_bytes_(slot_bytes) {}

  int32_t add(uint64_t bytes) {
    slot_bytes_.push_back(bytes);
    return static_cast<int32_t>(slot_bytes_.size() - 1);
  }

  /// The smallest free slot that fits, else the largest that does not, grown.
  int32_t take(uint64_t bytes) {
    auto choice = free_.lower_bound(bytes);
    const uint64_t largest = std::max(bytes * kLargestWasteFactor, kHarmlessSlotBytes);
    if (choice == free_.end() || choice->first > largest) {
      if (choice == free_.begin()) return add(bytes);
      --choice;
    }
    const int32_t slot = choice->second;
    free_.erase(choice);
    slot_bytes_[slot] = std::max(slot_bytes_[slot], bytes);
    return slot;
  }

  /// Of equal slots the one released last is taken first, while it is still in cache.
  void release(int32_t slot) {
    free_.emplace_hint(free_.lower_bound(slot_bytes_[slot]), slot_bytes_[slot], slot);
  }

 private:
  std::vector<uint64_t>& slot_bytes_;
  std::multimap<uint64_t, int32_t> free_;
};

void share_activation_slots(const Subgraph& graph, MemoryPlan& plan) {
  SlotPool pool(plan.slot_bytes);
  auto last_uses = find_last_uses(graph);
  int32_t position = 0;
  for (const Operator& op : graph.operators) {
    for (const TensorIndex output : op.outputs) {
      if (output == kNoTensor || plan.roles[output] != TensorRole::Activation) continue;
      plan.slots[output] = pool.take(declared_bytes(graph.tensors[output]));
    }
    for (const auto* operands : {&op.outputs, &op.inputs}) {
      for (const TensorIndex tensor : *operands) {
        if (tensor == kNoTensor || last_uses[tensor] != position) continue;
        last_uses[tensor] = kNeverReleased;
        if (plan.roles[tensor] == TensorRole::Activation) pool.release(plan.slots[tensor]);
      }
    }
    ++position;
  }
}

/// The operand that the op's kernel keeps a packed copy of.
TensorIndex packed_operand(const Operator& op) {
  using enum OpCode;
  constexpr OpCode kPacking[] = {Conv2D,         DepthwiseConv2D, TransposeConv,
                                 FullyConnected, BatchMatmul,     Custom};
  return std::ranges::find(kPacking, op.code) != std::end(kPacking) ? op.input(1) : kNoTensor;
}

}  // namespace

MemoryPlan plan_memory(const Model& model, SubgraphIndex index, bool keep_all_tensors) {
  const Subgraph& graph = model.subgraphs[index];
  MemoryPlan plan;
  assign_roles(model, index, plan);
  plan.slots.assign(graph.tensors.size(), MemoryPlan::kNoSlot);
  if (!keep_all_tensors) share_activation_slots(graph, plan);
  SlotPool pool(plan.slot_bytes);
  for (const TensorIndex tensor : graph.tensors.indices()) {
    const TensorRole role = plan.roles[tensor];
    if (plan.slots[tensor] != MemoryPlan::kNoSlot || role == TensorRole::Constant) continue;
    const bool is_unwritten = role == TensorRole::Unwritten;
    plan.slots[tensor] = pool.add(is_unwritten ? 0 : declared_bytes(graph.tensors[tensor]));
  }
  return plan;
}

MemoryNeed estimate_memory(const Model& model, bool keep_all_tensors) {
  MemoryNeed need;
  const auto add_block = [&](uint64_t& total, uint64_t bytes) {
    total += bytes;
    need.largest_block_bytes = std::max(need.largest_block_bytes, bytes);
  };
  std::set<BufferIndex> loaded;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    const Subgraph& graph = model.subgraphs[index];
    MemoryPlan plan = plan_memory(model, index, keep_all_tensors);
    for (const Operator& op : graph.operators) {
      for (const TensorIndex input : op.inputs) {
        if (input == kNoTensor || plan.roles[input] != TensorRole::Constant) continue;
        const Tensor& tensor = graph.tensors[input];
        if (loaded.insert(tensor.buffer).second)
          add_block(need.constant_bytes, declared_bytes(tensor));
      }
      const TensorIndex packed = packed_operand(op);
      if (packed != kNoTensor)
        add_block(need.constant_bytes, declared_bytes(graph.tensors[packed]));
    }
    for (const TensorIndex tensor : graph.tensors.indices()) {
      if (plan.roles[tensor] != TensorRole::Folded) continue;
      add_block(need.folded_bytes, std::exchange(plan.slot_bytes[plan.slots[tensor]], 0));
    }
    for (const uint64_t bytes : plan.slot_bytes) add_block(need.activation_bytes, bytes);
  }
  need.constant_bytes += need.folded_bytes;
  return need;
}

bool is_too_large_to_hold(const Model& model) {
  constexpr uint64_t kHeldBytes = uint64_t{384} << 20;
  uint64_t bytes = 0;
  for (const Data& buffer : model.buffers) bytes += buffer.size();
  return bytes > kHeldBytes;
}

uint64_t run_bytes(const Model& model) {
  const MemoryNeed need = estimate_memory(model);
  // A layer's weights are held as stored, as decoded and as packed.
  return is_too_large_to_hold(model) ? need.activation_bytes + 3 * need.largest_block_bytes
                                     : need.total_bytes();
}

uint64_t further_run_bytes(const Model& model) {
  const MemoryNeed need = estimate_memory(model);
  return need.folded_bytes +
         (is_too_large_to_hold(model) ? run_bytes(model) : need.activation_bytes);
}

}  // namespace bitpress
