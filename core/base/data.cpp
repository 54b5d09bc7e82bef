#include "core/base/data.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace bitpress {
namespace {

constexpr uint64_t kPieceBytes = uint64_t{1} << 19;

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::shared_ptr<const Memory> memory) : memory_(std::move(memory)) {}
  uint64_t size() const override { return memory_->size(); }
  void read(uint64_t offset, MutableByteView into) const override {
    std::copy_n(memory_->data() + offset, into.size(), into.data());
  }

 private:
  std::shared_ptr<const Memory> memory_;
};

}  // namespace

Data::Data(std::shared_ptr<const ByteSource> source)
    : source_(std::move(source)), size_(source_->size()) {}

Data::Data(Memory memory)
    : whole_block_(std::make_shared<const Memory>(std::move(memory))), size_(whole_block_->size()) {
  source_ = std::make_shared<MemorySource>(whole_block_);
}

Data Data::copy_of(ByteView bytes) {
  Memory memory(bytes.size());
  std::ranges::copy(bytes, memory.data());
  return Data(std::move(memory));
}

void Data::check_range(uint64_t offset, uint64_t size_bytes) const {
  if (offset > size_ || size_bytes > size_ - offset) {
    fail(ErrorKind::Malformed, size_bytes, " bytes are needed at offset ", offset,
         ", but the data ends at ", size_);
  }
}

Data Data::slice(uint64_t offset, uint64_t size_bytes) const {
  check_range(offset, size_bytes);
  Data part = *this;
  part.offset_ += offset;
  part.size_ = size_bytes;
  if (size_bytes != size_) part.whole_block_ = nullptr;
  return part;
}

void Data::read(uint64_t offset, MutableByteView into) const {
  check_range(offset, into.size());
  if (!into.empty()) source_->read(offset_ + offset, into);
}

std::shared_ptr<const Memory> Data::load() const {
  if (whole_block_) return whole_block_;
  auto memory = std::make_shared<Memory>(size_);
  read(0, memory->as<uint8_t>());
  return memory;
}

void Data::write_to(ByteSink& sink) const {
  Memory piece(std::min(size_, kPieceBytes));
  for (uint64_t offset = 0; offset < size_; offset += kPieceBytes) {
    const MutableByteView view(piece.data(),
                               static_cast<size_t>(std::min(size_ - offset, kPieceBytes)));
    read(offset, view);
    sink.write(view);
  }
}

}  // namespace bitpress
