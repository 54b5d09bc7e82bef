#pragma once

// The residual stream of one signature: all that its blocks add to, and that its RMS norms read.

#include "core/propose/language/signature_graph.h"

namespace bitpress {

struct ResidualStream {
  struct Reader {
    OpIndex layer{};
    std::optional<ConstantUse> gains;  ///< Of the norm between.
  };

  size_t width = 0;
  TensorIndex input = kNoTensor;  ///< Where it starts, if not in a table.
  std::vector<OpIndex> lookups;
  std::vector<OpIndex> writers;
  std::vector<Reader> readers;
};

/// Nothing unless turning every row of the stream by one rotation would leave the rest as it is.
/// That rules out LayerNorm, and a norm with gains after a block.
std::optional<ResidualStream> find_residual_stream(const SignatureGraph& graph);

}  // namespace bitpress
