// A model of two signatures, as Whisper and T5 are exported: one encodes the input, and the other
// scores a fixed row of tokens against the encoder's output, with no cache.
#pragma once

#include <span>

#include "core/run/runtime/sample.h"

namespace bitpress {

enum class DecoderFeed : uint8_t {
  States,  ///< The encoder's output.
  Tokens,
  Positions,
  CausalMask,
  Ones,          ///< A mask with one place for each token.
  EncoderInput,  ///< The encoder's own mask, passed on.
};

struct EncoderDecoder {
  struct Input {
    DecoderFeed feed = DecoderFeed::States;
    size_t encoder_input = 0;
  };

  SubgraphIndex encoder{};
  SubgraphIndex decoder{};
  TensorIndex states{};  ///< Of the encoder.
  TensorIndex logits{};
  std::vector<Input> inputs;  ///< In the order of the decoder's.
  std::optional<size_t> encoder_mask;
  size_t length = 0;  ///< Of the row of tokens.
  size_t vocabulary = 0;

  size_t position_of(DecoderFeed feed) const;
};

/// Goes by the ports alone, so it holds for a quantized model too.
std::optional<EncoderDecoder> find_encoder_decoder(const Model& model);

/// The decoder's input of token ids. The last id fills the rest of the row.
Array token_row(const Model& model, const EncoderDecoder& ports, std::span<const int32_t> ids);

/// All the decoder's inputs, in its order. The causal mask hides whatever follows the tokens.
std::vector<Array> decoder_inputs(const Model& model, const EncoderDecoder& ports,
                                  std::span<const Array> encoder_inputs, const Array& states,
                                  std::span<const int32_t> ids);

}  // namespace bitpress
