#pragma once

// A KV cache can be written for a whole window at once. Any other state, such as a convolution's,
// a recurrent layer's or that of a ring buffer that wraps, passes from each token to the next.

#include "core/run/language/decoder.h"

namespace bitpress {

struct CarriedState {
  TensorIndex input{};
  TensorIndex output{};
  /// A ring buffer that no window wraps. Its last value serves all the window's tokens.
  bool is_written_once = false;
};

struct StateLoops {
  std::vector<CarriedState> states;
  /// The ops that must take one token after the other. Those of one state are adjacent.
  IndexedVector<OpIndex, bool> is_looped;
};

/// Reorders the flat model's ops, so that each loop holds as few as it can. A cache of fewer than
/// `tokens` positions is a ring buffer that wraps.
StateLoops gather_state_loops(Model& flat, const DecoderSignature& ports, size_t tokens);

}  // namespace bitpress
