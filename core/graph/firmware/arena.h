#pragma once

#include <cstdint>

#include "core/format/model/model.h"

namespace bitpress {

/// The tensor arena that TFLite Micro's portable kernels need on a 64-bit host. A 32-bit device
/// needs a little less, since its pointers are shorter.
struct ArenaEstimate {
  uint64_t working_bytes = 0;  ///< Activations and scratch, or what set-up needs if that is more.
  uint64_t persistent_bytes = 0;  ///< Book-keeping, each op's state and the variables.
  uint64_t total_bytes() const { return working_bytes + persistent_bytes; }
};

ArenaEstimate estimate_arena(const Model& model);

}  // namespace bitpress
