#pragma once

#include <cstdint>
#include <memory>

#include "core/base/memory.h"

namespace bitpress::kernels {

/// Working memory that lasts for one run of one op. All ops share one block for each use, so it
/// stays in cache and costs only as much as the largest of them needs.
class Scratch {
 public:
  enum class Use : uint8_t { Staged, Sums, Quantized, Transformed, Transposed };

  Scratch() = default;
  Scratch(Use use, uint64_t size_bytes);

  /// Valid until another Scratch is made.
  template <class T = uint8_t>
  T* data() const {
    return reinterpret_cast<T*>(block_->data());
  }

 private:
  std::shared_ptr<Memory> block_;
};

}  // namespace bitpress::kernels
