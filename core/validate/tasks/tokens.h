#pragma once

// A language model's scores for the next token. The logits are too large to keep, so `TokenScorer`
// adds them up as it runs, and hands over these lists.

#include <cstdint>

namespace bitpress::tokens {

/// The losses are the negative logarithms of the probability of the text's own next token.
enum List : uint8_t { kDivergence, kChanged, kOriginalLoss, kResultLoss };

}  // namespace bitpress::tokens
