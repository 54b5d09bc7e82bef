#pragma once

#include <array>
#include <cstdint>

#include "core/base/memory.h"

namespace bitpress::kernels {

/// Working memory that lasts for one run of one op. All ops of an interpreter share one block for
/// each use, so it stays in cache and costs only as much as the largest of them needs.
class Scratch {
 public:
  enum class Use : uint8_t { Staged, Sums, Quantized, Transformed, Offsets, Transposed };
  using Blocks = std::array<Memory, static_cast<size_t>(Use::Transposed) + 1>;

  /// While it lives, every Scratch that this thread uses lies in `blocks`. A kernel then holds no
  /// working memory of its own, and several threads can run it at once.
  class Scope {
   public:
    explicit Scope(Blocks& blocks);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Blocks* outer_;
  };

  Scratch() = default;
  Scratch(Use use, uint64_t size_bytes);

  /// Valid until another Scratch is made.
  template <class T = uint8_t>
  T* data() const {
    return reinterpret_cast<T*>(reserve());
  }

 private:
  uint8_t* reserve() const;

  Use use_{};
  uint64_t size_bytes_ = 0;
};

}  // namespace bitpress::kernels
