#pragma once

#include <cstdint>
#include <vector>

#include "core/base/data.h"

namespace bitpress {

/// A file put together from pieces of Data, with zeros in the gaps.
class Layout final : public ByteSource {
 public:
  /// Adds `data` where its byte `aligned_byte` falls on a multiple of `alignment`, and returns its
  /// position.
  uint64_t append(Data data, uint64_t alignment = 1, uint64_t aligned_byte = 0);

  uint64_t size() const override;
  void read(uint64_t offset, MutableByteView into) const override;

 private:
  struct Piece {
    uint64_t position = 0;
    Data data;
    uint64_t end() const { return position + data.size(); }
  };

  std::vector<Piece> pieces_;
};

}  // namespace bitpress
