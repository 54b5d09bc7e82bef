#include "core/format/model/layout.h"

#include <algorithm>
#include <utility>

namespace bitpress {
uint64_t Layout::append(Data data, uint64_t alignment, uint64_t aligned_byte) {
  const uint64_t aligned = (size() + aligned_byte + alignment - 1) / alignment * alignment;
  pieces_.push_back({aligned - aligned_byte, std::move(data)});
  return pieces_.back().position;
}

uint64_t Layout::size() const { return pieces_.empty() ? 0 : pieces_.back().end(); }

void Layout::read(uint64_t offset, MutableByteView into) const {
  const uint64_t end = offset + into.size();
  uint64_t done = offset;
  auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::end);
  for (; piece != pieces_.end() && piece->position < end; ++piece) {
    const uint64_t from = std::max(offset, piece->position);
    std::ranges::fill(into.subspan(done - offset, from - done), 0);
    done = std::min(end, piece->end());
    piece->data.read(from - piece->position, into.subspan(from - offset, done - from));
  }
  std::ranges::fill(into.subspan(done - offset), 0);
}

}  // namespace bitpress
