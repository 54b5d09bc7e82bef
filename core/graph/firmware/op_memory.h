#pragma once

#include <cstdint>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// What one op takes from TFLite Micro's arena besides its operands.
struct OpMemory {
  uint64_t persistent_bytes = 0;
  std::vector<uint64_t> scratch_bytes;  ///< One entry a buffer that lives while the op runs.
};

OpMemory micro_op_memory(const Subgraph& subgraph, const Operator& op);

uint64_t tensor_bytes(const Tensor& tensor);

/// The arena's allocations start on 16-byte boundaries.
inline uint64_t arena_aligned(uint64_t size_bytes) { return (size_bytes + 15) / 16 * 16; }

}  // namespace bitpress
