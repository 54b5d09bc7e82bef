#pragma once

// What an encoder-decoder writes. `TranscriptScorer` runs both halves, and hands over these lists.

#include <cstdint>

namespace bitpress::transcript {

enum List : uint8_t { kDivergence, kWordErrors };

}  // namespace bitpress::transcript
