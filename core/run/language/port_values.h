#pragma once

// What LiteRT-LM writes into a decoder's inputs before a run.

#include "core/run/language/decoder.h"

namespace bitpress {

struct TokenRun {
  std::span<const int32_t> ids;
  size_t first = 0;  ///< The position of the first.
};

/// The values of an input of tokens, positions, parameters or a mask, for one run of a signature.
/// Precondition: `into` has the tensor's size. Refuses a tensor that does not fit the run.
void fill_port(const Tensor& tensor, const DecoderInput& input, TokenRun run,
               std::optional<size_t> sliding_window, MutableByteView into);

}  // namespace bitpress
