#pragma once

#include <cstdint>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

enum class TensorRole : uint8_t {
  Unwritten,  ///< Nothing gives it contents.
  Constant,
  Folded,  ///< Computed from constants alone, once.
  Variable,
  Input,
  Activation,
};

/// Where a subgraph's tensors live. Tensors that are never needed at the same time share a slot.
/// Slots are separate blocks rather than offsets in one, so that each can grow when shapes change.
struct MemoryPlan {
  static constexpr int32_t kNoSlot = -1;

  IndexedVector<TensorIndex, TensorRole> roles;
  IndexedVector<TensorIndex, int32_t> slots;
  IndexedVector<OpIndex, uint8_t> runs_once;

  /// By the shapes that the file declares.
  std::vector<uint64_t> slot_bytes;
};

/// Refuses a graph that writes a tensor twice, or reads one before the op that writes it.
MemoryPlan plan_memory(const Model& model, SubgraphIndex index, bool keep_all_tensors);

/// The bytes that an Interpreter holds once every subgraph has run on inputs of the declared
/// shapes, estimated without loading anything.
struct MemoryNeed {
  uint64_t constant_bytes = 0;  ///< As stored, as folded, and as packed for the kernels.
  uint64_t folded_bytes = 0;    ///< The part of those that each interpreter computes for itself.
  uint64_t activation_bytes = 0;
  uint64_t largest_block_bytes = 0;  ///< To compare with limits::kAllocationBytes.

  uint64_t total_bytes() const { return constant_bytes + activation_bytes; }
};

MemoryNeed estimate_memory(const Model& model, bool keep_all_tensors = false);

/// Whether a job does better to run the model with InterpreterOptions::drops_weights.
bool is_too_large_to_hold(const Model& model);

/// What a job holds to run the model once, with its weights dropped if it is too large to hold.
uint64_t run_bytes(const Model& model);

/// What each further interpreter holds, when it has the first one's SharedConstants.
uint64_t further_run_bytes(const Model& model);

}  // namespace bitpress
