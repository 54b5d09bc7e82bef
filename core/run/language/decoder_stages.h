// A decoder without a cache, split so that one more token costs little. The stages are subgraphs of
// one model, in which a tensor has the same index throughout.
#pragma once

#include "core/run/language/encoder_decoder.h"
#include "core/run/language/token_axes.h"

namespace bitpress {

struct DecoderStages {
  /// All that does not depend on the tokens, such as the keys and values of cross-attention. It has
  /// the decoder's inputs, and runs once for each output of the encoder.
  static constexpr SubgraphIndex kPrelude{0};
  static constexpr SubgraphIndex kBody{1};
  /// The last layer, which is often the largest, and is needed only for the rows that are read.
  static constexpr SubgraphIndex kHead{2};

  /// An input of the body other than the tokens.
  struct Input {
    TensorIndex tensor{};
    TensorIndex source{};  ///< An output of the prelude, or the tensor whose shape this lists.
    AxisSet axes;          ///< Those of the source that count tokens.
    bool is_shape = false;
  };

  Model model;
  TensorIndex tokens{};
  std::vector<Input> inputs;
  TensorIndex rows{};  ///< The body's output: the head's input, or else the logits.
  bool has_head = false;
  bool takes_short_rows = false;
};

/// Refuses a decoder with loops or branches, as ErrorKind::Unsupported.
DecoderStages split_decoder(const Model& model, const EncoderDecoder& ports);

}  // namespace bitpress
