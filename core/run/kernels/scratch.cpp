#include "core/run/kernels/scratch.h"

#include <array>

namespace bitpress::kernels {

Scratch::Scratch(Use use, uint64_t size_bytes) {
  thread_local std::array<std::weak_ptr<Memory>, static_cast<size_t>(Use::Transposed) + 1> blocks;
  auto& shared = blocks[static_cast<size_t>(use)];
  block_ = shared.lock();
  if (!block_) {
    shared = block_ = std::make_shared<Memory>(size_bytes);
  } else if (block_->size() < size_bytes) {
    *block_ = Memory(size_bytes);
  }
}

}  // namespace bitpress::kernels
