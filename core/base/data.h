#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/memory.h"

namespace bitpress {

/// Immutable bytes read by range: a file, a block of memory, or bytes computed when asked for.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual uint64_t size() const = 0;

  /// Several threads may read at once. Precondition: the range lies within size().
  virtual void read(uint64_t offset, MutableByteView into) const = 0;
};

/// Takes bytes in file order.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void write(ByteView bytes) = 0;
};

/// A range of a ByteSource. Copying it copies no bytes, so a model larger than memory streams
/// through one piece at a time.
class Data {
 public:
  Data() = default;
  explicit Data(std::shared_ptr<const ByteSource> source);
  explicit Data(Memory memory);
  static Data copy_of(ByteView bytes);

  uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// These two refuse a range past the end as ErrorKind::Malformed.
  Data slice(uint64_t offset, uint64_t size_bytes) const;
  void read(uint64_t offset, MutableByteView into) const;

  /// All the bytes, aligned. Shared rather than copied when they already are such a block.
  std::shared_ptr<const Memory> load() const;

  template <class T>
  std::vector<T> to_vector() const {
    const auto memory = load();
    const auto values = memory->as<T>();
    return {values.begin(), values.end()};
  }

  /// Copies the bytes in pieces small enough to stay in cache.
  void write_to(ByteSink& sink) const;

 private:
  void check_range(uint64_t offset, uint64_t size_bytes) const;

  std::shared_ptr<const ByteSource> source_;
  std::shared_ptr<const Memory> whole_block_;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

/// Collects what is written, for small results and tests.
class MemorySink final : public ByteSink {
 public:
  void write(ByteView more) override { bytes.insert(bytes.end(), more.begin(), more.end()); }

  std::vector<uint8_t> bytes;
};

}  // namespace bitpress
