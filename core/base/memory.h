#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace bitpress {

using ByteView = std::span<const uint8_t>;
using MutableByteView = std::span<uint8_t>;

template <class Container>
ByteView bytes_of(const Container& values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(*values.data())};
}

/// An uninitialized block, aligned for SIMD. A vector load may run `kSlackBytes` past its end.
class Memory {
 public:
  static constexpr size_t kSlackBytes = 16;

  Memory() = default;

  /// Refuses a size past limits::kAllocationBytes.
  explicit Memory(uint64_t size_bytes);

  size_t size() const { return size_; }
  uint8_t* data() { return block_.get(); }
  const uint8_t* data() const { return block_.get(); }

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size_ / sizeof(T)};
  }

 private:
  struct Release {
    size_t margin;  ///< From the start of the allocation to the aligned block.
    void operator()(uint8_t* block) const;
  };

  std::unique_ptr<uint8_t, Release> block_;
  size_t size_ = 0;
};

}  // namespace bitpress
