#include "core/base/memory.h"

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
  void* block = nullptr;
  if (posix_memalign(&block, kCacheLineBytes, size_ + kSlackBytes) != 0) {
    fail(ErrorKind::OutOfMemory, "Out of memory: ", size_bytes, " more bytes are needed");
  }
  block_.reset(static_cast<uint8_t*>(block));
  std::memset(data() + size_, 0, kSlackBytes);
}

void Memory::Release::operator()(uint8_t* block) const { std::free(block); }

}  // namespace bitpress
