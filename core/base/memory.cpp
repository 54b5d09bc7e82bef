#include "core/base/memory.h"

#include <sanitizer/asan_interface.h>

#include <cstdlib>
#include <cstring>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace bitpress {
namespace {

constexpr size_t kCacheLineBytes = 64;

}  // namespace

Memory::Memory(uint64_t size_bytes) : size_(static_cast<size_t>(size_bytes)) {
  if (size_bytes > uint64_t{limits::kAllocationBytes}) {
    fail(ErrorKind::Limit, "One block of ", size_bytes, " bytes is needed; the limit is ",
         limits::kAllocationBytes);
  }
  // An aligned allocation asks for more than it later frees. So it cannot reuse the room of an
  // equal one, and the heap would grow by a whole block for each layer of a model.
  auto* room = static_cast<uint8_t*>(std::malloc(size_ + kSlackBytes + kCacheLineBytes));
  if (room == nullptr)
    fail(ErrorKind::OutOfMemory, "Out of memory: ", size_bytes, " more bytes are needed");
  const size_t margin = -reinterpret_cast<uintptr_t>(room) % kCacheLineBytes;
  block_ = {room + margin, Release{margin}};
  std::memset(data() + size_, 0, kSlackBytes);
  ASAN_POISON_MEMORY_REGION(room, margin);
  ASAN_POISON_MEMORY_REGION(data() + size_ + kSlackBytes, kCacheLineBytes - margin);
}

void Memory::Release::operator()(uint8_t* block) const { std::free(block - margin); }

}  // namespace bitpress
