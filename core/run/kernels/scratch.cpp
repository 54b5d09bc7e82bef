#include "core/run/kernels/scratch.h"

#include <utility>

namespace bitpress::kernels {
namespace {

thread_local Scratch::Blocks* scoped_blocks = nullptr;

Scratch::Blocks& current_blocks() {
  if (scoped_blocks != nullptr) return *scoped_blocks;
  thread_local Scratch::Blocks unscoped;
  return unscoped;
}

}  // namespace

Scratch::Scope::Scope(Blocks& blocks) : outer_(std::exchange(scoped_blocks, &blocks)) {}

Scratch::Scope::~Scope() { scoped_blocks = outer_; }

Scratch::Scratch(Use use, uint64_t size_bytes) : use_(use), size_bytes_(size_bytes) { reserve(); }

uint8_t* Scratch::reserve() const {
  Memory& block = current_blocks()[static_cast<size_t>(use_)];
  if (block.data() == nullptr || block.size() < size_bytes_) block = Memory(size_bytes_);
  return block.data();
}

}  // namespace bitpress::kernels
